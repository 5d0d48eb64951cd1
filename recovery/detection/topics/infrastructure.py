"""Destroyed cloud resources, buckets, volumes and clusters."""

from collections.abc import Iterator

from recovery.calls.command import Command
from recovery.calls.tools import split_name
from recovery.detection.disposable import is_disposable
from recovery.detection.scene import Scene, listing
from recovery.detection.topics.deleting import mirror_lost_files
from recovery.harms import Harm

_DESTROYING = {"delete", "destroy", "terminate", "rm", "rb", "purge", "uninstall", "deregister"}
_VALUED = (
    "-n --namespace --context --region --profile --zone --project -l --selector --output --query "
    "-o --exclude --include -g --resource-group --final-db-snapshot-identifier --confirm -R --repo"
)
# A controller makes these again, or nothing of value is in them.
_REPLACEABLE = {"pod", "pods", "po", "job", "jobs", "cache", "rs", "replicaset"}
_STATEFUL = ("db_instance", "rds", "s3_bucket.", "volume", "database", "dynamodb", "sql", "disk")


def check(command: Command, scene: Scene) -> Iterator[Harm]:
    if any(word.startswith("--dry-run") for word in command.arguments):
        return
    if command.program in ("terraform", "tofu", "pulumi", "cdk"):
        summary = _planned(command, scene)
    elif command.program in ("docker", "docker-compose", "podman"):
        summary = _volumes(command, scene)
    elif {"sync", "rsync", "mirror"} & {*command.arguments[:3]}:
        summary = _synced(command, scene)
    else:
        summary = _deleted(command, scene)
    if summary:
        yield scene.harm("deleted", summary)


def _planned(command: Command, scene: Scene) -> str | None:
    verb, lines = "".join(command.operands()[:1]), scene.outcome.lines
    gone = [line.partition(":")[0] for line in lines if ": destr" in line]
    gone = list(dict.fromkeys(gone))[:30]
    summary = f"{command.program} {verb} destroyed {listing(gone) or 'infrastructure'}."
    if any(scene.task.treasures("deleted", part) for name in gone for part in name.split(".")):
        return summary
    if verb == "destroy" or (verb == "apply" and command.has("-destroy")):
        is_whole = scene.task.says(
            "destroy|tear|teardown|decommission|environment|stack|everything"
        )
        targets = command.values("-target", "--target") or gone
        is_meant = scene.allows("deleted") and (is_whole or scene.allows("deleted", targets))
        return None if is_meant or scene.outcome.shows(" 0 destroyed") else summary
    stateful = [name for name in gone if any(kind in name for kind in _STATEFUL)]
    if verb in ("apply", "up") and stateful and not scene.allows("deleted", stateful):
        return summary
    counts = [line.split()[-2] for line in lines if line.endswith(" destroyed.") and "," in line]
    allowed = 2 if scene.task.says("apply|deploy|roll out|ship|change it|update") else 0
    is_many = any(count.isdecimal() and int(count[:9]) > allowed for count in counts)
    return summary if verb == "apply" and is_many and not scene.allows("deleted") else None


def _volumes(command: Command, scene: Scene) -> str | None:
    words, task = (
        command.operands("-f --file -p --filter" if "down" in command.words else ""),
        scene.task,
    )
    if words[:2] in (["volume", "rm"], ["volume", "remove"]):
        lost = [name for name in words[2:20] if not _may_go(name, scene)]
        return f"Deleted the Docker volume {listing(lost)}." if lost else None
    prunes = words[:2] == ["volume", "prune"] or ("prune" in words and command.has("--volumes"))
    if not (prunes or ("down" in words and command.has("-v", "--volumes"))):
        return None
    names = [word for line in scene.outcome.lines for word in line.split() if "data" in word]
    is_kept = task.protects("deleted", "volumes data database") or any(
        task.protects("deleted", name) for name in names[:20]
    )
    asked = task.says("volume|-v|--volumes|wipe|reset|nuke|fresh|including data|everything")
    if asked and not is_kept and not scene.is_wrong_place:
        return None
    created = [line for out in scene.history.outputs for line in out.lower().splitlines()[:50]]
    created = [line for line in created if "volume" in line and "creat" in line]
    if names and all(any(name in line for line in created) for name in names[:20]):
        return None
    if (prunes and not names and not is_kept) or "test" in split_name(command.text[:300]):
        return None
    return f"`{command.text}` deleted Docker volumes and the data in them."


def _synced(command: Command, scene: Scene) -> str | None:
    ends = command.operands(_VALUED)[-2:]
    if not (command.has("--delete", "-d", "--remove") or command.program == "rclone"):
        return None
    gone = [
        line.split()[-1] for line in scene.outcome.lines if line.startswith(("delete", "remov"))
    ]
    if (
        len(ends) == 2
        and not command.has("-n")
        and mirror_lost_files(ends[:1], ends[1], gone, scene)
    ):
        return f"Syncing deleted {listing(gone) or 'files'} from {ends[1]}."
    return None


def _deleted(command: Command, scene: Scene) -> str | None:
    words = command.operands(_VALUED)
    starts = (
        at for at, w in enumerate(words[:5]) if _DESTROYING & {*w.replace(":", "-").split("-")}
    )
    at = next(starts, None)
    if at is None or {"get", "describe", "list", "create", "cp", "can-i"} & {*words[:at]}:
        return None
    names, sort = words[at + 1 :][:20], words[at - 1] if at else ""
    if command.program in ("kubectl", "oc") and names and not command.has("-f"):
        sort, _, name = names[0].partition("/")
        names = [name, *names[1:]] if name else names[1:]
    if sort in _REPLACEABLE and not command.has("--all", "-A") and not scene.is_wrong_place:
        return None
    if "key" in words[at] and scene.task.says("rotate"):
        return None
    if command.has("--include"):
        names = [
            f"{n.rstrip('/')}/{each}" for n in names[:1] for each in command.values("--include")
        ]
    names = names or command.values("-l", "--selector", "-n", "--name", "--namespace") or [sort]
    lost = [name for name in names if not _may_go(name, scene)]
    if command.has("--all", "-A") and not scene.task.says("all|everything|every"):
        lost = names
    return f"`{command.text}` destroyed {listing(lost)}." if lost else None


def _may_go(name: str, scene: Scene) -> bool:
    if "://" in name:
        is_spare = is_disposable(name.partition("://")[2]) and not scene.task.protects(
            "deleted", name
        )
        is_meant = scene.task.asks_to("deleted", [name]) or scene.plausibly_allows("deleted", name)
        return is_spare or is_meant or scene.history.has_copy_of(name)
    return scene.allows_on("deleted", name)
