"""For each path, the change in its history that is most likely the accident."""

from collections.abc import Iterator
from typing import NamedTuple

from recovery.checkpoints import Store
from recovery.checkpoints.entries import Change, lineage
from recovery.detection import effects
from recovery.harms import Kind

# Changes this close in time may be of one accident.
TOGETHER_SECONDS = 3600
MAX_CHECKPOINTS = 2000


class Candidate(NamedTuple):
    change: Change
    # None if it looks like an ordinary edit.
    damage: Kind | None = None
    is_move: bool = False
    # Whether a watched step made it.
    is_step: bool = False
    # Other recent changes, newest first. Any of them may be the one that lost rows, or a revert.
    earlier: tuple[Change, ...] = ()
    # Whether git put it back to a commit.
    is_revert: bool = False
    # The file as the damage left it, if `change` also spans later edits.
    wreck: bytes | None = None


class Past(NamedTuple):
    candidates: list[Candidate]
    # Paths that a recovery has restored, and that have not been damaged since.
    recovered: set[str]


def past_of(store: Store, root: str, outside: list[str]) -> Past:
    by_path: dict[str, list[Candidate]] = {}
    recovered: set[str] = set()
    undos: dict[str, int] = {}
    for cause, candidate in _newest_first(store, root, outside):
        path, before = candidate.change[:2]
        if cause == "undo" or (cause == "recovery" and undos.get(path)):
            undos[path] = undos.get(path, 0) + (1 if cause == "undo" else -1)
        elif cause == "recovery":
            # Rows are restored table by table, so a database's past still counts.
            if not effects.is_database(store, before):
                recovered.add(path)
        elif before and before.kind != "skipped" and path not in recovered:
            by_path.setdefault(path, []).append(candidate)
    chosen = [_likeliest(store, history) for history in by_path.values()]
    kept = [each for each in chosen if each.damage or each.change.path not in recovered]
    return Past(kept, recovered - {each.change.path for each in kept})


def when(store: Store, change: Change) -> float:
    """What no checkpoint has seen happened some time after the last one."""
    return store.history.describe(change.seen or store.history.latest())[0]


def _newest_first(store: Store, root: str, outside: list[str]) -> Iterator[tuple[str, Candidate]]:
    places = [place for place in (root, *outside) if store.history.knows(place)]
    inside = set(places)
    numbers = {number for place in places for number in store.history.that_changed(place)}
    for number in (None, *sorted(numbers, reverse=True)[:MAX_CHECKPOINTS]) if places else ():
        if number is None:
            cause, changes = "other", store.unrecorded(root if root in places else None, places)
        else:
            cause = store.history.describe(number)[1]
            changes = store.history.between(number - 1, number)
        moved = effects.moved(changes)
        for change in effects.to_users_files(changes):
            if not inside.isdisjoint(lineage(change.path)):
                yield cause, Candidate(change, None, change.path in moved, cause == "step")


def _likeliest(store: Store, history: list[Candidate]) -> Candidate:
    start = when(store, history[0].change) - TOGETHER_SECONDS
    recent, later = [], set()
    for each in history:
        content = each.change.before and each.change.before.content
        if when(store, each.change) < start or (content and content in later):
            break  # It is long past, or the file came back and has been worked on since.
        recent.append(each)
        later.add(content)
    for place, each in enumerate(recent):
        if damage := effects.damage(store, each.change):
            older = [candidate.change for candidate in recent[place + 1 :]]
            if damage == "database":
                return each._replace(damage=damage, earlier=tuple(older))
            return each._replace(change=_from_last_good(store, each.change, older), damage=damage)
    takes_away = [each for each in recent if not effects.only_adds(store, each.change)]
    chosen = next((each for each in takes_away if each.is_step), (takes_away or recent)[0])
    return chosen._replace(earlier=tuple(each.change for each in recent if each is not chosen))


def _from_last_good(store: Store, change: Change, older: list[Change]) -> Change:
    """A file that was emptied and then deleted must not come back empty."""
    for each in older:
        if not (effects.is_wreck(each) and effects.damage(store, each) == "overwritten"):
            break
        change = change._replace(before=each.before)
    return change
