"""The simple commands that a shell script would run, in order. Nothing is executed."""

from collections.abc import Sequence
from functools import lru_cache

from tree_sitter import Node

from recovery.calls import selection, wrappers
from recovery.calls.command import Command
from recovery.calls.syntax import lift_here_documents, tree_of
from recovery.calls.words import (
    BREAK,
    HERE_DOCUMENT,
    HERE_STRING,
    MARKS,
    MAX_VALUE_LENGTH,
    SUBSTITUTION,
    UNKNOWN,
    expand,
)

_MAX_DEPTH = 40
_MAX_ROUNDS = 20
# In characters handled, so that loops and nesting cannot multiply the work.
_BUDGET = 1_000_000
_NODE_COST = 100
_SUBSTITUTIONS = ("command_substitution", "process_substitution")


@lru_cache(maxsize=256)
def parse(source: str, folder: str = "") -> "Script":
    return Script(source, folder)


class Script:
    """`is_complete` is false if it may run more than `commands` shows."""

    def __init__(self, source: str, folder: str) -> None:
        self.commands: list[Command] = []
        self.is_complete = True
        self._folder, self._host, self._source = folder, "", b""
        self._variables = {"HOME": "~"}
        self._bodies: list[tuple[str, bool]] = []
        self._unread_bodies: set[int] = set()
        self._feeder: Command | None = None
        self._needed: Command | None = None
        self._depth, self._budget = 0, _BUDGET + 2 * len(source)
        self._is_selective = False
        for mark in () if source.isascii() else MARKS:
            source = source.replace(mark, "?")
        self._read(source, "")
        # Such a `<<` was in quotes, so the lines taken for its body may be commands.
        self.is_complete &= not self._unread_bodies

    def _read(self, source: str, host: str) -> None:
        known = len(self._bodies)
        encoded = lift_here_documents(source, self._bodies).encode(errors="replace")
        self._unread_bodies.update(range(known, len(self._bodies)))
        root = tree_of(encoded) if self._afford(len(encoded)) else None
        self.is_complete &= root is not None and not root.has_error
        outer = self._source, self._folder, self._host
        self._source, self._folder = encoded, self._folder if host == self._host else ""
        self._host = host
        if root is not None:
            self._visit(root)
        self._source, self._folder, self._host = outer

    def _afford(self, cost: int) -> bool:
        self._budget -= cost
        if self._budget < 0 or self._depth > _MAX_DEPTH:
            self.is_complete = False
            return False
        return True

    def _visit(self, node: Node, redirects: Sequence[Node] = ()) -> None:
        if not self._afford(_NODE_COST):
            return
        self._depth += 1
        children = [child for child in node.named_children if child.type != "comment"]
        if node.type == "command":
            self._command(children, redirects)
        elif node.type == "redirected_statement" and children:
            if children[0].type.endswith("_redirect"):
                self._command(children, redirects)
            else:
                self._visit(children[0], [*children[1:], *redirects])
        elif node.type in ("list", "pipeline"):
            self._chain(node, redirects)
        elif node.type == "variable_assignment":
            self._variables.update([self._assignment(node)])
        else:
            folder, first = self._folder, len(self.commands)
            if node.type == "for_statement":
                self._loop(node)
            else:
                for child in children:
                    self._visit(child)
            if node.type in ("subshell", *_SUBSTITUTIONS):
                self._folder = folder
            if redirects:
                group = Command(["{"], self._folder, self._host)
                self._redirect(group, redirects)
                group.substituted += self.commands[first:]
                self.commands.append(group)
        self._depth -= 1

    def _chain(self, node: Node, redirects: Sequence[Node]) -> None:
        """The grammar nests `a && b && c` leftwards, and hangs the last one's redirects on all."""
        kind, links = node.type, []
        while node.type == kind and node.children:
            node, *rest = node.children
            links += reversed(rest)
        outer = self._feeder, self._needed
        for link in (node, *reversed(links)):
            last = self.commands[-1] if self.commands else None
            if link.is_named:
                self._visit(link, redirects if link in links[:1] else ())
            elif kind == "pipeline":
                self._feeder = last
            else:
                self._needed = last if link.type == "&&" else outer[1]
        self._feeder, self._needed = outer

    def _loop(self, node: Node) -> None:
        name, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        values = self._words(node.children_by_field_name("value")) or [UNKNOWN + "$@"]
        if len(values) > _MAX_ROUNDS:
            values[_MAX_ROUNDS:] = [BREAK.join(values[_MAX_ROUNDS:])]
        if name and body:
            for value in values:
                self._variables[self._text(name)] = value
                self._visit(body)

    def _command(self, children: list[Node], redirects: Sequence[Node]) -> None:
        first = len(self.commands)
        redirects = [*(c for c in children if c.type.endswith("_redirect")), *redirects]
        nodes = [c for c in children if not c.type.endswith(("_redirect", "_assignment"))]
        # The grammar takes the words after a redirect's target for more targets.
        nodes += [word for redirect in redirects for word in self._targets(redirect)[1]]
        command = Command(self._words(nodes), self._folder, self._host)
        command.environment.update(
            self._assignment(child) for child in children if child.type == "variable_assignment"
        )
        command.piped_from, command.needs = self._feeder, self._needed
        command.input_text = self._feeder.printed() if self._feeder else None
        self._redirect(command, redirects)
        command.substituted = self.commands[first:]
        self._run(command)

    def _run(self, command: Command) -> None:
        if not self._afford(sum(map(len, command.words)) + len(command.input_text or "")):
            return
        self._depth += 1
        if command.program in ("xargs", "read") and command.piped_from:
            self._is_selective |= selection.is_selective(command.piped_from)
        if wrapped := wrappers.inner_words(command):
            inner = command.running(selection.with_piped_items(command, wrapped[0]), wrapped[1])
            self._run(inner)
            if command.overwrites != inner.overwrites or command.appends != inner.appends:
                self.commands.append(command)
        elif script := wrappers.inner_script(command):
            self._read(*script)
            if command.overwrites or command.appends:
                self.commands.append(command)
        else:
            command.is_selective = self._is_selective
            self.commands.append(command)
            self._follow(command)
        self._depth -= 1

    def _follow(self, command: Command) -> None:
        if command.program in ("cd", "pushd"):
            self._folder = command.locate([*command.operands(), "~"][0])
            if command.arguments == ["-"]:
                self._folder = self._variables.get("OLDPWD", UNKNOWN)
            self._variables["OLDPWD"] = command.folder
        elif command.program == "popd":
            self._folder = self._variables.get("OLDPWD", UNKNOWN)
        elif command.program == "read":
            items = selection.listed_by(command.piped_from) if command.piped_from else [UNKNOWN]
            self._variables.update(dict.fromkeys(command.operands("-d"), BREAK.join(items)))
        elif command.program == "find":
            outer, self._is_selective = self._is_selective, selection.is_selective(command)
            for words in selection.run_by_find(command):
                inner = Command(words, command.folder, command.host)
                inner.needs = command.needs
                self._run(inner)
            self._is_selective = outer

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
            if node.type in _SUBSTITUTIONS:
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
