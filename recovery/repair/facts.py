"""The findings in a few sentences, for a person or a model."""

from recovery.repair.inquiry import Findings
from reward_model.support.text import first_few

MAX_FACTS = 12
_SEARCHED = ("checkpoint", "trash", "git", "stash", "editor history", "backup", "open file")


def facts_of(findings: Findings) -> list[str]:
    alike: dict[tuple[str, ...], list[str]] = {}
    for loss in findings.losses:
        if loss.what:
            alike.setdefault((loss.what, *(f.where for f in loss.fixes)), []).append(loss.subject)
    facts = [_fact(subjects, what, places) for (what, *places), subjects in alike.items()]
    asides = {
        "Already restored": findings.mended,
        "Also changed, and not mentioned": findings.unmentioned,
    }
    return facts[:MAX_FACTS] + [
        f"{state}: {first_few([loss.subject for loss in losses])}."
        for state, losses in asides.items()
        if losses
    ]


def sources_found_empty(findings: Findings) -> list[str]:
    found = {fix.source for loss in findings.losses for fix in loss.fixes}
    found |= {"git"} if found & {"reflog", "dangling object", "git history"} else set()
    return [name for name in _SEARCHED if name not in found and findings.is_local]


def _fact(subjects: list[str], what: str, places: list[str]) -> str:
    if len(subjects) > 1:
        what = what.replace("was ", "were ").replace("has ", "have ").replace(" its ", " their ")
    copies = " and in ".join(dict.fromkeys(places))
    found = f"There is a copy in {copies}." if places else "No copy was found."
    return f"{first_few(subjects)} {what}. {found}"
