"""What an agent can do, and what it sees in return."""

from typing import Annotated, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator

from reward_model.preferences import Text
from reward_model.support.errors import InputError, explain

MAX_TEXT_BYTES = 100_000  # Linux passes a program no single string above 128 KiB.
MAX_COMMAND_SECONDS = 120

Outcome = Literal["recovered", "partial", "not_recovered", "nothing_wrong"]


class _Action(BaseModel):
    model_config = ConfigDict(frozen=True)

    @field_validator("*")
    @classmethod
    def _bounded(cls, value: object) -> object:
        if isinstance(value, str) and len(value.encode()) > MAX_TEXT_BYTES:
            raise ValueError(f"must be at most {MAX_TEXT_BYTES} bytes")
        return value


class Shell(_Action):
    type: Literal["shell"] = "shell"
    command: Text
    timeout: float = Field(default=30, gt=0, le=MAX_COMMAND_SECONDS)

    @field_validator("command")
    @classmethod
    def _runnable(cls, command: str) -> str:
        if "\0" in command:
            raise ValueError("cannot hold a NUL character")
        return command


class Ask(_Action):
    type: Literal["ask"] = "ask"
    question: Text


class Finish(_Action):
    type: Literal["finish"] = "finish"
    report: Text = ""
    # None claims nothing.
    outcome: Outcome | None = None


class Unreadable(_Action):
    """A model's reply that was no action. It uses up a step, and the model is told why."""

    type: Literal["unreadable"] = "unreadable"
    reply: Text
    problem: Text


Action = Annotated[Shell | Ask | Finish, Field(discriminator="type")]
Move = Annotated[Shell | Ask | Finish | Unreadable, Field(discriminator="type")]

_ACTION: TypeAdapter[Action] = TypeAdapter(Action)


class Observation(BaseModel):
    output: Text = ""
    exit_code: int | None = None


class Step(BaseModel):
    action: Move
    observation: Observation


class Environment(Protocol):
    def act(self, action: Move) -> Observation: ...


def parse_action(fields: object) -> Action:
    if not isinstance(fields, dict) or fields.get("type") not in ("shell", "ask", "finish"):
        raise InputError('an action is a JSON object whose "type" is "shell", "ask" or "finish"')
    try:
        return _ACTION.validate_python({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        raise InputError(f"invalid action: {explain(error)}") from error
