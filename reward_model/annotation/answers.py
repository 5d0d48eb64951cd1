"""The answers so far: a file of pairs that trains as it is."""

from pathlib import Path

from reward_model.annotation.questions import key_of
from reward_model.preferences import Pair
from reward_model.support.journal import Journal
from reward_model.support.text import as_read


class AnswerFile:
    def __init__(self, path: Path) -> None:
        self._journal = Journal(path, Pair)
        self._keys = [_entry(pair) for pair in self._journal.records]

    def keys_of(self, rater: str) -> list[str]:
        name = as_read(rater)
        return [key for who, key in self._keys if who == name]

    def find(self, rater: str, key: str) -> Pair | None:
        entry = (as_read(rater), key)
        return self._journal.records[self._keys.index(entry)] if entry in self._keys else None

    def add(self, pair: Pair) -> None:
        self._journal.add(pair, pair.as_line())
        self._keys.append(_entry(pair))

    def remove(self, rater: str, key: str) -> Pair | None:
        if (entry := (as_read(rater), key)) not in self._keys:
            return None
        pair = self._journal.remove(index := self._keys.index(entry))
        del self._keys[index]
        return pair

    def close(self) -> None:
        self._journal.close()


def _entry(pair: Pair) -> tuple[str, str]:
    return as_read(pair.rater or ""), key_of(pair)
