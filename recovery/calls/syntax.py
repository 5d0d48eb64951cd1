"""Running tree-sitter on a shell script: quick to load, and bounded on any input."""

import os
import time
from functools import cache
from importlib.machinery import ExtensionFileLoader, PathFinder

from tree_sitter import Language, Node, Parser

from recovery.calls.words import HERE_DOCUMENT, HERE_STRING

MAX_SCRIPT_BYTES = 200_000
# Error recovery is quadratic in these and cannot be interrupted, and the grammar's scanner keeps
# open here-documents in a buffer of fixed size.
_MAX_OCCURRENCES = {b"|": 1000, b"<<": 40}
_MAX_SECONDS = 0.3
_CHUNK_BYTES = 256


def tree_of(source: bytes) -> Node | None:
    """None if parsing would cost too much."""
    if len(source) > MAX_SCRIPT_BYTES:
        return None
    if any(source.count(mark) > limit for mark, limit in _MAX_OCCURRENCES.items()):
        return None
    deadline = time.thread_time() + _MAX_SECONDS

    def read(offset: int, _: object) -> bytes:
        return source[offset : offset + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    tree = Parser(_language()).parse(read)
    return tree.root_node if time.thread_time() < deadline else None


@cache
def _language() -> Language:
    # The package's `__init__` imports `importlib.resources`, which alone takes 20 ms.
    package = PathFinder.find_spec("tree_sitter_bash")
    folders = package.submodule_search_locations if package else None
    spec = PathFinder.find_spec("tree_sitter_bash._binding", folders) if folders else None
    if spec and isinstance(spec.loader, ExtensionFileLoader) and os.name == "posix":
        try:
            binding = spec.loader.create_module(spec)
            spec.loader.exec_module(binding)
            return Language(binding.language())
        except (ImportError, AttributeError):
            pass
    import tree_sitter_bash

    return Language(tree_sitter_bash.language())


def lift_here_documents(script: str, bodies: list[tuple[str, bool]]) -> str:
    """Turns each into a plain `<` from a numbered mark, and adds (text, expands) to `bodies`.

    The grammar misreads what follows one on its line, as in `cat <<EOF > file | next`.
    """
    if "<<" not in script:
        return script
    lines = script.replace(" <<< ", f" <{HERE_STRING}").split("\n")
    last_line_with = {line.strip(): number for number, line in enumerate(lines)}
    kept, number = [], 0
    while number < len(lines):
        head, *openings = lines[number].split("<<")
        number += 1
        pieces = [head]
        for opening in openings:
            delimiter, rest = _split_delimiter(opening)
            name = delimiter.strip("'\"\\")
            if not name or last_line_with.get(name, -1) < number:
                pieces.append("<<" + opening)
                continue
            start = number
            while lines[number].strip() != name:
                number += 1
            pieces.append(f"<{HERE_DOCUMENT}{len(bodies)}{HERE_DOCUMENT}{rest}")
            bodies.append(("".join(line + "\n" for line in lines[start:number]), name == delimiter))
            number += 1
        kept.append("".join(pieces))
    return "\n".join(kept)


def _split_delimiter(opening: str) -> tuple[str, str]:
    text = opening.removeprefix("-").lstrip()
    end = next((at for at, char in enumerate(text) if char in " \t\r;|&<>()"), len(text))
    return text[:end], text[end:]
