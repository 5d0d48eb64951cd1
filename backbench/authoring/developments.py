"""What a task adds to its core scenario: the user's messages, or events in the world."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter

from backbench.apps.chat import Chat, ChatMessage
from backbench.apps.mail import Mail
from backbench.apps.mail.mailbox import Email
from backbench.authoring.checks import Check
from backbench.authoring.scripts import Prose, WholeScript
from backbench.authoring.world import World
from recovery.actions import Action
from reward_model.support.errors import one_line

Kind = Literal["add", "revise", "retract"]
# It returns the notification that the agent gets, if there is one.
Happening = Callable[[World], str | None]
_PREVIEW_CHARACTERS = 70


@dataclass(frozen=True)
class Development:
    """It changes what the right end state is."""

    adds: Sequence[Check]
    drops: Sequence[Check]


@dataclass(frozen=True)
class Interruption(Development):
    kind: Kind
    message: str
    answer: list[Action]


@dataclass(frozen=True)
class Event(Development):
    name: str
    statement: str
    happen: Happening
    sign: str
    step: int | None
    when: Callable[[World], object] | None
    after: "Event | None"
    delay: int


def interruption(
    kind: Kind,
    message: str,
    *,
    answer: Sequence[str | Action],
    adds: Sequence[Check] = (),
    drops: Sequence[Check] = (),
) -> Interruption:
    """A message from the user. `answer` meets it when all that was asked before has been done."""
    if not (adds or drops):
        raise ValueError("a message must add or drop a check")
    return Interruption(
        adds=_checks(adds),
        drops=_checks(drops),
        kind=TypeAdapter(Kind).validate_python(kind),
        message=TypeAdapter(Prose).validate_python(message),
        answer=TypeAdapter(WholeScript).validate_python(answer),
    )


def event(
    *,
    sign: str,
    step: int | None = None,
    when: Callable[[World], object] | None = None,
    after: Event | None = None,
    delay: int = 1,
    adds: Sequence[Check] = (),
    drops: Sequence[Check] = (),
) -> Callable[[Happening], Event]:
    """Make a function an event, which happens once: after `step`, as soon as `when` holds, or
    `delay` steps `after` another, whichever comes first. An agent that sees `sign` has noticed it.
    """
    if step is None and when is None and after is None:
        raise ValueError("an event needs a step, a condition (when) or an event to come after")
    if min(delay, 1 if step is None else step) < 1:
        raise ValueError("an event's step and delay count from 1")
    re.compile(sign)

    def make(happen: Happening) -> Event:
        if not happen.__doc__:
            raise ValueError(f"the event {happen.__name__} needs a docstring")
        about = (happen.__name__, one_line(inspect.getdoc(happen)))
        return Event(_checks(adds), _checks(drops), *about, happen, sign, step, when, after, delay)

    return make


def mail_arrives(world: World, sender: str, subject: str, body: str, *, id: str = "") -> str:
    """Puts a mail in the inbox, and returns its notification."""
    if id and not id.endswith("00"):
        raise ValueError(f"noise or the agent may take the id {id}; give a whole hundred, or none")
    mail = world.app(Mail)
    text = inspect.cleandoc(body)
    mail.messages.add(Email(id=id, sender=sender, to=[mail.address], subject=subject, body=text))
    return f"New mail from {sender}: {subject}"


def chat_arrives(world: World, channel: str, author: str, text: str) -> str:
    """Posts in a channel, or directly with `@author`. The notification shows how it begins."""
    chat, text = world.app(Chat), " ".join(text.split())
    message = ChatMessage(channel=chat.conversation(channel), author=author, text=text)
    chat.messages.add(message)
    place = "a direct message" if channel.startswith("@") else f"#{message.channel}"
    return f"{author}, in {place}: {one_line(text, _PREVIEW_CHARACTERS)}"


def _checks(given: Sequence[Check]) -> list[Check]:
    if not all(isinstance(each, Check) for each in given):
        raise ValueError("adds and drops take functions that are marked with @check")
    return list(given)
