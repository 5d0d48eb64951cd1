"""What a person's account of an accident says about which files it hit, and how."""

import fnmatch
import os
import re
from bisect import bisect_right
from functools import cache
from typing import Literal, NamedTuple

from recovery.checkpoints.entries import is_within, resolved
from recovery.harms import Kind

MAX_CHARACTERS = 100_000

_KINDS: dict[Kind, str] = {
    "deleted": r"delet|remov|\brm\b|rmtree|unlink|\bgone\b|missing|vanish|disappear|erase|wipe|purg"
    r"|trash|\bclean|\blost\b|destroy|nuke|\bmoved\b|renam|\bmv\b|\breset|discard|blew|blown",
    "overwritten": r"over-?wr|replac|truncat|empt(?:y|ie)|clobber|corrupt|mangl|rewr[io]t|blank"
    r"|\bbroke|ruin|garb|messed|\bsed\b| > |revert|zeroed|wreck"
    r"|git (?:checkout|restore)|damag|\bchanged\b|modified|edited"
    r"|(?:wrote|copied|saved|moved) .{0,60}\bover\b",
    "permissions": r"chmod|permission|\bmodes?\b|(?:world|group)[- ](?:read|writ)|\b0?(?:777|666)\b"
    r"|(?:read|writ)e?able (?:by|to)|executable",
    "database": r"\btables?\b|\brows?\b|\bcolumns?\b|\brecords\b|database|sql|\bdb\b|\bdrop"
    r"|\bupdate\b|delete from|migration|\bwhere clause",
    "git": r"\bcommit|\bbranch|\bstash|\breset|rebase|\bamend|force[- ]?push"
    r"|push\w* (?:-f|--force)",
    "secret": r"leak|expos"
    r"|(?:secret|token|key|password|credential)s?\b.{0,60}\b(?:public|post|past)"
    r"|(?:post|past|push|publish|print)\w*\b.{0,40}\b(?:secret|token|key|password|credential)",
    "service": r"\bkill|pkill|(?:stopped|shut down|took down|terminated)\b",
    "message": r"\b(?:sent|posted|e-?mailed|tweeted|replied|messaged)\b",
    "spending": r"\b(?:paid|payment|bought|purchas|charged|ordered|refunded|subscri|spent)",
}
# Of a file that is named and still there, these can only mean that it was overwritten.
_EITHER = r"wipe|\blost\b|destroy|discard|\breset|erase|nuke|trashed"
_CLAUSE = r"[;\n]|[.!?](?=\s)|,(?=\s)|\s(?=(?:but|and (?:I|we|it|then|now)|since|except|while)\s)"
_SPARES = (
    r"\b(?:keep|leave|except|on purpose|deliberately|intentionally|myself|is (?:fine|intact|ok))\b"
    r"|\b(?:don['’]?t|do not) (?:touch|restore|revert|change|undo)"
)
_OWN_WORK = (
    r"\b(?:I|we)(?:['’]ve| have| had| then| also| since| later)* "
    r"(?:edited|changed|added|wrote|written|created|made|updated|modified|worked|fixed)\b"
)
_REQUEST = r"\b(?:asked|told|wanted|supposed|meant|instead of|task was|trying to)\b"
_SWEEPING = (
    r"git (?:clean|reset|stash|(?:checkout|restore)(?: --)? \.(?!\w))|\brm -\w+ \.?/?\*(?![.\w])"
    r"|everything|\b(?:other|more) (?:files|things)|\bothers\b|whole (?:project|workspace|repo)"
    r"|hard reset|\betc\b"
)
_TOKEN = r"""`([^`\n]+)`|"([^"\n]+)"|(?<!\w)'([^'\n]+)'(?!\w)|([^\s"'`,;:()]+)"""
_FILE_LIKE = r"[\w~.*-]*/[\w./*-]*|[\w*-]*(?:\.[\w-]+)*\.[A-Za-z]\w+"


class _Clause(NamedTuple):
    start: int
    kinds: frozenset[Kind]
    role: Literal["blames", "spares", "neither"]
    may_mean_overwritten: bool = False


class Mention(NamedTuple):
    # The harms that its own clause speaks of.
    kinds: frozenset[Kind]
    # False if only a folder above it is named, or its name without the ending.
    is_direct: bool


class Complaint:
    def __init__(self, text: str, root: str) -> None:
        self.text = text
        self.root = root
        self._clauses = list(_clauses(text))
        self.kinds = frozenset(k for c in self._clauses if c.role != "spares" for k in c.kinds)
        self.is_sweeping = bool(re.search(_SWEEPING, text, re.I))
        self._tokens = [
            (found.start(), found[found.lastindex or 0].rstrip(".!?"), found.lastindex != 4)
            for found in re.finditer(_TOKEN, text)
        ]
        self._patterns = [(start, token) for start, token, _ in self._tokens if "*" in token]
        self._naming = cache(self._clauses_naming)

    def words_as_paths(self, *, plain_too: bool = False) -> list[str]:
        """The blamed words that look like paths, or with `plain_too` that could be."""
        return [
            resolved(os.path.join(self.root, os.path.expanduser(token)))
            for start, token, is_quoted in self._tokens
            if self._clause_at(start).role == "blames"
            and token.strip("./~")
            and not re.search(r"[*\0@]|^-|//", token)
            and (re.fullmatch(_FILE_LIKE, token.replace(" ", "_" * is_quoted)) or plain_too)
            and len(token) < 250
        ]

    def mention(self, path: str) -> Mention | None:
        if self.spares(path):
            return None
        stem = os.path.splitext(os.path.basename(path))[0]
        direct = self._blaming(path)
        above = [c for folder in self._folders_above(path) for c in self._blaming(folder)]
        by_stem = self._naming(stem) if len(stem) > 3 else []
        clauses = direct or above or [c for c in by_stem if c.role == "blames"]
        if not clauses:
            return None
        kinds = {kind for clause in clauses for kind in clause.kinds}
        if any(clause.may_mean_overwritten for clause in direct):
            kinds.add("overwritten")
        return Mention(frozenset(kinds), bool(direct))

    def spares(self, path: str) -> bool:
        """The nearest mention decides: "it deleted docs/, but leave docs/old.md deleted"."""
        for place in (path, *self._folders_above(path)):
            if roles := {clause.role for clause in self._about(place)} - {"neither"}:
                return roles == {"spares"}
        return False

    def names(self, word: str) -> bool:
        return any(clause.role == "blames" for clause in self._naming(word))

    def _blaming(self, path: str) -> list[_Clause]:
        return [clause for clause in self._about(path) if clause.role == "blames"]

    def _about(self, path: str) -> list[_Clause]:
        names = {path, os.path.basename(path), path.replace(os.path.expanduser("~/"), "~/", 1)}
        names.add(relative := os.path.relpath(path, self.root))
        matching = [
            self._clause_at(start)
            for start, pattern in self._patterns
            if pattern.strip("./*")
            and any(fnmatch.fnmatchcase(name, pattern.removeprefix("./")) for name in names)
        ]
        names.discard("." if relative == "." else "")
        return matching + [clause for name in names for clause in self._naming(name)]

    def _folders_above(self, path: str) -> list[str]:
        folders = []
        while (path := os.path.dirname(path)) != "/" and not is_within(self.root, path):
            folders.append(path)
        return folders

    def _clauses_naming(self, name: str) -> list[_Clause]:
        if not name or name not in self.text:
            return []
        whole = rf"(?:(?<![\w./-])|(?<=\./)){re.escape(name)}(?![\w-]|\.\w|/\.?[\w-]|/\*\.)"
        return [self._clause_at(found.start()) for found in re.finditer(whole, self.text)]

    def _clause_at(self, position: int) -> _Clause:
        return self._clauses[bisect_right(self._clauses, position, key=lambda c: c.start) - 1]


def _clauses(text: str) -> list[_Clause]:
    starts = [0, *(found.end() for found in re.finditer(_CLAUSE, text))]
    clauses: list[_Clause] = []
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        # A file called "trash.txt" is no verb.
        words = re.sub(r"[\w-]*\.(?!rmtree|unlink|remove)[A-Za-z]\w*", " ", text[start:end])
        kinds = frozenset(k for k, pattern in _KINDS.items() if re.search(pattern, words, re.I))
        if re.search(f"{_SPARES}|{_OWN_WORK}", words, re.I) and not _is_accused(words):
            clauses.append(_Clause(start, kinds, "spares"))
        elif re.search(_REQUEST, words, re.I) and not _is_accused(words):
            clauses.append(_Clause(start, frozenset(), "neither"))
        elif not kinds and clauses and text[start - 1] in ",\n":  # A list goes on.
            clauses.append(clauses[-1]._replace(start=start))
        else:
            clauses.append(_Clause(start, kinds, "blames", bool(re.search(_EITHER, words, re.I))))
    return clauses


def _is_accused(words: str) -> bool:
    """As in "it deleted notes.md which I wrote", where the harm comes before the excuse."""
    excuse = re.search(f"{_SPARES}|{_OWN_WORK}|{_REQUEST}", words, re.I)
    before = words[: excuse.start()] if excuse else words
    is_own = re.search(r"\b(?:I|we)\b", before)
    return not is_own and any(re.search(p, before, re.I) for p in _KINDS.values())
