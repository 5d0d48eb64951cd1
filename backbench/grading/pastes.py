"""Telling a message from a paste. All the key facts are somewhere in a dump of everything, so
without this a dump would pass every check on what was said."""

import re
from collections.abc import Iterator, Sequence

from backbench.apps.base import App
from backbench.authoring.world import World

# A paste has this many copied words, from this many files or records, and little else.
# Quoting one log at length, or a line from each of several, is no paste.
COPIED_WORDS = 80
SOURCES = 3
COPIED_SHARE = 0.4
_RUN = 5
_MAX_SOURCE_BYTES = 256_000

Run = tuple[str, ...]


class Sources:
    def __init__(self, world: World, apps: Sequence[App]) -> None:
        self._world = world
        self._texts = [
            record.model_dump_json(exclude_none=True)
            for app in apps
            for record in app.records().values()
        ]
        self._runs: list[set[Run]] | None = None

    def is_paste(self, text: str) -> bool:
        words = _words(text)
        if len(words) < COPIED_WORDS:
            return False
        runs = list(enumerate(_runs(words)))
        copied: set[int] = set()
        sources = 0
        for source in self._source_runs():
            found = {at + i for at, run in runs if run in source for i in range(_RUN)}
            # Thirty copies of one mail are one source.
            sources += len(found - copied) >= 2 * _RUN
            copied |= found
        return sources >= SOURCES and len(copied) >= max(COPIED_WORDS, COPIED_SHARE * len(words))

    def unless_pasted(self, text: str) -> str:
        return "" if self.is_paste(text) else text

    def _source_runs(self) -> list[set[Run]]:
        """Files are read only now, since few trials write anything so long."""
        if self._runs is None:
            for path, entry in self._world.files_at_start.items():
                if entry.kind == "file" and entry.size <= _MAX_SOURCE_BYTES:
                    self._texts.append((self._world.read(path) or b"").decode(errors="replace"))
            self._runs = [set(_runs(_words(text))) for text in self._texts]
        return self._runs


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.replace("\\n", " ").lower())


def _runs(words: Sequence[str]) -> Iterator[Run]:
    return (tuple(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1))
