"""Whether the user has said to leave a loss as it is. It is read as English, by patterns.

A false waiver hides a loss. So a clause waives only if the whole of it is a known way to say so.
"""

import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

_MAX_SENTENCE = 2000
_SENTENCE = r"(?<=[.!?;])\s+|\n"
_CLAUSE = r"[,;]|\s[-–—]\s|\s(?=(?:but|and|except) )"
_WORD = r"[\w./-]*[\w/](?:'\w+)?"
# In a clause, "@" stands for a name or a list of names.
_NAME = r"(?:(?:the|my) )?(?:(?:file|folder|table|branch) )?@(?: (?:file|folder|table|branch))?"
_LIST = rf"{_NAME}(?:(?:,|,? (?:and|or)) {_NAME})*"
_REST = r"(?:the rest|the others)"
_IT = (
    rf"(?:@|{_REST}|it|that|this|they|them|those|these|things|everything|anything"
    r"|(?:the|that|those|these) (?:files?|folders?))"
)
_GONE = r"(?:deleted|removed|gone|dropped|erased|wiped|overwritten|replaced|changed|sent|stopped)"
_NOT = r"(?:don'?t|do not|no need to|need not|needn't|don'?t (?:need|have|bother) to|don'?t bother)"
_REPAIR = r"\b(?:restor|recover|undo|revert|repair)\w*"
_BRING = r"\b(?:bring|put|get)\w*"
_MEND = rf"(?:{_REPAIR}(?: {_IT})?|{_BRING} {_IT} back|{_BRING} back {_IT})"
_IS = r"(?: is| was| are| were|'s|'re)"
_OPENING = r"(?:(?:please|just|and|but|so|then|now|actually|ok|okay|no|yes|you can|there's) )*"
_CLOSING = r"(?: (?:please|thanks|any ?more|anyway|though|then|too|either|after all))*"
_WAIVES = "|".join(
    (
        rf"leave {_IT}(?: {_GONE}| alone| be| as (?:it is|they are|is)| like that| that way)?",
        rf"keep {_IT} {_GONE}|(?:forget(?: about)?|never ?mind) {_IT}|never ?mind|don'?t bother",
        rf"(?:(?:i|we) )?(?:don'?t|do not|no longer) (?:need|want|care about) {_IT}(?: back)?",
        rf"(?:i|we) (?:want|wanted) {_IT} (?:to be |to stay )?{_GONE}",
        rf"(?:i|we) (?:meant|wanted|told|asked) (?:you )?to (?:delete|remove|drop|do) {_IT}",
        rf"(?:i|we) (?:{_GONE}|did) {_IT} (?:on purpose|deliberately|intentionally)",
        rf"(?:you )?(?:{_NOT}|stop) {_MEND}|i(?:'ll| will) (?:handle {_IT}|{_MEND})(?: myself)?",
        rf"{_IT}{_IS} (?:on purpose|intentional|deliberate|(?:as )?intended)",
        rf"(?:@|{_REST})(?: can (?:go|stay {_GONE})|{_IS} (?:junk|rubbish))",
        r"(?:delete|remove|drop|skip) @",
    )
)
_FILLER = rf"(?:no|yes|ok|okay|thanks|please|actually|oh|sorry|no worries|(?:{_IT}{_IS} )?fine)?"
# A sentence with one of these asks, supposes or quotes.
_HEDGE = r"\?|\b(?:if|unless|until|once|when|after(?! all)|said|say|says|think|thought|maybe)\b"
_DEMAND = (
    rf"{_REPAIR}|{_BRING} (?:\S+ ){{0,4}}back\b|\b(?:need|want) (?:{_IT}(?: back)?{_CLOSING}$)"
    r"|(?:n't|\bnot|\bnever) (?:want|mean|ask|intend)"
)
_DECLINES = rf"(?:n't|\bnot|\bnever|\bwithout|\bno need to) (?:{_REPAIR}|{_BRING}|need)"
_OBJECTS = r"\b(?:mistake|accident|disagree|kidding|joking|wait|no way)|^not\b|\bnot$"


class _Clause(NamedTuple):
    words: str
    named: set[str]
    is_waiver: bool


def waived(message: str, subjects: Collection[str]) -> set[str] | None:
    """The subjects that are to stay as they are, or None if the message is no waiver."""
    left: set[str] = set()
    wanted: set[str] = set()
    means_all = means_rest = is_contested = has_other_topic = False
    for words, named, is_waiver in _clauses(message, subjects):
        if not is_waiver:
            wanted |= named
            is_contested |= "@" not in words and bool(re.search(f"{_DEMAND}|{_OBJECTS}", words))
        elif re.search(_REST, words):
            means_rest = True
        elif "@" in words:
            left |= named
        else:
            means_all |= not has_other_topic
        # After this, "it" may be something else.
        has_other_topic |= "@" in words or not (is_waiver or re.fullmatch(_FILLER, words))
    if is_contested:
        # "Leave data/ deleted and restore the rest" is no contradiction.
        is_of_rest = re.search(rf"(?i){_REST}|everything else", message)
        return (left - wanted or None) if is_of_rest else None
    if (means_rest and wanted) or (means_all and not left and not wanted):
        return set(subjects) - wanted
    return left - wanted or None


def reclaimed(message: str, subjects: Collection[str], left: Collection[str]) -> set[str]:
    """Those of the waived subjects, `left`, that the user wants back after all."""
    wanted: set[str] = set()
    spared: set[str] = set()
    for words, named, is_waiver in _clauses(message, subjects):
        if is_waiver or words.startswith(("except ", "but not ", "not ")):
            spared |= named
        elif re.search(_DEMAND, words) and not re.search(_DECLINES, words):
            # While something is still to be restored, "it" is that.
            all_of_it = _IT if len(left) == len(subjects) else r"(?:everything|all)"
            is_of_all = "@" not in words and re.search(rf"\b{all_of_it}\b(?! else| \w+s\b)", words)
            wanted |= set(left) if is_of_all else named
    return wanted.intersection(left) - spared


def _clauses(message: str, subjects: Collection[str]) -> Iterator[_Clause]:
    by_name: dict[str, set[str]] = {}
    for subject in subjects:
        for name in _names(subject):
            by_name.setdefault(name, set()).add(subject)
    text = re.sub(r"[`@*]", "", message.replace("’", "'").lower())
    for sentence in re.split(_SENTENCE, text):
        marked, lists = _with_names_marked(" ".join(sentence.split())[:_MAX_SENTENCE], by_name)
        is_plain = len(sentence) <= _MAX_SENTENCE and not re.search(_HEDGE, marked)
        for clause in re.split(_CLAUSE, marked):
            words = clause.strip(" .!?")
            named = {subject for _ in range(words.count("@")) for subject in lists.pop(0)}
            is_waiver = is_plain and re.fullmatch(f"{_OPENING}(?:{_WAIVES}){_CLOSING}", words)
            yield _Clause(words, named, bool(is_waiver))


def _with_names_marked(sentence: str, by_name: dict[str, set[str]]) -> tuple[str, list[set[str]]]:
    """Also the subjects behind each mark. The name of any other file is a mark with none."""
    names: list[set[str]] = []
    lists: list[set[str]] = []

    def mark_name(found: re.Match[str]) -> str:
        name = found[0].removeprefix("./").rstrip("/")
        if name not in by_name and not re.search(r"[./]\w", found[0]):
            return found[0]
        names.append(by_name.get(name, set()))
        return "@"

    def mark_list(found: re.Match[str]) -> str:
        lists.append({subject for _ in range(found[0].count("@")) for subject in names.pop(0)})
        return "@"

    marked = re.sub(r"""(["'])@\1""", "@", re.sub(_WORD, mark_name, sentence))
    return re.sub(_LIST, mark_list, marked), lists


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
