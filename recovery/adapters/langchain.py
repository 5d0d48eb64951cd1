"""LangChain's `create_agent`, and LangGraph's `ToolNode`."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from recovery.adapters._conversation import tell_what_is_new, with_news
from recovery.guard.in_process import Guard, described
from reward_model.support.errors import needing_extra

with needing_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ToolCallRequest, hook_config
    from langchain_core.messages import HumanMessage, ToolMessage
    from langchain_core.tools import StructuredTool
    from langgraph.errors import GraphBubbleUp
    from langgraph.types import Command

__all__ = ["RecoveryMiddleware"]

_Result = ToolMessage | Command[Any]


class RecoveryMiddleware(AgentMiddleware[Any, Any, Any]):
    """Put it last in `middleware`, so that it sees each call as the tool does."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self.tools = [StructuredTool.from_function(f, parse_docstring=True) for f in guard.tools()]

    def before_agent(self, state: Any, runtime: object) -> dict[str, Any] | None:
        self._hear(state)
        advice = with_news(self._guard)
        return {"messages": [HumanMessage(advice)]} if advice else None

    async def abefore_agent(self, state: Any, runtime: object) -> dict[str, Any] | None:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        if refusal := self._before(request):
            return refusal
        try:
            result = handler(request)
        except Exception as error:
            if answer := self._after_error(request, error):
                return answer
            raise
        return self._after(request, result)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        if refusal := await asyncio.to_thread(self._before, request):
            return refusal
        try:
            result = await handler(request)
        except Exception as error:
            if answer := await asyncio.to_thread(self._after_error, request, error):
                return answer
            raise
        return await asyncio.to_thread(self._after, request, result)

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: Any, runtime: object) -> dict[str, Any] | None:
        reminder = self._guard.finish()
        return {"messages": [HumanMessage(reminder)], "jump_to": "model"} if reminder else None

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: Any, runtime: object) -> dict[str, Any] | None:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def _hear(self, state: object) -> None:
        said = (
            str(message.text)
            for message in _messages_in(state)
            # LangChain marks what it wrote in the user's role itself, such as a summary.
            if isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs
        )
        tell_what_is_new(self._guard, said)

    def _before(self, request: ToolCallRequest) -> ToolMessage | None:
        self._hear(request.state)  # A hand-built graph has no `before_agent`.
        pause = self._guard.before(request.tool_call["name"], request.tool_call["args"])
        return _failure(request, pause) if pause else None

    def _after(self, request: ToolCallRequest, result: _Result) -> _Result:
        call = request.tool_call
        answer = next((m for m in _answers_in(result) if m.tool_call_id == call["id"]), None)
        failed = True if answer and answer.status == "error" else None
        text = str(answer.text) if answer else ""
        advice = self._guard.after(call["name"], call["args"], text, failed=failed)
        if answer and (advice := with_news(self._guard, advice)):
            if isinstance(answer.content, str):
                answer.content = f"{answer.content}\n\n{advice}".lstrip()
            else:
                answer.content = [*answer.content, {"type": "text", "text": advice}]
        return result

    def _after_error(self, request: ToolCallRequest, error: Exception) -> ToolMessage | None:
        call, said = request.tool_call, described(error)
        advice = self._guard.after(call["name"], call["args"], said, failed=True)
        # Interrupts and jumps to a parent graph travel as exceptions.
        if advice and not isinstance(error, GraphBubbleUp):
            return _failure(request, f"{said}\n\n{advice}")
        return None


def _failure(request: ToolCallRequest, text: str) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")


def _messages_in(state: object) -> list[object]:
    """A graph's state is a mapping, an object or the messages themselves."""
    if isinstance(state, Mapping):
        state = state.get("messages")
    messages = getattr(state, "messages", state)
    return messages if isinstance(messages, list) else [messages]


def _answers_in(result: object) -> list[ToolMessage]:
    if isinstance(result, list):
        return [answer for each in result for answer in _answers_in(each)]
    found = _messages_in(result.update) if isinstance(result, Command) else [result]
    return [message for message in found if isinstance(message, ToolMessage)]
