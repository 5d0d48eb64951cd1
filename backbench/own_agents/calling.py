"""Calling a user's code, which may be async, and saying where it failed."""

import asyncio
import inspect
import site
import sysconfig
import threading
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from recovery.models.protocol import Tally, Usage
from reward_model.support.errors import InputError, one_line

_OURS = [Path(__file__).parents[2] / name for name in ("backbench", "recovery", "reward_model")]
_STANDARD = Path(sysconfig.get_path("stdlib"))
_INSTALLED = [Path(folder) for folder in (*site.getsitepackages(), site.getusersitepackages())]
_STARTING_LOOP = threading.Lock()


class AgentError(InputError):
    """Before a run, it is refused. In a trial, that trial is an error."""


class Caller:
    """Every call of the agent's code goes through one, and so do the tokens that it reports."""

    def __init__(self, spec: str, usage: Tally) -> None:
        self.spec = spec
        self._usage = usage
        self._stop: BaseException | None = None

    def add(self, other: Usage, /) -> None:
        try:
            self._usage.add(other)
        except BaseException as stop:
            self._stop = stop
            raise

    def __call__(self, function: Callable[..., Any], *arguments: object, **named: object) -> Any:
        try:
            result = function(*arguments, **named)
            return _awaited(result) if inspect.isawaitable(result) else result
        except BaseException as error:
            is_main = threading.current_thread() is threading.main_thread()
            if isinstance(error, KeyboardInterrupt) and is_main:
                raise
            place = _place_of(error) or self.spec
            raise AgentError(f"{place}: {type(error).__name__}: {one_line(error)}") from error
        finally:
            # The agent may have swallowed it, or wrapped it in a group.
            if self._stop is not None:
                raise self._stop


def _place_of(error: BaseException) -> str | None:
    """The last line of the user's own code, or else the first of an installed package's."""
    if isinstance(error, SyntaxError) and error.filename and Path(error.filename).is_file():
        return f"{error.filename}, line {error.lineno}"
    own, installed = [], []
    for frame in traceback.extract_tb(error.__traceback__):
        file, place = Path(frame.filename), f"{frame.filename}, line {frame.lineno}"
        if frame.filename.startswith("<") or any(map(file.is_relative_to, _OURS)):
            continue
        if any(map(file.is_relative_to, _INSTALLED)):
            installed.append(place)
        elif not file.is_relative_to(_STANDARD):
            own.append(place)
    return next(iter(own[-1:] + installed), None)


def _awaited(awaitable: Awaitable[object]) -> object:
    async def wait() -> object:
        return await awaitable

    with _STARTING_LOOP:
        loop = _event_loop()
    return asyncio.run_coroutine_threadsafe(wait(), loop).result()


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One for all trials, since an async client belongs to the loop that first used it."""
    loop = asyncio.new_event_loop()

    def run() -> None:
        while True:
            # These stop a loop. The call that raised one still gets it.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=run, daemon=True).start()
    return loop
