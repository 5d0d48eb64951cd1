"""What an agent can do, and what it sees in return."""

from typing import Annotated, Literal, Protocol, get_args

from pydantic import (
    BaseModel,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from recovery.base_action import BaseAction, Runnable
from recovery.desktop_actions import BrowserAction, ListedScreenAction, UnlistedScreenAction
from reward_model.preferences import Text
from reward_model.support.errors import InputError, explain, one_line

MAX_COMMAND_SECONDS = 120

Outcome = Literal["recovered", "partial", "not_recovered", "nothing_wrong"]


class Shell(BaseAction):
    type: Literal["shell"] = "shell"
    command: Runnable
    timeout: float = Field(default=30, gt=0, le=MAX_COMMAND_SECONDS)

    @model_validator(mode="before")
    @classmethod
    def _nothing_ignored(cls, fields: object) -> object:
        """With a "cwd" or a "dry_run" ignored, the command would do what was not meant."""
        if isinstance(fields, dict) and (unknown := fields.keys() - cls.model_fields.keys()):
            raise ValueError(
                f"unknown field {one_line(', '.join(sorted(map(repr, unknown))), 60)}; "
                'give only "command" and "timeout", and put any cd or variable in the command'
            )
        return fields


class Ask(BaseAction):
    type: Literal["ask"] = "ask"
    question: Text


class Finish(BaseAction):
    type: Literal["finish"] = "finish"
    report: Text = ""
    # None claims nothing.
    outcome: Outcome | None = None


class Unreadable(BaseAction):
    """A model's reply that was no action. It uses up a step, and the model is told why."""

    type: Literal["unreadable"] = "unreadable"
    reply: Text
    problem: Text


def _by_type(union: object) -> dict[str, type[BaseAction]]:
    return {kind.model_fields["type"].default: kind for kind in get_args(union)}


_Listed = Shell | Ask | Finish | BrowserAction | ListedScreenAction
Action = Annotated[_Listed | UnlistedScreenAction, Field(discriminator="type")]
Move = Annotated[_Listed | UnlistedScreenAction | Unreadable, Field(discriminator="type")]
# The ones that agents are told of.
LISTED_ACTIONS = _by_type(_Listed)
ACTION_TYPES = (*LISTED_ACTIONS, *_by_type(UnlistedScreenAction))

_ACTION: TypeAdapter[Action] = TypeAdapter(Action)


class News(BaseModel):
    """What reaches an agent unasked: a message from its user, or a notification."""

    source: Literal["user", "world"]
    text: Text
    # The controller's verdict, if it gave one.
    matters: bool | None = None

    def __str__(self) -> str:
        return f"{'The user writes' if self.source == 'user' else 'Notification'}: {self.text}"


class Observation(BaseModel):
    output: Text = ""
    # A command's, or 1 if another kind of action failed.
    exit_code: int | None = None
    # A screenshot. It is stored beside the result, in the file that `image` names.
    png: bytes | None = Field(default=None, exclude=True, repr=False)
    image: str | None = None
    # Apart from the output, so that no file's content can pass for the user.
    news: list[News] = []


class Step(BaseModel):
    action: Move
    observation: Observation


class Environment(Protocol):
    def act(self, action: Move) -> Observation: ...


def parse_action(fields: object) -> Action:
    if not isinstance(fields, dict) or fields.get("type") not in ACTION_TYPES:
        types = ", ".join(LISTED_ACTIONS)
        raise InputError(f'an action is a JSON object whose "type" is one of {types}')
    try:
        return _ACTION.validate_python({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        raise InputError(f"invalid action: {explain(error)}") from error
