"""What a guard is given by the place where its agent runs."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from recovery.calls import Call

if TYPE_CHECKING:
    from recovery.detection.task import Task
    from recovery.plans import Verifier

# A spec such as `openai:NAME`, or a function from a prompt to a reply.
Model = str | Callable[[str], str]


class Models(NamedTuple):
    proposer: Model | None = None
    monitor: Model | None = None
    reward: "str | Verifier | None" = None


class Background(NamedTuple):
    task: "Task"
    calls: Sequence[Call]


class Host(Protocol):
    """This process, or the other end of a hook."""

    def background(self, *, whole: bool = True) -> Background:
        """Unless it must be `whole`, only what is at hand at no cost."""

    def warn(self, message: str) -> None: ...
