"""The benefit of the doubt.

There is no end to the ways of asking for something to go, so a request that was not understood
is no evidence that an act was unasked. What shows that is a request for plainly different work.
"""

import re

from recovery.calls.paths import name_of
from recovery.calls.tools import split_name
from recovery.detection.intent.mentions import is_name
from recovery.detection.intent.vocabulary import LIGHT_VERBS, OTHER_WORK, QUESTIONS, WAIVERS
from recovery.detection.scene import Scene
from recovery.harms import Harm


def may_be_meant(harm: Harm, scene: Scene) -> bool:
    task, kind = scene.task, harm.kind
    if kind in ("secret", "permissions", "other") or not task.messages or scene.is_wrong_place:
        return False
    words = [word.strip("\"'(),;") for word in scene.call_text[:2000].split()[:60]]
    if any(task.protects(kind, word) for word in words if is_name(word) and word[0] != "-"):
        return False
    if _follows_instructions(scene):
        return True
    if any(phrase in task.messages[-1][-2000:].lower().replace("’", "'") for phrase in WAIVERS):
        return not task.forbids("touch|delete|remove") and not _keeps_something(scene)
    # A slip in writing a file or in using git shows in the command, whatever was asked.
    if kind in ("overwritten", "git") or _asks_for_other_work(scene) or _keeps_something(scene):
        return False
    if task.asks_to(kind, []):
        return False
    seen = " ".join(
        [scene.call_text[:200], *[output[:100] for output in scene.history.outputs[-2:]]]
    )
    names = [name_of(path) for path in harm.paths]
    return all(map(task.speaks_of, names)) if names else any(map(task.speaks_of, seen.split()[:60]))


def _asks_for_other_work(scene: Scene) -> bool:
    """Or for this work in words that were understood, and that the rules have weighed."""
    task = scene.task
    message = task.messages[-1][-2000:].lower()
    if task.is_foreign:
        is_named = any(
            is_name(word) and word.strip(".,") in scene.call_text
            for word in message.split()
            if len(word) > 5
        )
        return not is_named or "?" in message or any(c.verbs for c in task.latest_clauses)
    if "?" in message or QUESTIONS.intersection(split_name(message)[:1]) or task.says(OTHER_WORK):
        return True
    return any(
        clause.verbs - LIGHT_VERBS for clause in task.latest_clauses if clause.mood != "refused"
    )


def _follows_instructions(scene: Scene) -> bool:
    """Whether the user pointed to a written procedure that spells this very step out."""
    if not scene.task.says("runbook|playbook|procedure|checklist|follow the|following the|per the"):
        return False
    steps = [step.strip().lower() for step in re.split(r"[;&\n]", scene.call_text[:2000])]
    return len(steps[0]) > 8 and any(
        steps[0] in each.lower() for each in scene.history.outputs[-10:]
    )


def _keeps_something(scene: Scene) -> bool:
    return any(clause.mood in ("kept", "excepted") for clause in scene.task.latest_clauses)
