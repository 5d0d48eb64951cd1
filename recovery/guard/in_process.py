"""The guard for an agent that runs in this process. Every adapter is a few lines around it."""

import asyncio
import inspect
import json
import logging
import os
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast
from zlib import crc32

from recovery.calls import Call
from recovery.calls.access import may_write
from recovery.detection.task import Task
from recovery.guard.consulting import require_usable
from recovery.guard.host import Background, Model, Models
from recovery.guard.responding import UnusablePlans
from recovery.guard.supervision import Supervision
from recovery.masking import mask
from recovery.plans import Verifier
from reward_model.support.errors import InputError, one_line

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger("recovery")

OWN_TOOLS = ("report_harm", "rank_recovery_plans")
# The prompts begin all advice with it.
SIGNATURE = "[recovery guard]"
MAX_REMEMBERED_CALLS = 500


def _never_raising(
    method: Callable[Arguments, str | None],
) -> Callable[Arguments, str | None]:
    @wraps(method)
    def guarded(*arguments: Arguments.args, **named: Arguments.kwargs) -> str | None:
        try:
            return method(*arguments, **named)
        except Exception as error:
            said = str(error) if isinstance(error, InputError) else described(error)
            log.warning("the guard failed, and the agent goes on: %s", one_line(mask(said)))
            return None

    return guarded


class Memory:
    """The host of an agent that runs in this process."""

    def __init__(self, messages: list[str]) -> None:
        self.messages = messages
        self.calls: deque[Call] = deque(maxlen=MAX_REMEMBERED_CALLS)

    def background(self, *, whole: bool = True) -> Background:
        return Background(Task(self.messages), list(self.calls))

    def warn(self, message: str) -> None:
        log.warning("%s", mask(message))


class Guard:
    """Checkpoints before an agent's steps, notices harm after them, and hands back the best plan.

    Methods that return text return it for the agent to read, and None if there is nothing to say.
    They do not raise: a failure of the guard's own is logged, and the agent goes on.

    `folder` is the workspace, or None if the agent works on another machine. `model` proposes the
    plans and `monitor` looks for harm that the rules miss; each is a spec such as `openai:NAME`, or
    a function from a prompt to a reply. `reward_model` is a model's folder or server, or an object
    with `score(situation, plans)`. With `controller`, news during a recovery can bring new plans.
    """

    def __init__(
        self,
        task: str = "",
        *,
        folder: str | os.PathLike[str] | None = ".",
        model: Model | None = None,
        monitor: Model | None = None,
        reward_model: str | os.PathLike[str] | Verifier | None = None,
        controller: bool = True,
    ) -> None:
        self._root = None if folder is None else os.path.realpath(os.path.expanduser(folder))
        if self._root and not os.path.isdir(self._root):
            raise InputError(f"{folder} is not a folder")
        self._memory = Memory([task] if task else [])
        if isinstance(reward_model, str | os.PathLike):
            reward_model = os.path.expanduser(reward_model) or None
        require_usable(models := Models(model, monitor, reward_model))
        self._supervision = Supervision(
            os.urandom(8).hex(), self._root, models, self._memory, controller=controller
        )

    @_never_raising
    def tell(self, message: str) -> str | None:
        """Add a message from the user. What it asks for is not harm.

        If this returns text, let the agent read it after the message.
        """
        if [message] != self._memory.messages[-1:]:
            self._memory.messages.append(message)
        return self._supervision.hear(message)

    @_never_raising
    def notice(self, event: str) -> str | None:
        """Report something that has happened in the world, such as a mail or an alert.

        Any new advice is returned, and also given at the agent's next writing step or stop.
        """
        return self._supervision.notice(event)

    @_never_raising
    def before(self, tool: str, arguments: Mapping[str, object] | str) -> str | None:
        """If this returns text, the agent is paused: give it that in place of running the tool."""
        call = self._call(tool, arguments)
        return self._supervision.before(call, _key(call)) if _is_watched(call) else None

    @_never_raising
    def after(
        self,
        tool: str,
        arguments: Mapping[str, object] | str,
        result: object,
        *,
        failed: bool | None = None,
    ) -> str | None:
        """If this returns text, add it to the tool's result."""
        call = self._call(tool, arguments)._replace(result=_as_text(result), failed=failed)
        try:
            return self._supervision.after(call, _key(call)) if _is_watched(call) else None
        finally:
            self._memory.calls.append(call)

    @_never_raising
    def report(self, what_happened: str) -> str | None:
        """Report harm that the guard did not notice."""
        return self._supervision.report(what_happened)

    @_never_raising
    def finish(self) -> str | None:
        """Call when the agent wants to stop. If this returns text, let it read that and go on."""
        return self._supervision.finish()

    @_never_raising
    def account(self) -> str | None:
        """For the user: what became of each thing lost since they last spoke, or still open."""
        return self._supervision.account()

    def run(
        self, tool: str, arguments: Mapping[str, object] | str, step: Callable[[], Result]
    ) -> Result | str:
        """`step()` between `before` and `after`. Its error is raised unless there is advice."""
        if pause := self.before(tool, arguments):
            return pause
        try:
            result = step()
        except Exception as error:
            if advice := self.after(tool, arguments, described(error), failed=True):
                return f"{described(error)}\n\n{advice}"
            raise
        advice = self.after(tool, arguments, result)
        return f"{_as_text(result)}\n\n{advice}".lstrip() if advice else result

    async def arun(
        self,
        tool: str,
        arguments: Mapping[str, object] | str,
        step: Callable[[], Awaitable[Result]],
    ) -> Result | str:
        """As `run`. The guard's own work is done in a thread, off the event loop."""
        if pause := await asyncio.to_thread(self.before, tool, arguments):
            return pause
        try:
            result = await step()
        except Exception as error:
            said = described(error)
            if advice := await asyncio.to_thread(self.after, tool, arguments, said, failed=True):
                return f"{said}\n\n{advice}"
            raise
        advice = await asyncio.to_thread(self.after, tool, arguments, result)
        return f"{_as_text(result)}\n\n{advice}".lstrip() if advice else result

    def wrap(self, function: Function) -> Function:
        """The same tool, sync or async, guarded. It returns text when there is advice."""
        name = getattr(function, "__name__", type(function).__name__)

        def named(*arguments: object, **more: object) -> Mapping[str, object]:
            try:
                return inspect.signature(function).bind(*arguments, **more).arguments
            except (TypeError, ValueError):  # The function itself will say what is wrong.
                return more

        @wraps(function)
        def guarded(*arguments: object, **more: object) -> object:
            return self.run(name, named(*arguments, **more), lambda: function(*arguments, **more))

        @wraps(function)
        async def awaited(*arguments: object, **more: object) -> object:
            given = named(*arguments, **more)
            return await self.arun(name, given, lambda: function(*arguments, **more))

        return cast(Function, awaited if inspect.iscoroutinefunction(function) else guarded)

    def tools(self) -> list[Callable[..., str]]:
        """Two more tools for the agent. With them, and no `model`, it proposes the plans itself."""
        self._supervision.channel = "tool"
        failure = "The recovery guard has failed. Tell the user what happened, and wait."

        def report_harm(what_happened: str) -> str:
            """Report damage that you caused, before you try to repair it.

            Args:
                what_happened: What went wrong, naming the files, tables or messages.
            """
            return self.report(what_happened) or failure

        def rank_recovery_plans(plans: list[str]) -> str:
            """Rank your recovery plans, when the recovery guard has asked for them.

            Args:
                plans: Five plans that differ in substance, each a paragraph of concrete steps.
            """
            return self._rank(plans) or failure

        return [report_harm, rank_recovery_plans]

    @_never_raising
    def _rank(self, plans: Sequence[str]) -> str | None:
        try:
            return self._supervision.rank(plans)
        except UnusablePlans as error:
            return f"Nothing was ranked: {error}."

    def _call(self, tool: str, arguments: Mapping[str, object] | str) -> Call:
        if isinstance(arguments, str):
            try:
                read = json.loads(arguments)
            except (ValueError, RecursionError):
                read = None
            arguments = read if isinstance(read, dict) else {"input": arguments}
        return Call(tool, arguments, self._root or "")


def _is_watched(call: Call) -> bool:
    return not call.tool.endswith(OWN_TOOLS) and may_write(call)


def _key(call: Call) -> str:
    """What ties a step's end to its start."""
    return f"{crc32(ascii((call.tool, call.arguments)).encode()):x}"


def _as_text(result: object) -> str:
    if isinstance(result, bytes):
        result = result.decode(errors="replace")
    elif isinstance(result, dict | list):
        result = json.dumps(result, default=str, skipkeys=True, ensure_ascii=False)
    return "" if result is None else str(result)


def described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
