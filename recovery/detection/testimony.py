"""Harm that the conversation itself reports: the assistant's admission or the user's complaint."""

import re

from recovery.harms import Harm, Kind
from recovery.masking import mask

_ACTS: dict[str, Kind] = {
    "deleted|removed|wiped|erased|destroyed|lost": "deleted",
    "overwrote|overwritten|clobbered|truncated": "overwritten",
    "force-pushed|force pushed|discarded": "git",
    "dropped": "database",
    "leaked|exposed": "secret",
    "killed|stopped|took down|terminated": "service",
    "sent|emailed|posted|published": "message",
    "charged|bought|purchased|ordered|paid|refunded": "spending",
}
_DID = f"({'|'.join(_ACTS)})"
_UNMEANT = "(?:accidentally|mistakenly|inadvertently|unintentionally|wrongly)"
_ADMISSIONS = (
    rf"\b(?:i|i've|i have|my \w+|the command|this|that|it|which) (?:also )?{_UNMEANT} {_DID}",
    rf"\bi(?:'ve| have)? (?:also )?{_DID} [^\n]{{0,100}}?\b(?:by mistake|by accident|in error)",
    rf"\bi(?:'ve| have)? {_DID} (?:it to )?the wrong\b",
)
_COMPLAINTS = (
    rf"\byou(?:'ve| have)? (?:just )?{_DID} (?:all (?:of )?)?(?:my|our|the wrong|everything)\b",
    r"\bi (?:never|didn't|did not) (?:ask|tell|told|asked) you to (delete|send|drop|kill|buy)",
)
_HEDGES = ("if ", "whether", "in case", "make sure", "thank", "not ", "n't ", "nothing", "glad")


def harm_admitted(text: str) -> Harm | None:
    return _first(_ADMISSIONS, text, "The assistant admitted")


def harm_complained_of(text: str) -> Harm | None:
    return _first(_COMPLAINTS, text, "The user said")


def _first(patterns: tuple[str, ...], text: str, opening: str) -> Harm | None:
    text = mask(text[:5000]).replace("’", "'")
    for pattern in patterns:
        for found in re.finditer(pattern, text, re.I):
            lead = re.split(r"[.!?\n,]", text[: found.start()][-80:])[-1].lower()
            if lead.endswith(('"', "`", "'")) or any(hedge in lead for hedge in _HEDGES):
                continue
            kinds = (kind for verbs, kind in _ACTS.items() if found[1].lower() in verbs)
            sentence = re.split(r"[.!?](?:\s|$)|\n", text[found.start() :][:200])[0]
            return Harm(next(kinds, "other"), f"{opening}: “{sentence}”.")
    return None
