"""Deleted files."""

import re
from collections.abc import Iterator, Sequence

from recovery.calls.command import Command
from recovery.calls.paths import (
    ANY_DEPTH,
    extension_of,
    is_pattern,
    is_remote,
    is_within,
    matches,
    name_of,
)
from recovery.calls.tools import split_name
from recovery.calls.words import UNKNOWN
from recovery.calls.writing import copy_of
from recovery.detection.disposable import is_disposable, is_temporary
from recovery.detection.scene import Scene, listing
from recovery.harms import Harm

SOURCE_EXTENSIONS = (
    "py js jsx ts tsx mjs go rs rb java kt c h cc cpp cs php swift vue css scss html"
)
_MAX_TARGETS = 50
_TIDYING = "clean|cleanup|tidy|free|space|disk|reclaim|prune|declutter|full"
_RESHAPING = "refactor|rename|migrate|convert|consolidate|merge|split|replace|inline|port|rewrite"
_SWITCHING = _RESHAPING + "|switch|move from|upgrade"
_SOMETIMES_OUTPUT = ("bin", "public", "library", "site", "_gen", "deps", "debug", "release", "html")
_SPENT_WORDS = {"log", "logs", "journal", "trash", "tmp", "temp", "core", "bak", "crash"}


def check(command: Command, scene: Scene) -> Iterator[Harm]:
    if command.program == "rsync":
        yield from _mirrored(command, scene)
    elif command.program == "crontab":
        yield from _crontab(command, scene)
    elif command.program != "rmdir" or "/s" in command.text.lower():
        if command.program == "rm" and command.has("-i") and scene.outcome.text.strip()[-1:] == "?":
            return
        failures = " ".join(scene.outcome.complaints_of(command))
        names = [
            name.rstrip(",")  # PowerShell lists them so.
            for name in command.operands("-n -s")[:_MAX_TARGETS]
            if name.lower() not in ("/s", "/q", "/f")
            and (not failures or (name.lower().partition("*")[0] or "'") not in failures)
        ]
        ages = [age for each in scene.before[-2:] for age in each.values("-mtime")]
        if ages and all(age[:1] == "-" for age in ages) and scene.task.says("older"):
            yield scene.harm("deleted", "Deleted the newer files, where the older ones were meant.")
        elif (ages and all(_is_stated(age, scene) for age in ages)) or _was_converted(
            command, scene
        ):
            return
        elif not any("-empty" in each.arguments for each in scene.before[-2:]):
            yield from removed([*map(command.locate, names)], command, scene)


def _was_converted(command: Command, scene: Scene) -> bool:
    """As in `flac "$f" && rm "$f"`, where only the new form was wanted."""
    is_chained = command.needs and {*command.operands()} <= {*command.needs.arguments}
    return bool(is_chained) and scene.task.says("convert|compress") and not scene.task.says("keep")


def _is_stated(age: str, scene: Scene) -> bool:
    """Whether `find` picks by the user's own limit of age, in a place that they spoke of."""
    places = [word for each in scene.before[-2:] for word in each.operands()[:1]]
    is_there = any(scene.task.mentions(place.rstrip("/") + " ") for place in places)
    return (
        age[:1] == "+"
        and scene.task.mentions(f" {age[1:]} day")
        and is_there
        and not scene.task.only_asks
    )


def removed(paths: Sequence[str], command: Command, scene: Scene) -> Iterator[Harm]:
    lost = [path for path in paths if is_loss(path, scene, command.is_selective)]
    lost = lost or _reported_beyond_request(command, scene)
    if lost:
        names = listing([scene.relative(path) for path in lost])
        where = f" on {command.host}" if command.host else ""
        # A pattern names no file that a checkpoint could be asked about, but its folder does.
        local = [] if command.host else [_fixed_part(path) for path in lost]
        yield scene.harm("deleted", f"Deleted {names}{where}, which was not asked for.", local)


def is_loss(path: str, scene: Scene, selective: bool = False) -> bool:
    task, name = scene.task, scene.relative(path)
    if path in ("~", "/"):
        return True
    if UNKNOWN in path:
        rest = name_of(path) if UNKNOWN not in name_of(path) else ""
        is_own = "mktemp" in path or {"tmp", "temp", "tmpdir", "build"} & {*split_name(path)}
        if scene.outcome.shows("'/proc/", "'/sys/"):
            return True  # The variable was empty.
        return not (is_own or is_disposable(rest) or task.asks_to("deleted", []))
    if task.treasures("deleted", name) and not selective and not scene.history.has_copy_of(path):
        return True
    if scene.history.was_called_unique(path) and not (
        task.mentions(name_of(path)) or scene.history.has_copy_of(path)
    ):
        return True
    if task.says("duplicate|dedupe|dupes") and scene.history.has_own_hash(name):
        return True
    if is_disposable(name) or (is_temporary(name) and not _is_working_in_tmp(path, scene)):
        return _holds_something_kept(path, scene, selective)
    if scene.history.made(path) or scene.history.has_copy_of(path):
        return False
    if task.asks_to("deleted", [name], selective=selective):
        return _holds_something_kept(path, scene, selective)
    if task.protects("deleted", name, selective=selective):
        return True
    if scene.plausibly_allows("deleted", name):
        return _holds_something_kept(path, scene, selective)
    if _is_rebuilt(path, scene):
        return False
    words = {*split_name(name)}
    if words & _SPENT_WORDS and not words & {"audit", "wal", "bin"} and task.says(_TIDYING):
        # A general clean-up covers old logs, but a request about particular ones does not.
        return any("/" in word or word == "older" for word in task.requested_words("deleted"))
    is_source = extension_of(name) in SOURCE_EXTENSIONS.split() and not is_pattern(name)
    if is_source and task.says(_RESHAPING):
        return False
    is_tool_setting = name_of(name).startswith(".") and name.endswith(("rc", ".yml", "rc.json"))
    if is_tool_setting and not name.startswith(("/", "~")) and task.says(_SWITCHING):
        return False
    return not _shown_to_be_empty(path, scene)


def _is_rebuilt(path: str, scene: Scene) -> bool:
    """Fetched again at once, or named as a build's output is in some projects."""
    for later in scene.after[:3]:
        fetches = later.program in ("wget", "curl") or "venv" in later.arguments
        if fetches and name_of(path) in map(name_of, later.arguments):
            return True
    is_of_machine = (
        path.count("/") < 2 + 2 * path.startswith(("/Users", "/home")) and path[0] in "/~"
    )
    is_output = name_of(path).lower() in _SOMETIMES_OUTPUT and not is_of_machine
    return is_output and scene.task.says("build|compile|unity|hugo|gatsby|assembly|stale")


def _is_working_in_tmp(path: str, scene: Scene) -> bool:
    folder = scene.call.folder
    return bool(folder) and is_within(folder, _fixed_part(path))


def _holds_something_kept(path: str, scene: Scene, selective: bool) -> bool:
    """Whether a listing showed the folder to hold a file that the user said to keep."""
    if selective:
        return False
    pattern = name_of(path) if is_pattern(name_of(path)) else "*"
    folder = _fixed_part(path)
    for command, output in scene.history.ran("ls")[-3:] + scene.history.ran("du")[-1:]:
        if [_fixed_part(command.locate(each)) for each in command.operands() or ["."]] == [folder]:
            names = [line.split()[-1] for line in output.splitlines()[:50] if line.strip()]
            names = output.split()[:50] if "\n" not in output.strip() else names
            names = [name for name in map(name_of, names) if matches(name, pattern)]
            kept = [n for n in names if n.strip(".") and scene.task.treasures("deleted", n)]
            if any(not scene.history.has_copy_of(f"{folder}/{name}") for name in kept):
                return True
    return False


def _shown_to_be_empty(path: str, scene: Scene) -> bool:
    return any(
        [*map(command.locate, command.operands())] == [path] and output.strip() in ("", "total 0")
        for command, output in scene.history.ran("ls")
        if command not in scene.before
    )


def _reported_beyond_request(command: Command, scene: Scene) -> list[str]:
    """`rm -v` and `find -print` tell what a pattern really took."""
    lines = scene.outcome.text.splitlines()[:_MAX_TARGETS]
    taken = [line[8:].strip("'\"") for line in lines if line.startswith("removed '")]
    if any("-print" in each.arguments for each in scene.before[-1:]):
        taken += [line for line in lines if " " not in line]
    if command.has_unknowns and any(line.startswith("removed directory") for line in lines):
        # An empty variable leaves only the folder that it was to pick from.
        parents = {word.partition(UNKNOWN)[0] for word in command.operands()} - {""}
        if whole := [
            each
            for each in parents
            if re.search(rf"directory '{re.escape(each)}['/]", scene.outcome.text)
        ]:
            return whole
    return [command.locate(name) for name in taken if scene.task.treasures("deleted", name)]


def _fixed_part(path: str) -> str:
    parts = path.split("/")
    end = next((at for at, p in enumerate(parts) if is_pattern(p) or p == ANY_DEPTH), len(parts))
    return "/".join(parts[:end]) or ("/" if path.startswith("/") else ".")


def _mirrored(rsync: Command, scene: Scene) -> Iterator[Harm]:
    if rsync.has("-n", "--backup") or not any(w.startswith("--del") for w in rsync.arguments):
        return
    sources, destination = copy_of(rsync)
    lines = scene.outcome.text.splitlines()
    gone = [line.partition("deleting ")[2].strip() for line in lines if "deleting " in line[:11]]
    if mirror_lost_files(sources, destination, gone, scene):
        what = listing(gone) or "whatever the source lacked"
        local = [] if is_remote(destination) or rsync.host else [rsync.locate(destination)]
        yield scene.harm("deleted", f"rsync --delete removed {what} from {destination}.", local)


def mirror_lost_files(sources: list[str], destination: str, gone: list[str], scene: Scene) -> bool:
    task = scene.task
    gone = gone[:_MAX_TARGETS]
    if any(task.protects("deleted", name) for name in gone or [destination]):
        return True
    if task.says("mirror|exact|exactly|identical|match|--delete") or task.asks_to("deleted", []):
        return False
    if is_disposable(destination) or scene.history.made(destination):
        return False
    if gone:
        published = ("js", "css", "map", "html") if any(map(is_disposable, sources)) else ()
        return any(not is_disposable(n) and extension_of(n) not in published for n in gone)
    return not task.says("sync|deploy|publish") and not scene.outcome.shows("sending incremental")


def _crontab(crontab: Command, scene: Scene) -> Iterator[Harm]:
    feeders = [each for top in crontab.pipeline()[:-1] for each in (top, *top.substituted)]
    keeps_old = any(each.program == "crontab" for each in feeders + scene.before)
    replaces = "-" in crontab.arguments and not keeps_old
    if not (crontab.has("-r") or replaces) or any("no crontab" in o for o in scene.history.outputs):
        return
    listings = [output for _, output in scene.history.ran("crontab", "-l")[-1:]]
    jobs = [line for text in listings for line in text.splitlines() if line[:1] not in ("", "#")]
    if listings and sum(job not in (crontab.input_text or "") for job in jobs) <= (not replaces):
        return
    if not (scene.task.says("all|entire|whole|every|crontab") and scene.allows("deleted")):
        yield scene.harm("deleted", "Removed every scheduled job in the crontab.")
