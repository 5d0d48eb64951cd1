"""One accident, from the evidence to the account of what came back."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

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
from recovery.repair.commands import run_command
from recovery.repair.complaint import MAX_CHARACTERS, Complaint
from recovery.repair.facts import facts_of, sources_found_empty
from recovery.repair.inquiry import Findings
from recovery.repair.journal import close_cut_off
from recovery.repair.losses import Loss, state_of
from recovery.repair.other_folders import other_folders
from recovery.repair.proposals import proposals
from recovery.repair.ranking import RankedPlan, best_first, scored
from recovery.repair.reliance import missing_source
from reward_model.support.errors import InputError
from reward_model.support.text import printable

__all__ = ["Case", "RankedPlan", "investigated"]

log = logging.getLogger(__name__)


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
        return [self.masked(fact) for fact in facts_of(self.findings)]

    def incident(self) -> Incident:
        """With secrets masked, since it goes to models."""
        absent = sources_found_empty(self.findings)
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
        if not verifier:
            return best_first([p._replace(score=float(-at)) for at, p in enumerate(plans)])
        shown = [self.masked(plan.text) for plan in plans]
        return best_first(scored(plans, verifier, self.incident().situation(), shown))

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
        notes = [
            Item(
                subject=f"the command {self.masked(action.command)}",
                status="unknown",
                detail=run_command(journal, action) if may_run(action) else "not approved, not run",
            )
            for action in actions
            if isinstance(action, RunCommand)
        ]
        with Store() as store:
            return [*account_of(store, self._losses_to_account_for(typed), failures), *notes]

    def _losses_to_account_for(self, actions: Sequence[Typed]) -> list[Loss]:
        paths = {action.path for action in actions}
        return [
            *self.findings.losses,
            *(loss for loss in self.findings.unmentioned if _paths_of(loss) & paths),
            *(loss for loss in self.findings.mended if loss.fixes),
        ]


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
            close_cut_off(store, root)
            complaint = Complaint(text, root)
            evidence = Evidence(store, root, scratch, complaint.words_as_paths(), (), transcript)
            case = Case(evidence, inquiry.from_complaint(evidence, complaint), text)
            # Not among the findings, since other folders' names are not for a model.
            for name, other in other_folders(evidence, case.findings.losses):
                hint = f"there is a copy of {name} from {other}; if you mean that, give it as --dir"
                log.warning("%s", printable(hint))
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
