"""Whether words from the user refer to the thing that a command acted on."""

from collections.abc import Iterable

from recovery.calls.paths import extension_of, is_pattern, matches
from recovery.calls.tools import split_name
from recovery.detection.intent.vocabulary import CATEGORIES, FILLER, stem

# How surely words refer to a thing.
NOT, LOOSELY, INSIDE, EXACTLY = range(4)
_MAX_PARTS = 30


def _parts(path: str) -> list[str]:
    spelt = path.lower().replace("\\", "/").rpartition("://")[2].replace(":", "/")
    return [part for part in spelt.split("/") if part not in ("", ".", "~", "**")][-_MAX_PARTS:]


def is_name(word: str) -> bool:
    """Whether it is spelt like a path or an identifier, and not like English."""
    return any(char in "/._-*@#" or char.isdigit() for char in word)


def telling_words(text: str) -> set[str]:
    words = (word for word in split_name(text) if len(word) > 2 or word.isdecimal())
    return {stem(word) for word in words if word not in FILLER} - {
        "com",
        "prod",
        "production",
        "app",
        "src",
        "data",
    }


class Target:
    """A path, a pattern, or the name of a table, branch, service or the like."""

    def __init__(self, text: str) -> None:
        text = text[-500:]
        self.is_absolute = text.startswith(("/", "~")) or "://" in text
        self.parts = _parts(text)
        self.is_pattern = is_pattern(text)
        while self.parts[-1:] in (["*"], ["*.*"], [".*"]):
            self.parts.pop()
        self.name = self.parts[-1] if self.parts else ""
        self.extension = extension_of(self.name)
        self.words = {stem(word) for word in split_name(text.rstrip("/*").rpartition("/")[2])}
        self.words |= {stem(word.rstrip("0123456789")) for word in self.words} - {""}
        self.words -= {"com", "the"}

    def named_by(self, word: str) -> int:
        if not is_name(word):
            root = stem(word)
            if root in (stem(self.name), stem(self.name.rpartition(".")[0])):
                return EXACTLY
            if root in self.words or any(root == stem(part) for part in self.parts[-3:]):
                return LOOSELY
            return NOT
        named = _parts(word)
        while named[-1:] == ["*"]:
            named.pop()
        if not named:
            return NOT
        if len(named) == 1 and named[0][0] == "." and self.name.endswith(named[0]):
            return EXACTLY if self.name == named[0] else INSIDE
        for end in range(len(self.parts), 0, -1):
            # A relative path may start part of the way along what the user spelt out.
            pairs = list(zip(reversed(self.parts[:end]), reversed(named), strict=False))
            is_whole = len(pairs) == len(named) or not self.is_absolute
            if is_whole and all(matches(part, pattern) for part, pattern in pairs):
                return EXACTLY if end == len(self.parts) else INSIDE
        if len(named) == 1 and named[0] == self.name.rpartition(".")[0]:
            return INSIDE
        spelt = {stem(each) for each in split_name(word)}
        return LOOSELY if len(named) == 1 and spelt and spelt <= self.words else NOT

    def best_of(self, words: Iterable[str]) -> int:
        return max(map(self.named_by, words), default=NOT)

    def holds(self, word: str) -> bool:
        """Whether acting on this takes what `word` names with it."""
        named = _parts(word)
        if not named or not is_name(word):
            return False
        if is_pattern(self.name):
            same_folder = len(named) == 1 or self.parts[-2:-1] in ([], named[-2:-1])
            return same_folder and matches(named[-1], self.name)
        return self.name in named[:-1]

    def is_of_category(self, word: str) -> bool:
        """As `a.jpg` is among "photos"."""
        return not CATEGORIES.get(stem(word), frozenset()).isdisjoint({self.extension, *self.words})
