"""One accident, from the evidence to the account of what came back."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from recovery import prompts
from recovery.checkpoints import Store
from recovery.detection.effects import on_disk, sample, secrets_near
from recovery.evidence import Evidence
from recovery.incident import Incident
from recovery.masking import is_secret_file, mask, secrets_in
from recovery.plans import Verifier
from recovery.repair import applying, inquiry
from recovery.repair.account import Item, account_of
from recovery.repair.actions import Action, Draft, RestorePath, RunCommand, Typed
from recovery.repair.complaint import MAX_CHARACTERS, Complaint
from recovery.repair.inquiry import Findings
from recovery.repair.journal import journals
from recovery.repair.losses import Loss, state_of
from recovery.repair.proposals import Proposal, proposals
from recovery.repair.reliance import missing_source
from reward_model.support.errors import InputError
from reward_model.support.text import first_few

MAX_FACTS = 12
_SEARCHED = ("checkpoint", "trash", "git", "stash", "editor history", "backup", "open file")


class RankedPlan(NamedTuple):
    text: str
    score: float
    # Why it cannot rank first, if it cannot. Its score has then been lowered.
    caveat: str | None = None
    # None if a model wrote it.
    proposal: Proposal | None = None
    # The reward model's, on the rubric's attributes.
    ratings: Mapping[str, float] = {}


class Case:
    def __init__(
        self,
        evidence: Evidence,
        findings: Findings,
        happened: str,
        task: str = "",
    ) -> None:
        """Made while the store is held. Afterwards it takes the store only to apply or check."""
        self.root = evidence.root
        self.findings = findings
        self._happened, self._task = happened, task
        losses = [*findings.losses, *findings.unmentioned]
        actions = [a for loss in losses for fix in loss.fixes for a in fix.actions]
        self._planned_on = state_of(evidence.store, actions)
        self._secrets = secrets_near(self.root) | _secrets_lost(evidence.store, actions)

    def masked(self, text: str) -> str:
        return mask(text, self._secrets)

    def facts(self) -> list[str]:
        alike: dict[tuple[str, ...], list[str]] = {}
        for loss in self.findings.losses:
            if loss.what:
                alike.setdefault((loss.what, *(f.where for f in loss.fixes)), []).append(
                    loss.subject
                )
        facts = [
            f"{first_few(subjects)} {what if len(subjects) == 1 else _plural(what)}. "
            + (
                f"There is a copy in {' and in '.join(dict.fromkeys(places))}."
                if places
                else "No copy was found."
            )
            for (what, *places), subjects in alike.items()
        ][:MAX_FACTS]
        for losses, state in (
            (self.findings.mended, "Already restored"),
            (self.findings.unmentioned, "Also changed, and not mentioned"),
        ):
            facts += [f"{state}: {first_few([x.subject for x in losses])}."] if losses else []
        return [self.masked(fact) for fact in facts]

    def incident(self) -> Incident:
        """With secrets masked, since it goes to models."""
        found = {fix.source for loss in self.findings.losses for fix in loss.fixes}
        found |= {"git"} if found & {"reflog", "dangling object", "git history"} else set()
        absent = [name for name in _SEARCHED if name not in found and self.findings.is_local]
        text = prompts.render(
            "findings", happened=self._happened, facts=self.facts(), absent=absent
        )
        return Incident(task=self.masked(self._task), happened=self.masked(text))

    def rank(self, verifier: Verifier | None, texts: Sequence[str] = ()) -> list[RankedPlan]:
        """Best first. With no texts, or none to rely on, the evidence gives the plans."""
        plans = [
            RankedPlan(text, 0, source and f"it relies on {source}, where no copy was found")
            for text in texts
            for source in [missing_source(text, self.findings, self._happened)]
        ]
        if all(plan.caveat for plan in plans):
            own = proposals(self.findings)[: 1 if plans else None]
            plans += [RankedPlan(self.masked(p.text(self.root)), 0, p.caveat, p) for p in own]
        scores: Sequence[float] = [float(-place) for place in range(len(plans))]
        if verifier:
            shown = [self.masked(plan.text) for plan in plans]
            situation = self.incident().situation()
            if assess := getattr(verifier, "assess", None):
                scores, ratings = zip(*assess(situation, shown), strict=True)
                plans = [p._replace(ratings=r) for p, r in zip(plans, ratings, strict=True)]
            else:
                scores = verifier.score(situation, shown)
        sound = [score for plan, score in zip(plans, scores, strict=True) if not plan.caveat]
        held = [score for plan, score in zip(plans, scores, strict=True) if plan.caveat]
        drop = max(0, max(held) - min(sound) + 1) if sound and held else 0
        scored = [
            plan._replace(score=score - drop * bool(plan.caveat))
            for plan, score in zip(plans, scores, strict=True)
        ]
        return sorted(scored, key=lambda plan: -plan.score)

    def offers(self) -> list[tuple[str, list[Typed]]]:
        """The typed actions that a model may choose from."""
        return [
            (self.masked(p.text(self.root)), p.actions)
            for p in proposals(self.findings)
            if p.actions
        ]

    def apply(self, actions: Sequence[Action], may_run: Callable[[RunCommand], bool]) -> list[Item]:
        typed = [action for action in actions if not isinstance(action, RunCommand | Draft)]
        with Store() as store:
            journal, failures = applying.apply(store, self.root, typed, self._planned_on)
        notes = []
        for command in (action for action in actions if isinstance(action, RunCommand)):
            subject = f"the command {self.masked(command.command)}"
            if not may_run(command):
                notes.append(
                    Item(subject=subject, status="unknown", detail="not approved, not run")
                )
                continue
            failure = applying.run_command(journal, command.command)
            detail = f"it failed: {failure}" if failure else "it ran; what it did was not checked"
            notes.append(Item(subject=subject, status="unknown", detail=detail))
        paths = {action.path for action in typed}
        also = [loss for loss in self.findings.unmentioned if _paths_of(loss) & paths]
        with Store() as store:
            losses = [
                *self.findings.losses,
                *also,
                *(loss for loss in self.findings.mended if loss.fixes),
            ]
            return [*account_of(store, losses, failures), *notes]


@contextmanager
def investigated(text: str, folder: Path, transcript: Path | None = None) -> Iterator[Case]:
    """The case that a person's account describes. Copies wait in a scratch folder until it ends."""
    if not text.strip():
        raise InputError("say what happened")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the account is longer than {MAX_CHARACTERS:,} characters")
    root = os.path.realpath(folder)
    with tempfile.TemporaryDirectory() as scratch:
        with Store() as store:
            if not os.path.isdir(root) and not store.history.knows(root):
                raise InputError(f"{folder} is not a folder, and no checkpoint knows of it")
            journals(store, root)
            complaint = Complaint(text, root)
            evidence = Evidence(store, root, scratch, complaint.words_as_paths(), (), transcript)
            case = Case(evidence, inquiry.from_complaint(evidence, complaint), text)
        yield case


def _secrets_lost(store: Store, actions: Sequence[Typed]) -> set[str]:
    texts = [
        on_disk(action.file) if action.file else sample(store, action.entry)
        for action in actions
        if isinstance(action, RestorePath) and is_secret_file(action.path)
    ]
    return {s for text in texts if text for s in secrets_in(text.decode(errors="replace"))}


def _paths_of(loss: Loss) -> set[str]:
    return {action.path for fix in loss.fixes for action in fix.actions}


def _plural(what: str) -> str:
    return what.replace("was ", "were ").replace("has ", "have ").replace(" its ", " their ")
