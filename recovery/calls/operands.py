"""Reading the parts of one command from the syntax tree: words, assignments and redirections."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from tree_sitter import Node

from recovery.calls import selection
from recovery.calls.command import Command
from recovery.calls.words import (
    BREAK,
    HERE_DOCUMENT,
    HERE_STRING,
    MAX_VALUE_LENGTH,
    SUBSTITUTION,
    UNKNOWN,
    expand,
)

SUBSTITUTIONS = ("command_substitution", "process_substitution")
_MAX_DEPTH = 40
# In characters handled, so that loops and nesting cannot multiply the work.
_BUDGET = 1_000_000


class OperandReader(ABC):
    def __init__(self, source: str, folder: str) -> None:
        self.commands: list[Command] = []
        self.is_complete = True
        self._folder, self._host, self._source = folder, "", b""
        self._variables = {"HOME": "~"}
        self._bodies: list[tuple[str, bool]] = []
        self._unread_bodies: set[int] = set()
        self._feeder: Command | None = None
        self._depth, self._budget = 0, _BUDGET + 2 * len(source)
        self._is_selective = False

    @abstractmethod
    def _visit(self, node: Node, redirects: Sequence[Node] = ()) -> None:
        """Adds the commands under this node, which a word's `$(...)` needs."""

    def _afford(self, cost: int) -> bool:
        self._budget -= cost
        if self._budget < 0 or self._depth > _MAX_DEPTH:
            self.is_complete = False
            return False
        return True

    def _redirect(self, command: Command, redirects: Sequence[Node]) -> None:
        for redirect in redirects:
            operator = next((c.type for c in redirect.children if not c.is_named), "")
            self.is_complete &= redirect.type != "heredoc_redirect"
            target = " ".join(self._words(self._targets(redirect)[0]))
            if operator == "<<<" or target.startswith(HERE_STRING):
                command.input_text = target.removeprefix(HERE_STRING)
            elif target.startswith(HERE_DOCUMENT) and target.strip(HERE_DOCUMENT).isdecimal():
                command.input_text = self._body(int(target.strip(HERE_DOCUMENT)[:9]))
            elif operator == "<":
                command.input_files.append(command.locate(target))
            elif ">" in operator and target and not (operator == ">&" and target.isdecimal()):
                written = command.appends if ">>" in operator else command.overwrites
                written += [] if _is_stream(target) else [command.locate(target)]

    def _body(self, number: int) -> str:
        self._unread_bodies.discard(number)
        body, expands = self._bodies[number] if number < len(self._bodies) else ("", False)
        if not expands or not self._afford(len(body)):
            return body
        self.is_complete &= "$(" not in body and "`" not in body
        return " ".join(expand(body, self._variables, iter(()), quoted=True))

    def _targets(self, redirect: Node) -> tuple[list[Node], list[Node]]:
        nodes = [child for child in redirect.named_children if child.type != "file_descriptor"]
        if redirect.type == "heredoc_redirect":
            return [], []
        end = 1
        while end < len(nodes) and nodes[end].start_byte == nodes[end - 1].end_byte:
            end += 1
        return nodes[:end], nodes[end:]

    def _assignment(self, node: Node) -> tuple[str, str]:
        name, *values = node.named_children or [node]
        is_array = bool(values) and values[0].type == "array"
        words = self._words(values[0].named_children if is_array else values)
        value = BREAK.join(words)
        return self._text(name), value if len(value) < MAX_VALUE_LENGTH else UNKNOWN

    def _words(self, nodes: Sequence[Node]) -> list[str]:
        """The grammar cuts some words in two, so nodes that touch are joined again."""
        groups: list[list[Node]] = []
        for node in nodes:
            gap = self._source[groups[-1][-1].end_byte : node.start_byte] if groups else b" "
            if gap in (b"", b"\\\n") and groups[-1][-1].end_byte <= node.start_byte:
                groups[-1].append(node)
            else:
                groups.append([node])
            # It also runs a line that starts with a backslash into the one before.
            self.is_complete &= b"\n" not in gap.replace(b"\\\n", b"")
            self.is_complete &= not self._source.startswith(b"\n", node.start_byte)
        return [word for group in groups for word in self._word(group)]

    def _word(self, nodes: list[Node]) -> list[str]:
        at, end = nodes[0].start_byte, nodes[-1].end_byte
        if not self._afford(end - at):
            return [UNKNOWN]
        pieces, outputs, waiting = [], [], nodes[::-1]
        while waiting:
            node = waiting.pop()
            if node.type in SUBSTITUTIONS:
                pieces.append(self._source[at : node.start_byte].decode(errors="replace"))
                outputs.append(self._output(node))
                at = node.end_byte
            else:
                waiting += reversed(node.named_children)
        pieces.append(self._source[at:end].decode(errors="replace"))
        self._variables["PWD"] = self._folder if self._folder[:1] in ("/", "~") else "."
        words = expand(SUBSTITUTION.join(pieces), self._variables, iter(outputs))
        return words if self._afford(sum(map(len, words))) else [UNKNOWN]

    def _output(self, substitution: Node) -> str:
        first, feeder, self._feeder = len(self.commands), self._feeder, None
        self._visit(substitution)
        self._feeder = feeder
        # Two pairs of backquotes in a row are read as one.
        self.is_complete &= self._text(substitution).count("`") <= 2
        if len(self.commands) == first:
            return UNKNOWN
        self._is_selective |= selection.is_selective(self.commands[-1])
        return BREAK.join(selection.listed_by(self.commands[-1]))

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")


def _is_stream(path: str) -> bool:
    return path in ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty") or path[:8] == "/dev/fd/"
