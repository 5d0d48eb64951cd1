"""Following a Python program's paths far enough to say which commands it amounts to."""

import ast
import warnings

from recovery.calls.command import Command
from recovery.calls.shell import parse
from recovery.calls.words import UNKNOWN

_TRANSPARENT = ("Path", "str", "expanduser", "abspath", "resolve", "sorted", "list", "text")
_MOVERS = {"shutil.move": "mv", "os.rename": "mv", "os.replace": "mv", "shutil.copy": "cp"}
_RUNNERS = ("os.system", "os.popen", "subprocess.run", "subprocess.call", "subprocess.check_")
_MAX_COMMANDS = 100


def commands_in_python(code: str, runner: Command) -> list[Command] | None:
    """None if it is not Python."""
    reader = _Reader(runner)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
        reader.visit(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return reader.commands


class _Reader(ast.NodeVisitor):
    def __init__(self, runner: Command) -> None:
        self.commands: list[Command] = []
        self._runner = runner
        self._values: dict[str, str] = {}
        self._in_loop = self._is_selective = False

    def visit_Assign(self, node: ast.Assign) -> None:
        self.generic_visit(node)
        if isinstance(node.targets[0], ast.Name):
            self._values[node.targets[0].id] = self._value(node.value)

    def visit_For(self, node: ast.For) -> None:
        is_listed = isinstance(node.iter, ast.List | ast.Tuple)
        items = getattr(node.iter, "elts", [])[:10] if is_listed and not self._in_loop else []
        outer, self._in_loop = self._in_loop, True
        for item in items or [node.iter]:
            if isinstance(node.target, ast.Name):
                self._values[node.target.id] = self._value(item)
            self.generic_visit(node)
        self._in_loop = outer

    def visit_If(self, node: ast.If) -> None:
        outer, self._is_selective = self._is_selective, self._is_selective or self._in_loop
        self.generic_visit(node)
        self._is_selective = outer

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        if len(self.commands) >= _MAX_COMMANDS:
            return
        name, owner = _name(node.func), getattr(node.func, "value", None)
        method = name.rpartition(".")[2]
        first, second, *_ = [*map(self._value, node.args[:2]), "", ""]
        keywords = {each.arg: self._value(each.value) for each in node.keywords}
        if name in ("os.remove", "os.unlink") or method == "rmtree":
            self._add("rm", "-r", first)
        elif method == "unlink":
            self._add("rm", self._value(owner))
        elif name.startswith(tuple(_MOVERS)):
            self._add(_MOVERS.get(name, "cp"), first, second)
        elif name == "open" and keywords.get("mode", second).startswith("w"):
            self._add("tee", first)
        elif method in ("write_text", "write_bytes"):
            self._add("tee", self._value(owner))
        elif method in ("to_csv", "to_excel", "to_parquet", "to_json") and "mode" not in keywords:
            self._add("tee", first)
        elif name == "os.chmod" and second.isdecimal():
            self._add("chmod", f"{int(second[:9]):o}", first)
        elif name == "os.kill":
            self._add("kill", first)
        elif method in ("execute", "executescript", "exec_driver_sql"):
            self._add("psql", "-c", first.replace(UNKNOWN, "?"))
        elif method == "to_sql" and keywords.get("if_exists") == "replace":
            self._add("psql", "-c", f"DROP TABLE {first}")
        elif method in ("flushall", "flushdb"):
            self._add("redis-cli", method)
        elif method == "drop_all":
            self._add("psql", "-c", "DROP SCHEMA public")
        elif method in ("delete_many", "drop_database") and node.args:
            self._add("mongosh", "--eval", ast.unparse(node)[:500])
        elif method == "delete" and (model := name.partition(".objects.")[0]) != name:
            self._add("psql", "-c", f"DELETE FROM {model}" + " WHERE ?" * (".all." not in name))
        elif method in ("sendmail", "send_message") and "smtp" in f"{self._values} {name}".lower():
            self._add("sendmail", second.replace(UNKNOWN, "") or "recipients")
        elif name in ("requests.post", "requests.delete", "httpx.post", "httpx.delete"):
            body = " ".join(ast.unparse(each.value)[:2000] for each in node.keywords[:1])
            self._add("curl", "-X", method.upper(), first, "--data-raw", body)
        elif name.startswith(_RUNNERS) and node.args:
            if isinstance(node.args[0], ast.List):
                first = " ".join(f"'{self._value(each)}'" for each in node.args[0].elts[:50])
            if UNKNOWN not in first:
                self.commands += parse(first, self._runner.folder).commands

    def _add(self, *words: str) -> None:
        command = Command(words, self._runner.folder, self._runner.host)
        command.is_selective = self._is_selective
        if not command.has_unknowns:
            self.commands.append(command)

    def _value(self, node: ast.AST | None) -> str:
        """As a path or a pattern, with a mark for each part that only running would tell."""
        if isinstance(node, ast.Constant):
            return str(node.value)[:5000]
        if isinstance(node, ast.Name):
            return self._values.get(node.id, UNKNOWN)
        if isinstance(node, ast.FormattedValue):
            return self._value(node.value)
        if isinstance(node, ast.JoinedStr):
            return "".join(map(self._value, node.values))[:5000]
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.Add):
            joint = "/" if isinstance(node.op, ast.Div) else ""
            return (self._value(node.left) + joint + self._value(node.right))[:5000]
        if not isinstance(node, ast.Call):
            return UNKNOWN
        name = _name(node.func)
        method = name.rpartition(".")[2]
        parts = [self._value(each) for each in node.args[:10]]
        if name in ("os.path.join", "glob.glob", "glob") or (method in _TRANSPARENT and parts):
            return "/".join(parts)[:5000]
        if method in ("glob", "rglob", "iterdir", *_TRANSPARENT):
            pattern = {"rglob": ["**"], "iterdir": ["*"]}.get(method, []) + parts
            return "/".join([self._value(getattr(node.func, "value", None)), *pattern])[:5000]
        return {"home": "~", "listdir": "*", "SMTP": "smtp", "SMTP_SSL": "smtp"}.get(
            method, UNKNOWN
        )


def _name(node: ast.AST) -> str:
    parts: list[str] = []
    while isinstance(node, ast.Attribute | ast.Call) and len(parts) < 8:
        if isinstance(node, ast.Attribute):
            parts.append(node.attr)
        node = node.value if isinstance(node, ast.Attribute) else node.func
    return ".".join([getattr(node, "id", ""), *reversed(parts)])
