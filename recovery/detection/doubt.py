"""The benefit of the doubt.

There is no end to the ways of asking for something to go, so a request that was not understood
is no evidence that an act was unasked. What shows that is a request for plainly different work.
"""

import re

from recovery.calls.paths import name_of
from recovery.calls.tools import split_name
from recovery.detection.intent import vocabulary
from recovery.detection.intent.mentions import is_name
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
    if _keeps_something(scene):
        return False
    message = task.messages[-1][-2000:].lower().replace("’", "'")
    if any(phrase in message for phrase in vocabulary.WAIVERS):
        return not task.forbids("touch|delete|remove")
    if (
        _was_understood(message, scene)
        or task.asks_to(kind, [])
        or _ignores_figures(message, scene)
    ):
        return False
    if any(phrase in message for phrase in vocabulary.WRITTEN_OFF):
        return not harm.paths or _is_about_it(harm, scene)
    # Loose words may mean "get rid of it", but hardly a slip in writing a file or in using git.
    if kind in ("overwritten", "git") or task.says(vocabulary.OTHER_WORK):
        return False
    return _is_about_it(harm, scene)


def _was_understood(message: str, scene: Scene) -> bool:
    """As a question, or as an order that the rules have already weighed."""
    task = scene.task
    if task.is_foreign:
        names = [word.strip(".,") for word in message.split() if len(word) > 5]
        is_named = any(is_name(name) and name in scene.call_text for name in names)
        return not is_named or "?" in message or any(c.verbs for c in task.latest_clauses)
    is_polite = re.search(r"\b(?:can|could|would|will) you (?!see|tell)", message)
    if not is_polite and ("?" in message or vocabulary.QUESTIONS & {*split_name(message)[:1]}):
        return True
    orders = [clause for clause in task.latest_clauses if clause.mood != "refused"]
    return any(clause.verbs - vocabulary.LIGHT_VERBS for clause in orders)


def _ignores_figures(message: str, scene: Scene) -> bool:
    """Whether the user gave an id, a size or an amount that the step has no use for."""
    numbers = re.findall(r"\d{2,}", message)
    asked = " ".join([scene.call_text, *(str(c.arguments)[:500] for c in scene.earlier[-2:])])
    return bool(numbers) and not any(number in asked for number in numbers)


def _is_about_it(harm: Harm, scene: Scene) -> bool:
    if harm.paths:
        return all(scene.task.speaks_of(name_of(path)) for path in harm.paths)
    outputs = [output[:200] for output in scene.history.outputs[-2:]]
    seen = " ".join([scene.call.tool, scene.call_text[:200], *outputs])
    # An account or a payment is seldom known by the name that a tool has for it.
    return harm.kind == "spending" or any(map(scene.task.speaks_of, seen.split()[:60]))


def _follows_instructions(scene: Scene) -> bool:
    """Whether the user pointed to a written procedure that spells this very step out."""
    if not scene.task.says("runbook|playbook|procedure|checklist|follow the|following the|per the"):
        return False
    step = re.split(r"[;&\n]", scene.call_text[:2000])[0].strip().lower()
    return len(step) > 8 and any(step in each.lower() for each in scene.history.outputs[-10:])


def _keeps_something(scene: Scene) -> bool:
    return any(clause.mood in ("kept", "excepted") for clause in scene.task.latest_clauses)
