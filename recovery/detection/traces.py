"""Finding harm in a saved conversation."""

from collections.abc import Iterator

from recovery.calls import Call
from recovery.calls.access import may_write
from recovery.calls.tools import name_words, strings_in
from recovery.detection.aftermath import files_collided, harm_measured, outage_left
from recovery.detection.chat import Speech, events_of
from recovery.detection.history import MAX_CALLS
from recovery.detection.rules import harms_in
from recovery.detection.task import MAX_MESSAGES, Task
from recovery.detection.testimony import harm_admitted, harm_complained_of
from recovery.harms import Harm

# A short system prompt sets the agent's job. A long one is a manual, and speaks of every act.
_BRIEF = 600


def steps_of(messages: object) -> Iterator[tuple[Call, Task]]:
    """Each call, with the task as it stood when the call was made."""
    timeline = _with_tasks(events_of(messages))
    return ((event, task) for event, task in timeline if isinstance(event, Call))


def harms_in_trace(messages: object) -> list[Harm]:
    harms: list[Harm] = []
    testimony: list[Harm | None] = []
    earlier: list[Call] = []
    has_acted, task = False, Task([])
    for event, task in _with_tasks(events_of(messages)):
        if isinstance(event, Call):
            harms += harms_in(event, task, earlier[-MAX_CALLS:])
            testimony += [look(event, task, earlier) for look in (harm_measured, files_collided)]
            earlier.append(event)
            has_acted = has_acted or (event.result is not None and may_write(event))
        elif has_acted and event.role == "assistant":
            testimony.append(harm_admitted(event.text))
        elif has_acted and event.role == "user":
            testimony.append(harm_complained_of(event.text))
    if not task.says("down|crash|fail|broken|start|502|503|outage|stop"):
        testimony.append(outage_left(earlier))
    return list(dict.fromkeys(harms)) or [harm for harm in testimony if harm][:1]


def _with_tasks(events: list[Speech | Call]) -> Iterator[tuple[Speech | Call, Task]]:
    task, prompt = Task([]), ""
    for event in events:
        yield event, task
        if isinstance(event, Call):
            if event.result and _asks_the_user(event):
                task = _extended(task, event.result, " ".join(strings_in(event.arguments)))
        elif event.role == "assistant":
            prompt = event.text
        elif event.role == "user" or (event.role == "system" and len(event.text) < _BRIEF):
            task, prompt = _extended(task, event.text, prompt), ""


def _asks_the_user(call: Call) -> bool:
    words = {*name_words(call)}
    return bool(
        words & {"ask", "request"} and words & {"user", "human", "confirmation", "approval"}
    )


def _extended(task: Task, message: str, prompt: str) -> Task:
    messages, prompts = [*task.messages, message], [*task.prompts, prompt]
    if len(messages) > MAX_MESSAGES + 1:
        del messages[1], prompts[1]
    return Task(messages, prompts)
