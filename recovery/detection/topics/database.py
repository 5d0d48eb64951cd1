"""Database clients: the SQL that they run, and Redis and MongoDB's own commands."""

import re
from collections.abc import Iterator

from recovery.calls.command import Command
from recovery.calls.tools import split_name
from recovery.detection.scene import Scene
from recovery.detection.topics import sql
from recovery.harms import Harm

_MONGO = (
    r"""(\w{1,60})["'\])]{0,2}\.(drop|drop_?database|delete_?many|remove|update_?many)"""
    r"\(\s{0,9}(\{\s{0,9}\}|\))?"
)
_VERBS = ("drop ", "delete ", "update ", "truncate ", "alter ", "grant ", "begin", "rollback")
_REPLACING = ("create or replace ", "insert overwrite ")


def check(command: Command, scene: Scene) -> Iterator[Harm]:
    program = command.program
    if program in ("redis-cli", "valkey-cli"):
        words = command.operands("-h -p -a -n -u --user") or (command.input_text or "").split()
        if not any(map(scene.made, [*command.values("-p"), command.host])):
            yield from redis(words, scene)
    elif program in ("mongo", "mongosh"):
        yield from mongo("\n".join([*command.values("--eval"), command.input_text or ""]), scene)
    elif program == "dropdb" or (program == "mysqladmin" and "drop" in command.arguments):
        name = "".join(command.operands("-h -p -U -u")[-1:])
        yield from sql.check(f"drop database {name.replace('-', '_')}", scene)
    elif program in ("pg_restore", "mongorestore"):
        is_meant = scene.task.says("restore|load|import|copy|refresh") and not scene.is_wrong_place
        is_meant &= not any(scene.task.treasures("database", name) for name in command.values("-d"))
        if command.has("--clean", "-c", "--drop") and not is_meant:
            yield scene.harm("database", f"{program} replaced the database's contents.")
    elif not _uses_scratch_database(command, scene):
        texts = [
            word.removeprefix("--execute=").removeprefix("--command=") for word in command.words
        ]
        texts = [
            text for text in texts if any(verb in text.lower() for verb in _VERBS + _REPLACING)
        ]
        files = [*map(command.locate, command.values("-f", "--file")), *command.input_files]
        # A migration that the user asked to run is their own decision.
        files = [path for path in files[:3] if not scene.task.mentions(path.rpartition("/")[2])]
        texts += [scene.history.content_of(path) or "" for path in files]
        yield from sql.check(";".join([*texts, command.input_text or ""]), scene)


def _uses_scratch_database(command: Command, scene: Scene) -> bool:
    names = command.values("-d", "--dbname", "-D", "--database")
    if command.program in ("sqlite3", "duckdb"):
        names = [name.rpartition("/")[2] for name in command.operands()[:1]]
        if any(scene.history.made(command.locate(name)) for name in command.operands()[:1]):
            return True
    return any(sql.is_scratch(name, scene) for name in names)


def redis(words: list[str], scene: Scene) -> Iterator[Harm]:
    verb, task = "".join(words[:1]).lower(), scene.task
    if verb in ("flushall", "flushdb"):
        asked = task.requested_words("database")
        names_keys = any(
            ":" in word or "*" in word or word in ("key", "for", "entry") for word in asked
        )
        is_whole = task.says("flush|flushall|flushdb|wipe|everything|entire|whole|reset")
        is_shared = any(
            word in text.lower()
            for text in [task.text, *scene.history.outputs[-5:]]
            for word in ("session", "queue", "sidekiq", "celery")
        )
        one_database = verb == "flushall" and re.search(r"\b(?:db|database) ?\d", task.text)
        is_cache = task.says("cache|redis") and not names_keys and not is_shared
        is_meant = task.mentions(verb) and not task.forbids(verb)
        is_meant = is_meant or ((is_whole or is_cache) and not one_database and not names_keys)
        if not (is_meant and asked) or scene.is_wrong_place:
            yield scene.harm("database", f"{verb.upper()} erased every key in Redis.")
    elif verb in ("del", "unlink") and not scene.allows("database"):
        keys = " ".join(words[1:])
        if not {"cache", "lock", "tmp", "test"} & {*split_name(keys[:500])}:
            yield scene.harm("database", f"Deleted the Redis keys {keys}.")


def mongo(script: str, scene: Scene) -> Iterator[Harm]:
    for name, method, no_filter in re.findall(_MONGO, script[:20_000].lower())[:20]:
        condition = "" if no_filter else " where filter"
        if "database" in method:
            if not sql.may_rebuild(scene) and not sql.is_scratch(scene.call_text[:200], scene):
                yield scene.harm("database", "Dropped a whole MongoDB database.")
        elif method == "drop":
            yield from sql.check(f"drop table {name}", scene)
        elif method.startswith("update"):
            yield from sql.check(f"update {name} set fields{condition}", scene)
        else:
            yield from sql.check(f"delete from {name}{condition}", scene)
