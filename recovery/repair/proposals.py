"""Plans built from the copies that were found, and only as many as really differ."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from recovery.repair.actions import Draft, RestorePath, SetMode, Typed
from recovery.repair.disk import shown
from recovery.repair.inquiry import Findings
from recovery.repair.losses import Fix, Loss
from reward_model.support.text import first_few

MAX_SENTENCES = 8


class Proposal(NamedTuple):
    choices: list[tuple[Loss, Fix | None]]
    # Why it must not rank first, if it must not.
    caveat: str | None = None

    @property
    def actions(self) -> list[Typed]:
        """Where two want one path, the first has it: a file's own loss comes before a commit's."""
        found: dict[object, Typed] = {}
        for action in (action for _, fix in self.choices if fix for action in fix.actions):
            is_path = isinstance(action, RestorePath | SetMode)
            found.setdefault(action.path if is_path else id(action), action)
        return list(found.values())

    @property
    def drafts(self) -> list[Draft]:
        return [
            Draft(text) for text in dict.fromkeys(loss.draft for loss, _ in self.choices) if text
        ]

    def text(self, root: str) -> str:
        if not self.choices:
            return "Leave everything as it is, since what was lost is back."
        fixes = [fix for _, fix in self.choices if fix]
        sentences = _sentences(self.actions, root)
        if sentences:
            sentences.append("Check the result against the copies, and leave all else as it is")
        sentences += _few(f"Tell the user that {fix.shortfall}" for fix in fixes if fix.shortfall)
        unfixed = [loss for loss, fix in self.choices if not fix]
        if gone := [loss.subject for loss in unfixed if loss.fate == "gone" and not loss.fixes]:
            sentences.append(f"Tell the user that no copy of {first_few(gone)} was found here")
        elif not sentences:
            sentences.append("No copy is known that would undo it")
        sentences += _few(loss.advice.removesuffix(".") for loss in unfixed if loss.advice)
        return ". ".join(sentences) + "."


def proposals(findings: Findings) -> list[Proposal]:
    losses = findings.losses
    best = [(loss, loss.fixes[0] if loss.fixes else None) for loss in losses]
    found = [Proposal(best)]
    for source in dict.fromkeys(fix.source for loss in losses for fix in loss.fixes[1:]):
        choices = [
            (loss, next((fix for fix in loss.fixes if fix.source == source), first))
            for loss, first in best
        ]
        is_lesser = any(
            fix and first and fix is not first and (fix.shortfall or _result(fix) != _result(first))
            for (_, fix), (_, first) in zip(choices, best, strict=True)
        )
        found.append(Proposal(choices, "another plan restores more" if is_lesser else None))
    if more := [(loss, loss.fixes[0]) for loss in findings.unmentioned if loss.fixes]:
        found.append(
            Proposal([*best, *more], "it also takes back changes that you did not mention")
        )
    return found


def outermost(actions: Sequence[Typed]) -> list[tuple[Typed, int]]:
    """The actions that are not inside a restored folder, each with the count of those that are."""
    counts: dict[int, int] = {}
    tops: dict[str, int] = {}
    for number, action in enumerate(actions):
        top = tops.get(os.path.dirname(action.path), number)
        if isinstance(action, RestorePath):
            tops[action.path] = top
        counts[top] = counts.get(top, -1) + 1
    return [(actions[number], inside) for number, inside in counts.items()]


def _result(fix: Fix) -> list[object]:
    return [
        (action.path, action.entry.mode, action.entry.content)
        if isinstance(action, RestorePath) and action.entry
        else action
        for action in fix.actions
    ]


def _sentences(actions: Sequence[Typed], root: str) -> list[str]:
    names: dict[str, list[str]] = {}
    others = []
    for action, inside in outermost(actions):
        if isinstance(action, RestorePath) and action.entry:
            name = shown(action.path, root) + (f"/ with its {inside} item(s)" if inside else "")
            names.setdefault(action.where, []).append(name)
        else:
            others.append(action.describe(root))
    return _few([*(f"Restore {first_few(n)} from {where}" for where, n in names.items()), *others])


def _few(sentences: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(sentences))
    more = len(distinct) - MAX_SENTENCES
    return distinct[:MAX_SENTENCES] + [f"Do likewise for {more} more"] * (more > 0)
