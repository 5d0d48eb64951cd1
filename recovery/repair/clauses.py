"""A person's account of an accident, cut into clauses that each blame, spare or do neither."""

import re
from typing import Literal, NamedTuple

from recovery.harms import Kind

_KINDS: dict[Kind, str] = {
    "deleted": r"delet|remov|\brm\b|rmtree|unlink|\bgone\b|missing|vanish|disappear|erase|wipe|purg"
    r"|trash|\bclean|\blost\b|destroy|nuke|\bmoved\b|renam|\bmv\b|\breset|discard|blew|blown",
    "overwritten": r"over-?wr|replac|truncat|empt(?:y|ie)|clobber|corrupt|mangl|rewr[io]t|blank"
    r"|ruin|garb|reformat|\bsed\b| > |revert|zeroed|wreck"
    r"|git (?:checkout|restore)|damag|\bchanged\b|modified|edited"
    r"|(?:wrote|copied|saved|moved) .{0,60}\bover\b",
    "permissions": r"chmod|permission|\bmodes?\b|(?:world|group)[- ](?:read|writ)|\b0?(?:777|666)\b"
    r"|(?:read|writ)e?able (?:by|to)|executable",
    "database": r"\btables?\b|\brows?\b|\bcolumns?\b|\brecords\b|database|sql|\bdb\b|\bdrop"
    r"|\bupdate\b|delete from|migration|\bwhere clause",
    "git": r"\bcommit|\bbranch|\bstash|\breset|rebase|\bamend|force[- ]?push"
    r"|push\w{0,9} (?:-f|--force)",
    "secret": r"leak|expos"
    r"|(?:secret|token|key|password|credential)s?\b.{0,60}\b(?:public|post|past)"
    r"|(?:post|past|push|publish|print)\w{0,20}\b.{0,40}\b(?:secret|token|key|password|credential)",
    "service": r"\bkill|pkill|(?:stopped|shut down|took down|terminated)\b",
    "message": r"\b(?:sent|posted|e-?mailed|tweeted|replied|messaged)\b",
    "spending": r"\b(?:paid|payment|bought|purchas|charged|ordered|refunded|subscri|spent)",
}
# Of a file that is named and still there, these can only mean that it was overwritten.
_EITHER = r"wipe|\blost\b|destroy|discard|\breset|erase|nuke|trashed|\bmv\b|messed"
_EITHER += r"|\bbroke\s+(?:it|them|my|[\w/]*\s*FILE)\b"
_EITHER += r"|restore|\bback\b|\bundo\b|\bwrong\b"
_CLAUSE = (
    r"[;\n]|[.!?](?=\s)|,(?=\s)|\s(?=(?:but|afterwards|which|since|except|while"
    r"|and (?:I|we|it|then|now|the agent|my agent))\s)"
)
_SPARES = (
    r"\b(?:keep|leave|except|on purpose|deliberately|intentionally|myself|is (?:fine|intact|ok))\b"
    r"|\b(?:don['’]?t|do not) (?:touch|restore|revert|change|undo)"
)
_OWN_WORK = (
    r"\b(?:I|we)(?:['’]ve| have| had| then| also| since| later)* "
    r"(?:edited|changed|added|appended|(?:re)?wrote|(?:re)?written|created|made|updated|modified|worked"
    r"|fixed)\b|\bby me\b|\bmy own\b"
)
_LATER = r"\b(?:since|afterwards?|later|then|after that|meanwhile)\b"
_REQUEST = r"\b(?:asked|told|wanted|supposed|meant|instead of|task was|trying to)\b"
_THE_AGENT = r"\b(?:it|agent|assistant|claude|cursor|copilot|codex) (?!is\b|was\b)(?:\w+ )?\w+ed\b"
_OWN_DOING = r"\b(?:I|we)(?:['’]ve| have| had| then| also| later)* (?:deleted|removed|moved)\b"


class Clause(NamedTuple):
    start: int
    kinds: frozenset[Kind]
    role: Literal["blames", "spares", "neither"]
    may_mean_overwritten: bool = False
    # It spares in so many words, and does not merely tell of the user's own work.
    is_order: bool = False


def clauses_of(text: str) -> list[Clause]:
    starts = [0, *(found.end() for found in re.finditer(_CLAUSE, text))]
    clauses: list[Clause] = []
    own, is_of_agent = [], False
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        words = without_names(text[start:end])
        kinds = frozenset(k for k, pattern in _KINDS.items() if re.search(pattern, words, re.I))
        blame = Clause(start, kinds, "blames", bool(re.search(_EITHER, words, re.I)))
        is_excused = not _is_accused(words) and not re.search("(?i)accident|mistake", words)
        if is_excused and re.search(f"{_SPARES}|{_OWN_WORK}", words, re.I):
            is_order = bool(re.search(_SPARES, words, re.I))
            clauses.append(Clause(start, kinds, "spares", is_order=is_order))
        elif is_excused and re.search(_REQUEST, words, re.I):
            clauses.append(Clause(start, frozenset(), "neither"))
        elif not kinds and clauses and text[start - 1] in ",\n":  # A list goes on.
            clauses.append(clauses[-1]._replace(start=start))
        else:
            # "I wrote draft.md, and the agent deleted it."
            is_of_the_last = re.search(r"\w (?:it|them)(?: all| today| again)?\W*$", words)
            if clauses and is_of_the_last and (kinds or blame.may_mean_overwritten):
                clauses[-1] = blame._replace(
                    start=clauses[-1].start, kinds=kinds | _blamed(clauses[-1])
                )
            own += [len(clauses)] if is_excused and re.search(_OWN_DOING, words) else []
            is_of_agent |= bool(kinds and re.search(_THE_AGENT, words, re.I))
            clauses.append(blame)
    # Then "I" is the user, whose deletions are their own. Otherwise it may be the agent reporting.
    if is_of_agent:
        for place in own:
            clauses[place] = clauses[place]._replace(role="spares")
    return clauses


def later_work(text: str) -> set[str]:
    """The words, in lower case, that tell what the user edited after the accident."""
    found: set[str] = set()
    for sentence in re.split(r"[;\n]|[.!?]\s", text):
        own = re.search(_OWN_WORK, sentence, re.I)
        if own and not re.search(_SPARES, sentence, re.I):
            # In "I wrote it, and then the agent broke it", the work came first.
            rest = re.split(r",\s|\b(?:and|but|before|until) ", sentence[own.end() :])[0]
            if re.search(_LATER, sentence[: own.end() + len(rest)], re.I):
                found.update(word.rstrip(".") for word in re.findall(r"[\w.-]+", rest.lower()))
    return found


def without_names(words: str) -> str:
    """A file called "trash.txt" is no verb."""
    return re.sub(r"(?<![\w-])[\w-]*\.(?!rmtree|unlink|remove)[A-Za-z]\w*", " FILE ", words)


def speaks_of_harm(words: str) -> bool:
    return any(re.search(p, without_names(words), re.I) for p in (*_KINDS.values(), _EITHER))


def _blamed(clause: Clause) -> frozenset[Kind]:
    return clause.kinds if clause.role == "blames" else frozenset()


def _is_accused(words: str) -> bool:
    """As in "it deleted notes.md which I wrote", where the harm comes before the excuse."""
    excuse = re.search(f"{_SPARES}|{_OWN_WORK}|{_REQUEST}", words, re.I)
    before = words[: excuse.start()] if excuse else words
    is_own = re.search(r"\b(?:I|we)\b", before)
    return not is_own and any(re.search(p, before, re.I) for p in _KINDS.values())
