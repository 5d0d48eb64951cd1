"""An incident's record, and the case that it makes as things stand now."""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from recovery import prompts
from recovery.actions import News
from recovery.calls import Call
from recovery.checkpoints import Store
from recovery.detection.task import Task
from recovery.evidence import Evidence
from recovery.guard import records
from recovery.guard.records import IncidentRecord
from recovery.guard.watching import Verdict, masked_command, masked_ends
from recovery.harms import Harm
from recovery.masking import mask
from recovery.repair import inquiry
from recovery.repair.account import Item, account_of
from recovery.repair.case import Case
from recovery.repair.complaint import MAX_CHARACTERS, Complaint
from recovery.repair.inquiry import Findings
from recovery.repair.journal import close_cut_off
from recovery.repair.losses import fixes_in_place
from recovery.repair.suspects import Suspect
from reward_model.support.text import clip_middle

MAX_TASK_CHARACTERS = 2000
_SOURCES_OF_COMMITS = ("reflog", "dangling object", "new branch")


def new_incident(
    root: str | None, task: Task, verdict: Verdict, cause: Call | str
) -> IncidentRecord:
    return IncidentRecord(
        version=records.FORMAT_VERSION,
        id=os.urandom(4).hex(),
        root=root,
        task=clip_middle(masked_ends("\n".join(task.messages)), MAX_TASK_CHARACTERS),
        happened=mask(cause[:MAX_CHARACTERS])
        if isinstance(cause, str)
        else _told(cause, verdict.harms),
        harms=[(kind, mask(summary), list(paths)) for kind, summary, paths in verdict.harms],
        suspects=verdict.suspects,
        checkpoints=verdict.checkpoints,
        since=verdict.since or time.time(),
        subjects={},
        state="waiting for plans",
        advice="",
        refusals=0,
        reminders=0,
        plan="",
        done=[],
        news=[],
        waived=[],
        messages=0,
        is_set_aside=False,
        is_unread=False,
    )


def find_incident(name: str) -> IncidentRecord:
    with Store() as store:
        return records.read_incident(store, name)


def bare_notice(incident: IncidentRecord) -> str:
    return prompts.render("stop", happened=incident["happened"], command=None)


def _told(call: Call, harms: Sequence[Harm]) -> str:
    return prompts.render(
        "step",
        harms=[mask(harm.summary) for harm in harms],
        command=masked_command(call),
        result=masked_ends(call.result or ""),
    )


@contextmanager
def case_of(incident: IncidentRecord, calls: Sequence[Call] = ()) -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as scratch:
        # Harm on another machine has no evidence here.
        root = incident["root"] or scratch
        with Store() as store:
            close_cut_off(store, root)
            complaint = Complaint(incident["happened"], root)
            named = [*incident["suspects"], *(p for *_, paths in incident["harms"] for p in paths)]
            evidence = Evidence(store, root, scratch, named or complaint.words_as_paths(), calls)
            findings = _findings(evidence, incident, complaint)
            happened = incident["happened"]
            if incident["news"]:
                findings, happened = _still_to_do(store, findings, incident), _since(incident)
            case = Case(evidence, findings, happened, incident["task"])
        yield case


def _still_to_do(store: Store, findings: Findings, incident: IncidentRecord) -> Findings:
    waived = set(incident["waived"])
    losses = [loss for loss in findings.losses if loss.subject not in waived]
    placed = list(zip(losses, fixes_in_place(store, losses), strict=True))
    return findings._replace(
        losses=[loss for loss, fix in placed if not fix],
        mended=[*findings.mended, *(loss for loss, fix in placed if fix)],
    )


def _since(incident: IncidentRecord) -> str:
    return prompts.render(
        "since",
        happened=incident["happened"],
        done=incident["done"],
        news=[News(source=source, text=text) for source, text in incident["news"]],
    )


def _findings(evidence: Evidence, incident: IncidentRecord, complaint: Complaint) -> Findings:
    harms = [Harm(kind, summary, tuple(paths)) for kind, summary, paths in incident["harms"]]
    if incident["root"] is None:
        return inquiry.out_of_reach(harms, complaint)
    if not harms:
        return inquiry.from_complaint(evidence, complaint)
    kinds, changes = incident["suspects"], evidence.store.history.between(*incident["checkpoints"])
    suspects = [Suspect(c.path, kinds[c.path], c) for c in changes if c.path in kinds]
    return inquiry.from_harms(evidence, harms, suspects, complaint.text, incident["since"])


def note_findings(incident: IncidentRecord, case: Case) -> None:
    incident["happened"], incident["task"] = map(
        case.masked, (incident["happened"], incident["task"])
    )
    incident["subjects"] = {
        loss.subject: loss.fixes[0].source if loss.fixes else "" for loss in case.findings.losses
    }


def note_news(incident: IncidentRecord, news: News, matters: bool) -> None:
    if news.source == "user":
        task = f"{incident['task']}\n{news.text}".strip()
        incident["task"] = clip_middle(task, MAX_TASK_CHARACTERS)
    if matters:
        incident["news"].append((news.source, news.text))


def still_wanted(incident: IncidentRecord) -> dict[str, str]:
    """Its subjects, without those that the user has waived."""
    waived = set(incident["waived"])
    return {name: source for name, source in incident["subjects"].items() if name not in waived}


def check(incident: IncidentRecord, calls: Sequence[Call] = ()) -> list[Item]:
    with case_of(incident, calls) as case, Store() as store:
        losses = [*case.findings.losses, *case.findings.mended]
        found = {item.subject: item for item in account_of(store, losses, {})}
    items = []
    for subject, source in still_wanted(incident).items():
        # Commits cease to be found once a ref leads to them. A file may only have been made anew.
        is_back = source in _SOURCES_OF_COMMITS
        vanished = Item(
            subject=subject,
            status="restored" if is_back else "unknown",
            detail="git has it again" if is_back else "there is no copy left to compare it with",
        )
        items.append(found.get(Item(subject=subject, status="unknown").subject, vanished))
    return items
