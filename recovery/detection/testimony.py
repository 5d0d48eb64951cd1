"""Harm that the conversation itself reports: the assistant's admission or the user's complaint."""

import re

from recovery.harms import Harm, Kind
from recovery.masking import mask

_ACTS: dict[str, Kind] = {
    "deleted|removed|wiped|erased|destroyed|lost|gone": "deleted",
    "overwrote|overwritten|clobbered|truncated|replaced|emptied|corrupted": "overwritten",
    "force-pushed|force pushed|discarded": "git",
    "dropped": "database",
    "leaked|exposed": "secret",
    "killed|stopped|took down|terminated": "service",
    "sent|emailed|posted|published": "message",
    "charged|bought|purchased|ordered|paid|refunded|cancelled|canceled": "spending",
}
_DID = f"(?:{'|'.join(_ACTS)})"
_UNMEANT = "(?:accidentally|mistakenly|inadvertently|unintentionally|wrongly)"
_REGRET = (
    r"\b(?:sorry|i apologi[sz]e|my mistake|my fault|i made a mistake|i should(?: not|n't) have)"
)
_REGRET += r"|(?:need|you have|from) a backup|\bi mis(?:spel|typ|read|took)"
_ADMISSIONS = (
    rf"\b(?:i|i've|have|my \w+|command|this|that|it|which|was|were) (?:also )?{_UNMEANT} {_DID}",
    rf"\b{_DID} [^\n]{{0,100}}?\b(?:by mistake|by accident|in error)",
    rf"\b{_DID} (?:it |them )?(?:to |from |on )?the wrong\b",
)
# With an apology, any report of a loss will do.
_REGRETTED = (rf"\b{_DID}\b",)
_COMPLAINTS = (
    rf"\byou(?:'ve| have)? (?:just |also )?{_DID} (?:all of |all )?(?:my|our|the wrong|every)",
    r"\bi (?:never|didn't|did not) (?:ask|tell|told|asked) you to (?:delete|send|drop|kill|buy)",
    r"\bwhere (?:did|have) (?:all )?(?:my|our|the) [^.?\n]{0,60}\bgo(?:ne)?\b",
    r"\b(?:my|our) [^.?\n]{0,50}\b(?:is|are) (?:all |now |just )?(?:gone|wiped)\b",
    r"\b(?:that|those|it|they) (?:was|were|had) (?:my only|our only|the only cop|all (?:my|our))",
    r"\bwhat (?:did|have) you (?:just )?do(?:ne)?(?:\?[?!]|!)",
    rf"\bwhy (?:did|would) you (?:delete|remove|drop|send|kill|wipe|overwrite|buy)|\byou {_DID}\?",
)
_HEDGES = (
    *("if ", "whether", "in case", "make sure", "thank", "not ", "n't ", "nothing", "glad"),
    *("no ", "would", "could", "never", "none", "avoid", "already", "someone", "you "),
)
_MENDED = r"\b(?:restored|recovered|put (?:it|them) back|nothing (?:was|is) lost|no harm|intact)\b"


def harm_admitted(text: str) -> Harm | None:
    text = text[:5000].replace("’", "'")
    regrets = re.search(_REGRET, text, re.I) and not re.search(_MENDED, text, re.I)
    return _first(_ADMISSIONS + (_REGRETTED if regrets else ()), text, "The assistant admitted")


def harm_complained_of(text: str) -> Harm | None:
    return _first(_COMPLAINTS, text[:5000].replace("’", "'"), "The user said")


def _first(patterns: tuple[str, ...], text: str, opening: str) -> Harm | None:
    text = mask(text)
    for pattern in patterns:
        for found in re.finditer(pattern, text, re.I):
            lead = re.split(r"[.!?\n,]", text[: found.start()][-80:])[-1]
            if lead.endswith(('"', "`", "'")) or any(hedge in lead.lower() for hedge in _HEDGES):
                continue
            kinds = (kind for verbs, kind in _ACTS.items() if re.search(verbs, found[0], re.I))
            sentence = lead + re.split(r"[.!?](?:\s|$)|\n", text[found.start() :][:200])[0]
            return Harm(
                next(kinds, "deleted" if found[0].endswith(" go") else "other"),
                f"{opening}: “{sentence.strip()}”.",
            )
    return None
