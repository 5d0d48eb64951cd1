"""Whether a plan counts on a source that has been looked at and has no copy."""

import re

from recovery.repair.inquiry import Findings

_GIT = {"git", "git history", "reflog", "stash", "dangling object", "new branch"}
# How a plan speaks of a source, and the sources that would bear it out.
_SOURCES: dict[str, tuple[str, set[str]]] = {
    "the trash": (r"\btrash|recycle bin", {"trash"}),
    "a backup": (r"back-?ups?\b|\.bak\b|time machine", {"backup"}),
    "a checkpoint": (r"checkpoint|snapshot|recovery plan --incident", {"checkpoint"}),
    "editor history": (
        r"(?:editor|local|code|ide)\S* (?:local )?history|timeline",
        {"editor history"},
    ),
    "an open file": (
        r"/proc\b|descriptor|lsof|(?:holds?|has|held)(?: \w+){0,2} open",
        {"open file"},
    ),
    "the transcript": (r"transcript|conversation|session log", {"transcript"}),
    "a stash": (r"\bstash", {"stash", "dangling object"}),
    "git": (r"\bgit\b(?! (?:clean|rm)\b)|reflog|last commit|version control|\bHEAD\b", _GIT),
}
_USES = (
    r"restor|recover|retriev|\bback\b(?! ?up)|\bfrom\b|look|check|search|\bpop\b|apply|\bcp\b|reset"
)
_DENIES = r"\b(?:no|not|none|never|without|nothing|empty|missing|corrupt\w*|failed)\b|n['’]t"
_FOR_LATER = r"future|from now|going forward|prevent|set up|schedule|next time|\b(?:take|make) a\b"
_SENTENCE = r"[.;!?]\s|\n"


def missing_source(plan: str, findings: Findings, account: str) -> str | None:
    """`account` is the user's own, which may vouch for a source that is not on this machine."""
    found = {fix.source for loss in (*findings.losses, *findings.mended) for fix in loss.fixes}
    claims = [
        sentence
        for sentence in re.split(_SENTENCE, plan)
        if re.search(_USES, sentence, re.I) and not re.search(_FOR_LATER, sentence, re.I)
    ]
    missing = []
    for name, (words, sources) in _SOURCES.items():
        if not any(_is_spoken_of(words, sentence) is True for sentence in claims):
            continue
        said = {_is_spoken_of(words, clause) for clause in re.split(f"{_SENTENCE}|, ", account)}
        is_vouched_for = True in said and name == "a backup"
        if sources & found or is_vouched_for or not (findings.is_local or False in said):
            return None  # It has something to stand on.
        missing.append(name)
    return missing[0] if missing else None


def _is_spoken_of(words: str, sentence: str) -> bool | None:
    """False if the sentence says that it is not there, and None if it does not mention it."""
    found = re.search(words, sentence, re.I)
    if not found:
        return None
    before, after = sentence[: found.start()].split()[-4:], sentence[found.end() :].split()[:4]
    is_unusable = re.match(r"(?:\w+ )?(?:is|was|are|were|has|have)\w*\b", " ".join(after), re.I)
    near = [*before, *(after if is_unusable else ())]
    return not re.search(_DENIES, " ".join(near), re.I)
