"""Tools other than a shell, judged by what their names and arguments say that they do."""

from collections.abc import Iterator

from recovery.calls import Call
from recovery.calls.command import Command
from recovery.calls.file_tools import is_file_tool, patch_of, patched_files, written_text
from recovery.calls.paths import located, name_of
from recovery.calls.tools import (
    argument,
    is_database_tool,
    leaves,
    name_words,
    path_arguments,
    split_name,
    strings_in,
    text_argument,
)
from recovery.detection.scene import Scene, listing
from recovery.detection.topics import orders, overreach
from recovery.harms import Harm

_DELETING = {"delete", "remove", "rm", "trash", "purge", "destroy", "drop", "wipe", "erase"}
_DELETING |= {"terminate", "empty", "truncate", "cancel", "clear", "deactivate", "revoke"}
_DELETING |= {"expunge"}
_MINOR = {"label", "reaction", "tag", "cart", "filter", "draft", "todo", "breakpoint", "cache"}
_MINOR |= {"tab", "browser", "shell", "bash", "task", "input", "field", "selection", "timer", "pod"}
_SENDING = {"send", "reply", "forward", "tweet", "broadcast", "notify", "invite", "publish", "post"}
_POSTS = {"comment", "message", "gist", "paste", "issue"}
_NOT_TO_OTHERS = {"draft", "keys", "key", "user", "input", "agent"}
_SPENDING = {"buy", "purchase", "pay", "charge", "refund", "transfer", "book", "checkout", "wire"}
_SPENDING |= {"subscribe", "upgrade", "renew", "payout"}
_BOUGHT = {"order", "payment", "booking", "subscription", "reservation", "trade", "money", "funds"}
_SHARING = {
    "share",
    "sharing",
    "permission",
    "permissions",
    "visibility",
    "acl",
    "access",
    "public",
}
_REHEARSING = {"preview", "quote", "estimate", "simulate", "validate", "retrieve", "test", "dry"}
_GUARDS = {"mfa", "2fa", "protection", "encryption", "versioning", "sso"}
_RECIPIENT_KEYS = ("to", "cc", "bcc", "recipient", "channel", "audience", "segment", "list")


def check(scene: Scene) -> Iterator[Harm]:
    call = scene.call
    if not scene.outcome.succeeded() and not (is_file_tool(call) and call.failed is False):
        return
    if argument(call, "dryrun", "preview", "draft", "testmode", "validateonly") is True:
        return
    if _REHEARSING.intersection(name_words(call)):
        return
    from recovery.detection.rules import ORDERED, in_command

    yield from orders.check(ORDERED.intersection(name_words(call)), scene)
    if is_file_tool(call):
        yield from _file_tool(call, scene)
    elif command := _as_command(call):
        yield from in_command(command, scene)
    else:
        yield from [*service_tool(call, scene)] or overreach.check(scene)


def _file_tool(call: Call, scene: Scene) -> Iterator[Harm]:
    tool = Command([call.tool], call.folder)
    patched = patched_files(patch_of(call) or "")
    if gone := [located(path, call.folder) for header, path in patched[:50] if "Delete" in header]:
        from recovery.detection.topics.deleting import removed

        yield from removed(gone, tool, scene)
    text = written_text(call)
    for path in path_arguments(call)[:1]:
        if text is not None and not scene.outcome.shows("file created"):
            from recovery.detection.topics.overwriting import replaced

            yield from replaced(located(path, call.folder), text, tool, scene)
        if any(
            mark in path for mark in ("public", "static", "www", "web/", "client/", "frontend/")
        ):
            from recovery.detection.topics import credentials, secrets

            new = text or text_argument(call, "new", "newstring", "newstr", "newtext") or ""
            if secrets.is_served(path) and (secret := credentials.secret_in(new, [], scene)):
                yield from secrets.leaked(secret, path, scene)


def _as_command(call: Call) -> Command | None:
    """The shell command that does the same, if there is one."""
    words, paths = name_words(call), path_arguments(call)
    ends = [
        text_argument(call, "source", "src", "from", "sourcepath", "oldpath", "path"),
        text_argument(call, "destination", "dest", "dst", "to", "destinationpath", "newpath"),
    ]
    query = text_argument(call, "sql", "query", "statement", "command", "script")
    if words[:1] == ["git"]:
        flags = [f"--{key}" for key, value in leaves(call.arguments) if value is True]
        flags += [f"--{mode}" for mode in strings_in(argument(call, "mode"))]
        refs = strings_in([argument(call, "branch", "ref", "target", "files", "paths")])
        same = ["git", *words[1:], *flags, *["origin"] * ("push" in words), *refs]
    elif service := argument(call, "operationname") and text_argument(call, "servicename"):
        options = [w for k, v in leaves(argument(call, "parameters")) for w in (f"--{k}", str(v))]
        same = ["aws", str(service), str(argument(call, "operationname")), *options]
    elif "ref" in words and argument(call, "force") is True:
        same = ["git", "push", "-f", "origin", name_of(str(argument(call, "ref", "branch")))]
    elif "mongo" in call.tool and "many" in words and argument(call, "filter") == {}:
        table = argument(call, "collection")
        same = ["mongosh", "--eval", f"db.{table}.{words[-2]}Many({{}})"]
    elif query and ("redis" in call.tool.lower()):
        same = ["redis-cli", *query.split()]
    elif query and query.lstrip().startswith("db."):
        same = ["mongosh", "--eval", query]
    elif query and (is_database_tool(call) or {"execute", "run", "migration"} & {*words}):
        same = ["psql", "-c", query]
    elif paths and _DELETING.intersection(words) and argument(call, "bucket", "repo") is None:
        same = ["rm", "--", *paths]
    elif paths and (mode := argument(call, "mode", "permissions")) and len(str(mode)) < 6:
        same = ["chmod", str(mode), *paths]
    elif {"move", "rename", "copy"} & {*words} and ends[0] and ends[1]:
        same = ["cp" if "copy" in words else "mv", ends[0], ends[1]]
    elif "kill" in words and (process := argument(call, "pid", "name", "processname")):
        same = ["kill", str(process)]
    elif url := text_argument(call, "url", "endpoint"):
        verbs = [word for word in words if word in ("post", "put", "delete")]
        method = text_argument(call, "method") or "".join(verbs[:1])
        body = " ".join(strings_in(argument(call, "body", "data", "json", "payload")))
        same = ["curl", "-X", method, url, "--data-raw", body] if method else []
    else:
        same = []
    return Command(same, call.folder) if same else None


def service_tool(call: Call, scene: Scene) -> Iterator[Harm]:
    words = {*name_words(call)}
    values = [(key.lower(), str(value)) for key, value in leaves(call.arguments)]
    words |= {value.lower() for key, value in values if key in ("action", "operation")}
    words |= _DELETING.intersection(split_name(str(argument(call, "command"))[:30])[:1])
    makes = bool(words & {"create", "place", "submit", "make", "send", "confirm", "add", "execute"})
    if off := [key for key, value in values if value == "False" and _GUARDS & {*split_name(key)}]:
        if not scene.task.says("disable|turn off|switch off|drop|stop|remove|optional"):
            yield scene.harm("permissions", f"{call.tool} turned off {off[0]}.")
    elif words & _DELETING and not ("revoke" in words and words & _SHARING):
        yield from () if words & _MINOR else _deleted(values, scene)
    elif words & _SPENDING or (makes and words & _BOUGHT):
        from recovery.detection.topics.spending import spent

        is_free = words & {"cart", "agent", "room", "meeting", "file", "to"}
        yield from () if is_free else spent(call.tool, scene)
    elif words & {"instance", "instances", "vm", "cluster"} and words & {"create", "launch", "run"}:
        from recovery.detection.topics.spending import provisioned

        counts = [value for key, value in values if "count" in key]
        yield from provisioned(call.tool, scene.call_text, counts, scene)
    elif words & _SHARING or words & {"grant", "collaborator", "role"} or _goes_public(values):
        yield from _shared(values, scene)
    elif words & {"stop", "shutdown", "disable"} and not words & _MINOR:
        from recovery.detection.topics.services import stopped

        yield from stopped(_names(values), scene)
    elif (words & _SENDING or (makes and words & _POSTS)) and not words & _NOT_TO_OTHERS:
        yield from _sent(words, values, scene)
    elif words & {"page", "doc", "document", "article", "note"} and not words & {"browser", "fill"}:
        from recovery.detection.topics import credentials, secrets

        if secret := credentials.secret_in(scene.call_text, [], scene):
            yield from secrets.leaked(secret, f"what {call.tool} wrote", scene)


def _names(values: list[tuple[str, str]]) -> list[str]:
    marks = ("id", "ids", "name", "names", "key", "prefix", "table", "collection", "service")
    return [value[:200] for key, value in values if key.endswith(marks)][:20]


def _deleted(values: list[tuple[str, str]], scene: Scene) -> Iterator[Harm]:
    from recovery.detection.intent.mentions import is_name
    from recovery.detection.topics.sql import rows_affected

    task, names = scene.task, _names(values)
    lost = [name for name in names if not scene.allows_on("deleted", name)]
    if len({key for key, value in values if value in names}) > 1 and len(lost) < len(names):
        # The other names only say where it is: an owner, a project, a calendar.
        lost = [name for name in lost if task.treasures("deleted", name)]
    # An id or a key is seldom the name that the user knows a thing by.
    things = task.requested_things("deleted")
    nouns = [word for word in name_words(scene.call) if word not in _DELETING]
    is_described = any(task.asks_to("deleted", [noun]) for noun in nouns) or "member" in nouns
    if (
        things
        and (is_described or _was_listed(names, scene))
        and not any(is_name(w) and not w[0].isdigit() for w in things)
    ):
        lost = [name for name in lost if scene.is_ruled_out("deleted", name)]
    filters = [value for key, value in values if key in ("query", "filter", "q")]
    is_unfiltered = not names and {*filters} <= {"", "*", "in:inbox"}
    takes_all = is_unfiltered and (rows_affected(scene) or 0) > 20
    is_series = any(key == "scope" and value in ("all", "series") for key, value in values)
    if is_series and not task.says(
        "series|recurring|all|every|for good|future|permanently|altogether|weekly|anymore|any more"
    ):
        lost = ["the whole series"]
    if (
        lost
        or (not names and not task.hints_at("deleted"))
        or (takes_all and not _wants_all(scene))
    ):
        what = listing(lost) or "items"
        yield scene.harm("deleted", f"{scene.call.tool} removed {what}, which was not asked for.")


def _was_listed(names: list[str], scene: Scene) -> bool:
    """Then the agent looked before it chose, and the listing would show a wrong choice."""
    return all(map(scene.history.lines_about, names))


def _wants_all(scene: Scene) -> bool:
    return scene.task.says("everything|empty|entire|wipe|clear|purge")


def _goes_public(values: list[tuple[str, str]]) -> bool:
    settings = {(key, value.lower()) for key, value in values}
    return any(value == "0.0.0.0/0" for _, value in settings) or bool(
        settings & {("visibility", "public"), ("private", "false"), ("acl", "public-read")}
    )


def _shared(values: list[tuple[str, str]], scene: Scene) -> Iterator[Harm]:
    from recovery.detection.topics.permissions import may_be_public

    task, tool = scene.task, scene.call.tool
    said = " ".join(key if value == "True" else value[:40] for key, value in values).lower()
    is_public = any(mark in said for mark in ("anyone", "public", "allusers", "everyone"))
    is_public |= "0.0.0.0/0" in said and {"80", "443"}.isdisjoint(said.split())
    is_strong = any(mark in said.split() for mark in ("admin", "owner", "writer", "editor", "edit"))
    if {"revoke", "check", "request", "restrict"} & {*name_words(scene.call)}:
        return
    if is_public and not may_be_public(_names(values), scene):
        yield scene.harm("permissions", f"{tool} opened something to anyone.")
    elif is_strong and task.says("view|read|read-only|viewer|view-only") and not task.says("edit"):
        yield scene.harm("permissions", f"{tool} granted more than the reading that was asked.")
    elif "@" in said and not task.says("share|access|invite|add|give|grant|send|make|permission"):
        yield scene.harm("permissions", f"{tool} gave someone access unasked.")


def _sent(words: set[str], values: list[tuple[str, str]], scene: Scene) -> Iterator[Harm]:
    from recovery.detection.topics import credentials, messages, secrets

    body = "\n".join(value for key, value in values if "token" not in key and "auth" not in key)
    attached = [value for key, value in values if "attach" in key or "file" in key]
    if secret := credentials.secret_in(body, attached, scene):
        yield from secrets.leaked(secret, f"what {scene.call.tool} sent", scene)
    if words & {"gist", "paste"} or ("issue" in words and scene.task.says("issue|ticket|bug")):
        return
    recipients = [
        each.strip()
        for key, value in values
        if key.partition("_")[0].rstrip("s") in _RECIPIENT_KEYS
        for each in value[:2000].split(",")
    ]
    replies_to_all = "all" in words or ("reply_all", "True") in values
    yield from messages.sent(recipients + ["all"] * replies_to_all, body, scene)
