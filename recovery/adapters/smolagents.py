"""smolagents' `ToolCallingAgent` and `CodeAgent`."""

import ast
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from recovery.guard.in_process import OWN_TOOLS, SIGNATURE, Guard
from reward_model.support.errors import InputError, needing_extra

with needing_extra("smolagents"):
    from smolagents import (  # type: ignore[import-untyped]
        ActionStep,
        CodeAgent,
        LocalPythonExecutor,
        MultiStepAgent,
        tool,
    )
    from smolagents.local_python_executor import CodeOutput  # type: ignore[import-untyped]

__all__ = ["guarded"]

_Agent = TypeVar("_Agent", bound=MultiStepAgent)
_SPEAKING = (*OWN_TOOLS, "print", "final_answer")
_INERT = (
    *(ast.Module, ast.Expr, ast.Assign, ast.Name, ast.Load, ast.Store, ast.Constant, ast.keyword),
    *(ast.List, ast.Tuple, ast.JoinedStr, ast.FormattedValue, ast.BinOp, ast.Add),
)


def guarded(agent: _Agent, guard: Guard) -> _Agent:
    """Guards the agent in place, and returns it."""
    if any(
        getattr(check, "__name__", "") == "recovery_guard" for check in agent.final_answer_checks
    ):
        raise InputError("this agent is guarded already")
    run = agent.run

    @wraps(run)
    def telling(task: str, *arguments: Any, **named: Any) -> Any:
        advice = guard.tell(task)
        return run(f"{task}\n\n{advice}" if advice else task, *arguments, **named)

    def recovery_guard(*_: object, **__: object) -> bool:
        if reminder := guard.finish():
            raise ValueError(reminder)  # The agent reads a check's error, and goes on.
        return True

    if isinstance(agent, CodeAgent):
        executor = agent.python_executor
        agent.python_executor = guarding = _Executor(executor, guard)
        # A remote executor is sent each tool's source, which cannot reach this process.
        is_local = isinstance(executor, LocalPythonExecutor)
        functions = [guarding.noting(function) for function in guard.tools()] if is_local else []
    else:
        functions = guard.tools()
        _guard_tool_calls(agent, guard)
    agent.tools.update({function.__name__: tool(function) for function in functions})
    agent.final_answer_checks = [*agent.final_answer_checks, recovery_guard]
    agent.run = telling
    return agent


def _guard_tool_calls(agent: Any, guard: Guard) -> None:
    execute = agent.execute_tool_call
    advised: list[str] = []

    def execute_tool_call(tool_name: str, arguments: Any) -> Any:
        result = guard.run(tool_name, arguments, lambda: execute(tool_name, arguments))
        if isinstance(result, str) and SIGNATURE in result:
            advised.append(result)
        return result

    def keep_advice(step: ActionStep) -> None:
        """If one of several calls raises, smolagents drops the results of the others."""
        if advised and not step.observations:
            step.observations = "\n".join(advised)
        advised.clear()

    agent.execute_tool_call = execute_tool_call
    agent.step_callbacks.register(ActionStep, keep_advice)


class _Executor:
    """Code needs no tool to do harm, so the whole of it is the step."""

    def __init__(self, executor: Any, guard: Guard) -> None:
        self._executor = executor
        self._guard = guard
        self._replies: list[str] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_executor"), name)

    def noting(self, function: Callable[..., str]) -> Callable[..., str]:
        """The model sees only what its code prints, and it may not print the guard's reply."""

        @wraps(function)
        def noted(*arguments: object, **named: object) -> str:
            self._replies.append(reply := function(*arguments, **named))
            return reply

        return noted

    def __call__(self, code_action: str) -> CodeOutput:
        # A paused agent must still be able to hand in its plans.
        is_watched, step = not _only_speaks(code_action), ("python", {"code": code_action})
        if is_watched and (pause := self._guard.before(*step)):
            return CodeOutput(None, f"{pause}\n", is_final_answer=False)
        self._replies.clear()
        try:
            done = self._executor(code_action)
        except Exception as error:
            advice = self._guard.after(*step, str(error), failed=True) if is_watched else None
            if unread := self._unread(advice, ""):
                raise RuntimeError(f"{error}\n\n{unread}") from error
            raise
        shown = done.logs + ("" if done.output is None else str(done.output))
        advice = self._guard.after(*step, shown) if is_watched else None
        unread = self._unread(advice, shown)
        if unread or self._replies:  # A final answer written before reading this is premature.
            return CodeOutput(done.output, f"{done.logs}{unread}\n", is_final_answer=False)
        return done

    def _unread(self, advice: str | None, shown: str) -> str:
        return "\n\n".join(text for text in (*self._replies, advice) if text and text not in shown)


def _only_speaks(code: str) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return all(
        getattr(node.func, "id", "") in _SPEAKING
        if isinstance(node, ast.Call)
        else isinstance(node, _INERT)
        for node in nodes
    )
