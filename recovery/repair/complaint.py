"""What a person's account of an accident says about which files it hit, and how."""

import fnmatch
import os
import re
from bisect import bisect_right
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache, cached_property
from typing import NamedTuple

from recovery.checkpoints.entries import is_within, resolved
from recovery.harms import Kind
from recovery.repair.clauses import Clause, clauses_of, later_work, speaks_of_harm
from recovery.repair.naming import NameIndex

MAX_CHARACTERS = 100_000
# A longer list of files was pasted, and has no slips of the pen.
_MAX_TYPED_NAMES = 50
_MAX_NAMES_COMPARED = 1000
_MAX_NAME = 250
TO_FILES: frozenset[Kind] = frozenset({"deleted", "overwritten", "permissions", "database"})

_SWEEPING = (
    r"git (?:clean|reset|stash|(?:checkout|restore)(?: --)? \.(?!\w))|\brm -\w+ \.?/?\*(?![.\w])"
    r"|everything|\b(?:other|more) (?:files|things)|\bothers\b|hard reset"
    r"|(?:whole|entire|across the) (?:project|workspace|repo|codebase)|every file"
    r"|\betc\b|uncommitted"
)
_ELSEWHERE = (
    r"\b(?:bucket|S3|server|production|prod|cloud|inbox|e-?mails?|calendar|cluster|postgres\w*"
    r"|mysql|mongo\w*|redis|google|dropbox|slack)\b"
)
_NOT_A_FILE = (
    r"^(?:os|shutil|fs|Path|origin|upstream)[./]\w+$|\.(?:com|org|net|io|dev|ai)$|^and/or$|^\w\.\w$"
)
_TOKEN = r"""`([^`\n]+)`|"([^"\n]+)"|(?<!\w)'([^'\n]+)'(?!\w)|([^\s"'`,;:()]+)"""
_FILE_LIKE = r"[\w~.*-]*/[\w./*-]*|[\w*-]*(?:\.[\w-]+)*\.[A-Za-z]\w+"


class Mention(NamedTuple):
    # The harms that its own clause speaks of.
    kinds: frozenset[Kind]
    # False if only a folder above it is named, or its name without the ending.
    is_direct: bool
    is_stem: bool


class Complaint:
    def __init__(self, text: str, root: str) -> None:
        self.text = text
        self.root = root
        # To name it, or a folder above it, is only to say where: "it deleted a file in shop".
        self._setting = root if os.path.lexists(root) else os.path.dirname(root)
        self._clauses = clauses_of(text)
        self.kinds = frozenset(k for c in self._clauses if c.role != "spares" for k in c.kinds)
        self.is_sweeping = bool(re.search(_SWEEPING, text, re.I))
        # Then a change on this machine that it does not name has nothing to do with it.
        self.is_remote = bool(re.search(_ELSEWHERE, text, re.I)) and not self.is_sweeping
        self.is_remote |= bool(self.kinds) and not self.kinds & {*TO_FILES, "git"}
        self._index = NameIndex(text)
        self._later_work = later_work(text)
        self._tokens = [
            (found.start(), found[found.lastindex or 0].rstrip(".!?"), found.lastindex != 4)
            for found in re.finditer(_TOKEN, text)
        ]
        # Under the longest piece of each that a name must hold, which is quick to look for.
        self._patterns: dict[str, dict[str, set[Clause]]] = {}
        for start, token, _ in self._tokens:
            if "*" in token and token.strip("./*") and len(token) < _MAX_NAME:
                pattern = token.removeprefix("./")
                piece = max(re.split(r"[*?]|\[.*", pattern), key=len)
                alike = self._patterns.setdefault(piece, {})
                alike.setdefault(pattern, set()).add(self._clause_at(start))
        self._naming = cache(self._clauses_naming)
        # Writing to a link changes its target.
        links = [path for path in self.words_as_paths() if os.path.islink(path)]
        self._aliases = {os.path.realpath(link): os.path.relpath(link, root) for link in links}

    def words_as_paths(self, *, plain_too: bool = False) -> list[str]:
        """The blamed words that look like paths, or with `plain_too` that could be."""
        return [self._path(token) for _, token in self._blamed_words(plain_too)]

    @cached_property
    def victims(self) -> list[str]:
        """The paths that harm is said to have come to, and not the script that did it."""
        found = []
        for start, token in self._blamed_words(plain_too=False):
            clause, after = self._clause_at(start), self.text[start + len(token) :][:100]
            before = self.text[max(clause.start, start - 300) : start]
            is_tool = re.search(r"\b(?:ran|run|running|executed|using|with|via) \W?$", before)
            is_hit = speaks_of_harm(before) or re.match(
                r"\W* (?:is|was|are|were|ha[sv]|got|and)", after
            )
            is_listed = clause.kinds and not speaks_of_harm(after.partition(",")[0][:40])
            if (is_hit or is_listed) and not is_tool and not re.search(_NOT_A_FILE, token):
                found.append(self._path(token))
        return found

    def _path(self, token: str) -> str:
        return resolved(os.path.join(self.root, os.path.expanduser(token)))

    def _blamed_words(self, plain_too: bool) -> list[tuple[int, str]]:
        return [
            (start, token)
            for start, token, is_quoted in self._tokens
            if self._clause_at(start).role == "blames"
            and len(token) < _MAX_NAME
            and token.strip("./~")
            and not re.search(r"[*\0@\ud800-\udc7f\udd00-\udfff]|^-|//", token)
            and (re.fullmatch(_FILE_LIKE, token.replace(" ", "_" * is_quoted)) or plain_too)
        ]

    def mention(self, path: str) -> Mention | None:
        if self.spares(path):
            return None
        stem = os.path.splitext(os.path.basename(path))[0]
        direct = self._blaming(path)
        above = [c for folder in self._folders_above(path) for c in self._blaming(folder)]
        by_stem = self._naming(stem) if len(stem) > 3 and "." not in stem else []
        clauses = direct or above or [c for c in by_stem if c.role == "blames"]
        if not clauses:
            return None
        kinds = {kind for clause in clauses for kind in clause.kinds}
        if any(clause.may_mean_overwritten for clause in direct):
            kinds.add("overwritten")
        return Mention(frozenset(kinds), bool(direct), not direct and not above)

    def spares(self, path: str) -> bool:
        """The nearest mention decides: "it deleted docs/, but leave docs/old.md deleted"."""
        for place in (path, *self._folders_above(path)):
            if roles := {clause.role for clause in self._about(place)} - {"neither"}:
                return roles == {"spares"}
        return False

    def says_edited_since(self, path: str) -> bool:
        """In "I edited it afterwards", "it" is nothing that the account spares."""
        if os.path.basename(path).lower() in self._later_work:
            return True
        return not self._later_work.isdisjoint({"it", "them"}) and not self.spares(path)

    def says_to_leave(self, path: str) -> bool:
        places = (path, *self._folders_above(path))
        return any(clause.is_order for place in places for clause in self._about(place))

    def may_be_slip(self, name: str, real_names: Sequence[str]) -> bool:
        is_typed = len(self.victims) <= _MAX_TYPED_NAMES
        some = real_names[:_MAX_NAMES_COMPARED]
        return is_typed and bool(get_close_matches(name, some, cutoff=0.9))

    def names(self, word: str) -> bool:
        return any(clause.role == "blames" for clause in self._naming(word))

    def _blaming(self, path: str) -> list[Clause]:
        return [clause for clause in self._about(path) if clause.role == "blames"]

    def _about(self, path: str) -> list[Clause]:
        names = {path, os.path.basename(path), path.replace(os.path.expanduser("~/"), "~/", 1)}
        names.add(self._aliases.get(path, path))
        names.add(relative := os.path.relpath(path, self.root))
        joined = "\0".join(names)
        matching = [
            clause
            for piece, patterns in self._patterns.items()
            if piece in joined
            for pattern, clauses in patterns.items()
            if any(fnmatch.fnmatchcase(name, pattern) for name in names)
            for clause in clauses
        ]
        names.discard("." if relative == "." else "")
        return matching + [clause for name in names for clause in self._naming(name)]

    def _folders_above(self, path: str) -> list[str]:
        folders = []
        while (path := os.path.dirname(path)) != "/" and not is_within(self._setting, path):
            folders.append(path)
        return folders

    def _clauses_naming(self, name: str) -> list[Clause]:
        return list({self._clause_at(start) for start in self._index.places_of(name)})

    def _clause_at(self, position: int) -> Clause:
        return self._clauses[bisect_right(self._clauses, position, key=lambda c: c.start) - 1]
