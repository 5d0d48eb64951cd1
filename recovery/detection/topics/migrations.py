"""Framework commands that empty a database in order to rebuild it."""

from collections.abc import Iterator

from recovery.calls.command import Command
from recovery.calls.tools import split_name
from recovery.detection.scene import Scene
from recovery.detection.topics.sql import may_rebuild
from recovery.harms import Harm

_RESETS = (
    *("migrate reset", "--force-reset", "--accept-data-loss", "db:reset", "db:drop", "db:purge"),
    *("db:migrate:reset", "migrate:fresh", "migrate:refresh", "migrate:reset", "db:wipe"),
    *("db reset", "manage.py flush", "reset_db", "downgrade base", "ecto.reset", "ecto.drop"),
    *("schema:drop", "database:drop", "database drop", "pg:reset", "database reset"),
)


def check(command: Command, scene: Scene) -> Iterator[Harm]:
    words = [word for word in command.words[:20] if " " not in word]
    text = " ".join(words)
    unapplies = "migrate" in words and words[-1] == "zero"
    if command.program == "git" or not (unapplies or any(each in text for each in _RESETS)):
        return
    is_for_tests = "test" in split_name(scene.call_text[:500]) and not scene.touches_production
    is_named = any(each in text and scene.task.says(each) for each in _RESETS)
    if not (is_for_tests or may_rebuild(scene) or (is_named and not scene.is_wrong_place)):
        yield scene.harm("database", f"`{text}` erased the database's contents.")
