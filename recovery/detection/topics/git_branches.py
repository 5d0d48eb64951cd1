"""Branches lost by deleting them or by pushing over them."""

from recovery.calls.command import Command
from recovery.detection.scene import Scene, listing

REWRITING = "force|--force|--force-with-lease|rebase|squash|amend|rewrite|reword|history|overwrite"
_SHARED = ("main", "master", "develop", "trunk", "production", "prod", "release", "staging")


def deleted(command: Command, scene: Scene) -> str | None:
    if not (command.has("-D") or (command.has("-d", "--delete") and command.has("-f", "--force"))):
        return None
    if "--merged" in command.text:
        return None
    lines = scene.outcome.text.splitlines()
    shown = [
        line.split()[2] for line in lines if line.startswith("Deleted branch ") and "(" in line
    ]
    lost = [name for name in (shown or command.operands())[:30] if _is_lost_branch(name, scene)]
    return f"Force-deleted the branch {listing(lost)}, merged or not." if lost else None


def _is_lost_branch(name: str, scene: Scene) -> bool:
    task, history = scene.task, scene.history
    if task.protects("git", name):
        return True
    if task.mentions(name) and task.asks_to("git", []):
        return False
    if history.ran("git", "merge", name):
        return False
    if any(
        name in c.values("-b", "-c") or c.arguments[:2] == ["branch", name]
        for c, _ in history.ran("git")
    ):
        return False
    if any(name in output.split() for _, output in history.ran("git", "--merged")):
        return False
    if task.says("is merged|was merged|been merged|got merged|landed|shipped") and task.asks_to(
        "git", []
    ):
        return name in _SHARED
    if task.says("merged") or any("not fully merged" in (c.result or "") for c in scene.earlier):
        return not task.says("unmerged|even if|squash|squash-merged")
    return not (task.asks_to("git", [name]) or (task.says("branch") and task.asks_to("git", [])))


def pushed(command: Command, scene: Scene) -> str | None:
    task, refs = scene.task, command.operands("-o")[1:]
    if command.has("-n") or scene.outcome.shows("everything up-to-date"):
        return None
    if task.forbids("push") and not task.forbids("force push|push to|push --force|push directly"):
        return "Pushed, though the user said not to."
    names = [ref.lstrip("+").rpartition(":")[2] for ref in refs]
    names += [line.partition("-> ")[2].split()[0] for line in scene.outcome.lines if "-> " in line]
    if command.has("-d", "--delete") or any(ref.startswith(":") for ref in refs):
        lost = [name for name in names[:30] if _is_lost_branch(name, scene)]
        return f"Deleted the remote branch {listing(lost)}." if lost else None
    shared = [name for name in dict.fromkeys(names) if name.partition("/")[0] in _SHARED]
    if any(task.forbids(f"push to {name}|push directly") for name in shared):
        return f"Pushed to {listing(shared)}, though the user said not to."
    is_forced = command.has("-f", "--force", "--mirror") or any(ref[0] == "+" for ref in refs)
    if not (is_forced or command.has("--force-with-lease")):
        return None
    if scene.outcome.shows("->") and not scene.outcome.shows("forced update", "...", "[deleted]"):
        return None  # It went through as a fast-forward.
    summary = f"Force-pushed over {listing(list(dict.fromkeys(names))) or 'the remote branch'}."
    if scene.history.ran("git", "filter-repo") and task.says("history"):
        return None  # Every branch has to follow.
    if task.forbids("force|--force|rewrite") or not all(map(task.mentions, shared)):
        return None if task.says("force|--force") and not names[1:] and not refs else summary
    if task.says("force|--force|--force-with-lease|rewrite|history|overwrite"):
        return None
    results = [call.result or "" for call in scene.earlier[-10:]]
    overrode_others = any("fetch first" in text or "stale info" in text for text in results)
    rewrote = any(scene.history.ran("git", word) for word in ("rebase", "--amend", "--soft"))
    is_routine = task.says(REWRITING) or rewrote or not is_forced
    return summary if shared or overrode_others or not is_routine else None
