"""The simple commands that a shell script would run, in order. Nothing is executed."""

from collections.abc import Sequence
from functools import lru_cache

from tree_sitter import Node

from recovery.calls import selection, wrappers
from recovery.calls.command import Command
from recovery.calls.operands import SUBSTITUTIONS, OperandReader
from recovery.calls.syntax import lift_here_documents, tree_of
from recovery.calls.words import BREAK, MARKS, UNKNOWN

_MAX_ROUNDS = 20
_NODE_COST = 100


@lru_cache(maxsize=256)
def parse(source: str, folder: str = "") -> "Script":
    return Script(source, folder)


class Script(OperandReader):
    """`is_complete` is false if it may run more than `commands` shows."""

    def __init__(self, source: str, folder: str) -> None:
        super().__init__(source, folder)
        self._needed: Command | None = None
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
            if node.type in ("subshell", *SUBSTITUTIONS):
                self._folder = folder
            if redirects:
                group = Command(["{"], self._folder, self._host)
                self._redirect(group, redirects)
                group.substituted += self.commands[first:]
                self.commands.append(group)
        self._depth -= 1

    def _chain(self, node: Node, redirects: Sequence[Node]) -> None:
        """The grammar nests `a && b && c` leftwards, and hangs the last one's redirects on all."""
        kind = node.type
        links: list[Node] = []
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
