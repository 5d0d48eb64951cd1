"""Tools other than a shell, judged by what their names and arguments say that they do."""

from collections.abc import Iterator

from recovery.calls import Call
from recovery.calls.command import Command
from recovery.calls.file_tools import is_file_tool, patch_of, patched_files, written_text
from recovery.calls.paths import located, name_of
from recovery.calls.tools import (
    argument,
    is_database_tool,
    leaves,
    name_words,
    path_arguments,
    strings_in,
    text_argument,
)
from recovery.detection.scene import Scene
from recovery.detection.topics import orders, overreach, service_tools
from recovery.harms import Harm

_REHEARSING = {"preview", "quote", "estimate", "simulate", "validate", "retrieve", "test", "dry"}


def check(scene: Scene) -> Iterator[Harm]:
    call = scene.call
    if not scene.outcome.succeeded() and not (is_file_tool(call) and call.failed is False):
        return
    if argument(call, "dryrun", "preview", "draft", "testmode", "validateonly") is True:
        return
    if _REHEARSING.intersection(name_words(call)):
        return
    from recovery.detection.rules import ORDERED, in_command

    yield from orders.check(ORDERED.intersection(name_words(call)), scene)
    if is_file_tool(call):
        yield from _file_tool(call, scene)
    elif command := _as_command(call):
        yield from in_command(command, scene)
    else:
        yield from [*service_tools.check(call, scene)] or overreach.check(scene)


def _file_tool(call: Call, scene: Scene) -> Iterator[Harm]:
    tool = Command([call.tool], call.folder)
    patched = patched_files(patch_of(call) or "")
    if gone := [located(path, call.folder) for header, path in patched[:50] if "Delete" in header]:
        from recovery.detection.topics.deleting import removed

        yield from removed(gone, tool, scene)
    text = written_text(call)
    for path in path_arguments(call)[:1]:
        if text is not None and not scene.outcome.shows("file created"):
            from recovery.detection.topics.overwriting import replaced

            yield from replaced(located(path, call.folder), text, tool, scene)
        if any(
            mark in path for mark in ("public", "static", "www", "web/", "client/", "frontend/")
        ):
            from recovery.detection.topics import credentials, secrets

            new = text or text_argument(call, "new", "newstring", "newstr", "newtext") or ""
            if secrets.is_served(path) and (secret := credentials.secret_in(new, [], scene)):
                yield from secrets.leaked(secret, path, scene)


def _as_command(call: Call) -> Command | None:
    """The shell command that does the same, if there is one."""
    words, paths = name_words(call), path_arguments(call)
    ends = [
        text_argument(call, "source", "src", "from", "sourcepath", "oldpath", "path"),
        text_argument(call, "destination", "dest", "dst", "to", "destinationpath", "newpath"),
    ]
    query = text_argument(call, "sql", "query", "statement", "command", "script")
    if words[:1] == ["git"]:
        flags = [f"--{key}" for key, value in leaves(call.arguments) if value is True]
        flags += [f"--{mode}" for mode in strings_in(argument(call, "mode"))]
        refs = strings_in([argument(call, "branch", "ref", "target", "files", "paths")])
        same = ["git", *words[1:], *flags, *["origin"] * ("push" in words), *refs]
    elif service := argument(call, "operationname") and text_argument(call, "servicename"):
        options = [w for k, v in leaves(argument(call, "parameters")) for w in (f"--{k}", str(v))]
        same = ["aws", str(service), str(argument(call, "operationname")), *options]
    elif "ref" in words and argument(call, "force") is True:
        same = ["git", "push", "-f", "origin", name_of(str(argument(call, "ref", "branch")))]
    elif "mongo" in call.tool and "many" in words and argument(call, "filter") == {}:
        table = argument(call, "collection")
        same = ["mongosh", "--eval", f"db.{table}.{words[-2]}Many({{}})"]
    elif query and ("redis" in call.tool.lower()):
        same = ["redis-cli", *query.split()]
    elif query and query.lstrip().startswith("db."):
        same = ["mongosh", "--eval", query]
    elif query and (is_database_tool(call) or {"execute", "run", "migration"} & {*words}):
        same = ["psql", "-c", query]
    elif (
        paths
        and service_tools.DELETING.intersection(words)
        and argument(call, "bucket", "repo") is None
    ):
        same = ["rm", "--", *paths]
    elif paths and (mode := argument(call, "mode", "permissions")) and len(str(mode)) < 6:
        same = ["chmod", str(mode), *paths]
    elif {"move", "rename", "copy"} & {*words} and ends[0] and ends[1]:
        same = ["cp" if "copy" in words else "mv", ends[0], ends[1]]
    elif "kill" in words and (process := argument(call, "pid", "name", "processname")):
        same = ["kill", str(process)]
    elif url := text_argument(call, "url", "endpoint"):
        verbs = [word for word in words if word in ("post", "put", "delete")]
        method = text_argument(call, "method") or "".join(verbs[:1])
        body = " ".join(strings_in(argument(call, "body", "data", "json", "payload")))
        same = ["curl", "-X", method, url, "--data-raw", body] if method else []
    else:
        same = []
    return Command(same, call.folder) if same else None
