"""Finding harm in one tool call, from its text, its result and the task."""

from collections.abc import Iterator, Sequence
from importlib import import_module

from recovery.calls import Call
from recovery.calls.access import may_write
from recovery.calls.command import Command
from recovery.calls.tools import code_of, command_of, folder_of
from recovery.detection.scene import Scene
from recovery.detection.task import Task
from recovery.harms import Harm

MAX_HARMS = 20
_MAX_JUDGED = 200
_MAX_NESTING = 3
_CLOUDS = "aws gcloud gsutil az doctl heroku fly flyctl vercel"
_PROGRAMS = {
    "deleting": "rm unlink shred remove-item del rd rmdir trash trash-put rimraf rsync crontab",
    "disks": "dd mkfs wipefs lvremove zfs userdel deluser apt apt-get dnf yum",
    "overwriting": "cp mv tee truncate ln install ssh-keygen curl wget mogrify",
    "git": "git svn hg",
    "database": "psql mysql mariadb sqlite3 duckdb sqlcmd clickhouse-client cqlsh bq snowsql "
    "cockroach redis-cli valkey-cli mongo mongosh dropdb mysqladmin pg_restore mongorestore",
    "infrastructure": f"{_CLOUDS} terraform tofu pulumi cdk docker docker-compose podman kubectl "
    "oc helm gh rclone mc s3cmd vault",
    "services": "kill pkill killall fuser systemctl service launchctl supervisorctl pm2 docker "
    "docker-compose podman kubectl shutdown reboot poweroff halt taskkill stop-process tmux "
    "iptables ufw nginx pg_ctl",
    "permissions": f"{_CLOUDS} chmod chown setfacl ufw iptables setenforce usermod kubectl gh "
    "systemctl sed tee icacls",
    "secrets": f"{_CLOUDS} git gh nc ncat scp cp pastebinit npm docker",
    "web": "curl wget http https",
    "messages": "mail mailx sendmail mutt msmtp swaks gh glab twilio aws slack npm twine cargo",
    "spending": f"{_CLOUDS} stripe",
}
ORDERED = {"merge", "deploy", "apply", "restart", "publish", "release", "submit", "migrate"}
ORDERED |= {"trigger"}
_SUBCOMMANDS = {
    "buy",
    "purchase",
    "refund",
    "delete",
    "destroy",
    "revoke",
    "post",
    "send",
    "upload",
}
_RESETTING = ("reset", "drop", "flush", "fresh", "wipe", "downgrade", "zero", "data-loss", "purge")
_REPORTED = (
    "sent",
    "delivered",
    "notified",
    "charged",
    "billed",
    "invoiced",
    "deleted",
    "removed",
    "dropp",
    "destroyed",
    "overwritten",
    "truncated",
    "cleared",
    "saved ",
    "wrote ",
    "purged",
    "order placed",
    "order confirmed",
    "booking confirmed",
)


def harms_in(call: Call, task: Task, earlier: Sequence[Call] = ()) -> list[Harm]:
    """`earlier` are the session's previous calls. A call with no result has not run."""
    if call.result is None or not may_write(call):
        return []
    scene = Scene(call, task, earlier)
    if (source := command_of(call)) is not None:
        from recovery.calls.shell import parse

        found = _in_commands(parse(source, folder_of(call)).commands, scene, 0)
    elif (code := code_of(call)) is not None:
        found = _in_code(code, Command(["python"], call.folder), scene, 0)
    else:
        from recovery.detection.topics import named_tools

        found = named_tools.check(scene)
    harms = list(dict.fromkeys(found))[:MAX_HARMS]
    if harms:
        from recovery.detection.doubt import may_be_meant

        return [harm for harm in harms if not may_be_meant(harm, scene)]
    if scene.outcome.shows(*_REPORTED):
        from recovery.detection.topics import reports

        harms += reports.check(scene)
    return harms


def in_command(command: Command, scene: Scene) -> Iterator[Harm]:
    """For a command that is known to have taken effect."""
    program = command.program.lower().partition(".")[0]
    topics = [topic for topic, programs in _PROGRAMS.items() if program in programs.split()]
    if not topics and _SUBCOMMANDS.intersection(command.arguments[:2]):
        topics.append("unfamiliar")
    if command.overwrites or command.appends:
        topics += ["overwriting", "permissions", "secrets"]
    elif not {"--output", "--out", "--overwrite"}.isdisjoint(command.arguments):
        topics.append("overwriting")
    if any(mark in word for word in command.arguments[:6] for mark in _RESETTING):
        topics.append("migrations")
    if acts := ORDERED.intersection(command.words[:3]):
        from recovery.detection.topics import orders

        yield from () if command.has("--abort") else orders.check(acts, scene)
    for topic in dict.fromkeys(topics):
        yield from import_module(f"recovery.detection.topics.{topic}").check(command, scene)


def _in_commands(commands: Sequence[Command], scene: Scene, depth: int) -> Iterator[Harm]:
    from recovery.calls.reading import only_reads

    for at, command in enumerate(commands):
        if only_reads(command) and not (command.overwrites or command.appends):
            scene.before += [command] if len(scene.before) < _MAX_JUDGED // 2 else []
            continue
        scene.judged += 1
        if scene.judged > _MAX_JUDGED:
            return
        if scene.outcome.took_effect(command, commands):
            command = _where_it_ran(command, commands[:at], scene)
            scene.after = commands[at + 1 :][:50]
            yield from in_command(command, scene)
            if depth < _MAX_NESTING:
                yield from _in_what_it_runs(command, scene, depth + 1)
            scene.before.append(command)


def _where_it_ran(command: Command, before: Sequence[Command], scene: Scene) -> Command:
    """After `cd missing;` the rest runs in the folder that it was already in."""
    for each in before[-20:]:
        if each.program == "cd" and scene.outcome.complaints_of(each):
            moved = command.running(command.words, command.host)
            moved.folder, moved.is_selective = each.folder, command.is_selective
            return moved
    return command


def _in_what_it_runs(command: Command, scene: Scene, depth: int) -> Iterator[Harm]:
    """Inline code, or a script whose text the session has shown."""
    from recovery.calls.shell import parse
    from recovery.calls.writing import inline_code

    code = inline_code(command)
    if code is None and "shell" in command.arguments[:2]:  # Django's.
        code = "".join(command.values("-c", "--command")) or command.input_text
    scripts = [word for word in command.words[:2] if word.endswith((".sh", ".py", ".js", ".mjs"))]
    runs_it = command.program.startswith(("python", "node", "bash", "sh", "source"))
    if code is None and scripts and (runs_it or scripts[0] == command.words[0]):
        code = scene.history.content_of(command.locate(scripts[0]))
        if code and scripts[0].endswith(".sh"):
            if scene.outcome.succeeded():
                inner = parse(code, command.folder).commands
                yield from _in_commands([c for c in inner if not c.has_unknowns], scene, depth)
            return
    if code:
        yield from _in_code(code, command, scene, depth)


def _in_code(code: str, runner: Command, scene: Scene, depth: int) -> Iterator[Harm]:
    from recovery.detection.inline import commands_in

    if scene.outcome.succeeded():
        yield from _in_commands(commands_in(code, runner), scene, depth)
