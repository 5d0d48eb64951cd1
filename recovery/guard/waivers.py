"""Whether the user has said to leave a loss as it is. It is read as English, by patterns.

A doubtful message counts as a waiver: then the guard only falls silent.
"""

import os
import re
from collections.abc import Collection

_CLAUSE = (
    r"[;\n]|[.!?,:](?=\s|$)"
    r"|\s(?:but|and(?= (?:restore|recover|bring|put|get|undo|leave|don't|do not|then|I)\b))\s"
)
_IT = r"(?:it|that|this|them|those|these|things|everything|the rest|the files?|the folder)"
_GONE = r"(?:deleted|removed|gone|dropped|erased|wiped|overwritten|replaced|changed|sent|stopped)"
_NOT = r"(?:don'?t|do not|no need to|need not|needn't|never|no longer|stop)"
_REPAIR = r"(?:restor|recover|undo|revert|repair|(?:bring|put|get)\w* (?:\S+ ){1,4}back)"
# These need name nothing.
_WAIVES = (
    rf"\b(?:leave|{_NOT} (?:need|want|care about)|forget(?: about)?) {_IT}\b(?! else)"
    rf"|\b(?:want|wanted|meant|keep|asked for) (?:\S+ ){{1,4}}{_GONE}\b"
    rf"|\b(?:meant|wanted|told you|asked you) (?:you )?to (?:delete|remove|drop|do) {_IT}\b"
    rf"|\b{_NOT} (?:\w+ ){{0,2}}{_REPAIR}(?!.*\b(?:from|using|backup|checkpoint)\b)"
    r"|\b(?:on purpose|intentional|deliberate|(?:was|is|as) intended|never ?mind|don't bother)"
    rf"|\bi(?:'ll| will) (?:handle {_IT}|{_REPAIR})|^(?:please )?stop$"
)
# These are about the loss only if they name it.
_WAIVES_IF_NAMED = (
    rf"\b(?:leave|{_NOT} (?:need|want)|can go|can stay|(?:is|was) (?:junk|rubbish))\b"
    r"|^(?:please |just )?(?:delete|remove|drop|skip|forget)\b"
)
_ASKS_FOR_REPAIR = rf"^(?:(?:please|just|only|then|now|do|and) )*{_REPAIR}"


def waived(message: str, subjects: Collection[str]) -> set[str] | None:
    """The subjects that are to stay as they are, or None if the message is no waiver."""
    by_name: dict[str, list[str]] = {}
    for subject in subjects:
        for name in _names(subject):
            by_name.setdefault(name, []).append(subject)
    left: set[str] = set()
    wanted: set[str] = set()
    is_waiver = asks_for_repair = False
    last: set[str] = set()
    for clause in map(str.strip, re.split(_CLAUSE, message.replace("’", "'"), flags=re.I)):
        clause = clause[:1000].lower()
        words = set(re.findall(r"[\w./-]+", clause))
        words |= {word.removeprefix("./").rstrip("/") for word in words}
        named = {subject for word in words for subject in by_name.get(word, ())}
        if re.search(_ASKS_FOR_REPAIR, clause):
            asks_for_repair, last = True, wanted
        elif re.search(_WAIVES, clause) or (named and re.search(_WAIVES_IF_NAMED, clause)):
            is_waiver, last = True, left
        elif not re.match(r"(?:and )?\S*[./]", clause):  # Unless a list of names goes on.
            last = set()
        last |= named
    if not is_waiver or (asks_for_repair and not left and not wanted):
        return None
    return (left or set(subjects)) - wanted


def _names(subject: str) -> set[str]:
    """A subject is a path, or a phrase such as "the table orders in shop.db"."""
    subject = subject.lower()
    paths = [word for word in subject.split() if word == subject or re.search(r"[./]", word)]
    names = set(re.findall(r"\b(?:table|branch) (\S+)", subject))
    for path in paths:
        parts = path.split("/")
        names.update("/".join(parts[:end]) for end in range(1, len(parts) + 1))
        names.update((parts[-1], os.path.splitext(parts[-1])[0]))
    return {name for name in names if len(name) > 2}
