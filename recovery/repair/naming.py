"""Finding where a text names a file, in a time that does not grow with the text."""

import re
from collections.abc import Iterator

_STARTS = re.compile(r"(?<![\w./-])|(?<=\./)")
_ENDS = re.compile(r"(?![\w-]|\.\w|/\.?[\w-]|/\*\.)")
_PIECES = re.compile(r"\w+|\W")


class NameIndex:
    def __init__(self, text: str) -> None:
        self._text = text
        self._places: dict[str, list[int]] = {}
        for found in _PIECES.finditer(text):
            self._places.setdefault(found[0].lower(), []).append(found.start())

    def places_of(self, name: str) -> Iterator[int]:
        """Where it stands whole, in any case, and not as a part of a longer path."""
        rarest: list[int] | None = None
        offset = 0
        for piece in _PIECES.finditer(name):
            if (places := self._places.get(piece[0].lower())) is None:
                return
            if rarest is None or len(places) < len(rarest):
                rarest, offset = places, piece.start()
        for start in (place - offset for place in rarest or () if place >= offset):
            end = start + len(name)
            is_whole = _STARTS.match(self._text, start) and _ENDS.match(self._text, end)
            if is_whole and self._text[start:end].lower() == name.lower():
                yield start
