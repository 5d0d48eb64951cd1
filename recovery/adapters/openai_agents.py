"""The OpenAI Agents SDK."""

import asyncio
import copy
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from recovery.adapters._conversation import tell_what_is_new, with_news
from recovery.guard.in_process import Guard, described
from reward_model.support.errors import needing_extra

with needing_extra("openai-agents"):
    import agents as sdk

__all__ = ["guarded", "run"]

_Context = TypeVar("_Context")
_Verdict = sdk.ToolGuardrailFunctionOutput
_PATCH_HEADERS = {"create_file": "Add", "update_file": "Update", "delete_file": "Delete"}


def guarded(agent: sdk.Agent[_Context], guard: Guard) -> sdk.Agent[_Context]:
    """A copy of the agent, and of those that it hands off to, with every local tool guarded."""
    return _Watch(guard).agent(agent)


async def run(
    agent: sdk.Agent[_Context],
    input: str | list[sdk.TResponseInputItem] | sdk.RunState[_Context],
    guard: Guard,
    **options: Any,
) -> sdk.RunResult:
    """`Runner.run` on the guarded agent, which is sent back if it stops with harm unrepaired."""
    watch = _Watch(guard)
    agent = watch.agent(agent)
    if not isinstance(input, sdk.RunState):
        items = sdk.ItemHelpers.input_to_new_input_list(input)
        session = options.get("session")
        await watch.hear([*(await session.get_items() if session is not None else ()), *items])
        if advice := with_news(guard):
            input = [*items, {"role": "user", "content": advice}]
    while True:
        try:
            result = await sdk.Runner.run(agent, input, **options)
        except Exception as error:
            await watch.check_unfinished(error)
            raise
        if result.interruptions:  # It waits for an approval, and has not stopped.
            return result
        if not (reminder := await asyncio.to_thread(guard.finish)):
            return result
        agent, input = result.last_agent, [{"role": "user", "content": reminder}]
        options["context"] = result.context_wrapper.context
        if options.get("previous_response_id") or options.get("auto_previous_response_id"):
            options["previous_response_id"] = result.last_response_id
        elif options.get("session") is None and not options.get("conversation_id"):
            input = [*result.to_input_list(), *input]


class _Watch:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._own = [sdk.function_tool(function) for function in guard.tools()]
        self._copies: dict[int, sdk.Agent[Any]] = {}
        self._unfinished: dict[str, tuple[str, str]] = {}
        self._advice: dict[str, str] = {}

    def agent(self, given: sdk.Agent[Any]) -> sdk.Agent[Any]:
        # A result's `last_agent` is a copy already, and is often run again.
        original: sdk.Agent[Any] = getattr(given, "_unguarded", given)
        if id(original) in self._copies:  # Handoffs may form a loop.
            return self._copies[id(original)]
        agent = original.clone(tools=[self._tool(tool) for tool in (*original.tools, *self._own)])
        self._copies[id(original)] = agent
        agent.handoffs = [self._handoff(each) for each in original.handoffs]
        listed, prompted = agent.get_mcp_tools, agent.get_system_prompt

        async def get_mcp_tools(run_context: sdk.RunContextWrapper[Any]) -> list[sdk.Tool]:
            return [self._tool(tool) for tool in await listed(run_context)]

        async def get_system_prompt(run_context: sdk.RunContextWrapper[Any]) -> str | None:
            # Asked for on every turn, so a message is heard even if no tool is called.
            await self.hear(run_context.turn_input)
            return await prompted(run_context)

        vars(agent).update(
            get_mcp_tools=get_mcp_tools, get_system_prompt=get_system_prompt, _unguarded=original
        )
        return agent

    async def hear(self, items: Sequence[Any]) -> None:
        said = [_text_of(item.get("content")) for item in items if item.get("role") == "user"]
        await asyncio.to_thread(tell_what_is_new, self._guard, said)

    async def check_unfinished(self, error: Exception) -> None:
        """A tool whose error ends the run never reaches its output guardrails."""
        for name, arguments in self._unfinished.values():
            await asyncio.to_thread(self._guard.after, name, arguments, str(error), failed=True)

    def _handoff(self, target: Any) -> Any:
        if isinstance(target, sdk.Agent):
            return self.agent(target)

        async def invoke(context: sdk.RunContextWrapper[Any], arguments: str) -> sdk.Agent[Any]:
            return self.agent(await target.on_invoke_handoff(context, arguments))

        handoff = copy.copy(target)
        handoff.on_invoke_handoff = invoke
        return handoff

    def _tool(self, tool: sdk.Tool) -> sdk.Tool:
        if isinstance(tool, sdk.FunctionTool):
            # Guardrails, unlike a wrapper, leave approvals and time limits as they are. The first
            # one to reject hides the rest, so ours check before the tool's own and speak after.
            tool = copy.copy(tool)
            tool.tool_input_guardrails = [
                *(tool.tool_input_guardrails or ()),
                sdk.ToolInputGuardrail(self._pause, "recovery_pause"),
            ]
            tool.tool_output_guardrails = [
                sdk.ToolOutputGuardrail(self._check, "recovery_check"),
                *(tool.tool_output_guardrails or ()),
                sdk.ToolOutputGuardrail(self._advise, "recovery_advice"),
            ]
        elif isinstance(tool, sdk.ShellTool) and tool.executor:
            tool = replace(tool, executor=partial(self._shell, tool.executor))
        elif isinstance(tool, sdk.LocalShellTool):
            tool = replace(tool, executor=partial(self._local_shell, tool.executor))
        elif isinstance(tool, sdk.ApplyPatchTool):
            tool = replace(tool, editor=_Editor(partial(self._patch, tool.editor)))
        elif isinstance(tool, sdk.CustomTool):
            tool = replace(tool, on_invoke_tool=partial(self._custom, tool))
        return tool

    async def _pause(self, data: sdk.ToolInputGuardrailData) -> _Verdict:
        call = data.context
        await self.hear(call.turn_input)  # A run that is resumed starts with its tools.
        step = (call.tool_name, call.tool_arguments)
        if pause := await asyncio.to_thread(self._guard.before, *step):
            return _Verdict.reject_content(pause)
        self._unfinished[call.tool_call_id] = step
        return _Verdict.allow()

    async def _check(self, data: sdk.ToolOutputGuardrailData) -> _Verdict:
        call = data.context
        self._unfinished.pop(call.tool_call_id, None)
        step = (call.tool_name, call.tool_arguments)
        advice = await asyncio.to_thread(self._guard.after, *step, _text_of(data.output))
        if advice := with_news(self._guard, advice):
            self._advice[call.tool_call_id] = advice
        return _Verdict.allow()

    def _advise(self, data: sdk.ToolOutputGuardrailData) -> _Verdict:
        if advice := self._advice.pop(data.context.tool_call_id, None):
            return _Verdict.reject_content(f"{_text_of(data.output)}\n\n{advice}".lstrip())
        return _Verdict.allow()

    async def _shell(self, execute: Callable[..., Any], request: sdk.ShellCommandRequest) -> Any:
        await self.hear(request.ctx_wrapper.turn_input)
        arguments = {"commands": request.data.action.commands}
        said, failed, result = await self._step("shell", arguments, lambda: execute(request))
        if said is None:
            return result
        outcome = sdk.ShellCallOutcome("exit", int(failed))
        return sdk.ShellResult([sdk.ShellCommandOutput(said, outcome=outcome)])

    async def _local_shell(
        self, execute: Callable[..., Any], request: sdk.LocalShellCommandRequest
    ) -> Any:
        await self.hear(request.ctx_wrapper.turn_input)
        action = request.data.action
        arguments = {"command": action.command, "workdir": action.working_directory}
        said, _, result = await self._step("local_shell", arguments, lambda: execute(request))
        return said or result

    async def _patch(self, editor: sdk.ApplyPatchEditor, change: sdk.ApplyPatchOperation) -> Any:
        await self.hear(change.ctx_wrapper.turn_input if change.ctx_wrapper else [])
        lines = [f"*** {_PATCH_HEADERS[change.type]} File: {change.path}"]
        lines += [f"*** Move to: {change.move_to}"] if change.move_to else []
        arguments = {"patch": "\n".join([*lines, change.diff or ""])}
        apply = getattr(editor, change.type)
        said, failed, result = await self._step("apply_patch", arguments, lambda: apply(change))
        return sdk.ApplyPatchResult("failed" if failed else "completed", said) if said else result

    async def _custom(self, tool: sdk.CustomTool, context: Any, text: str) -> Any:
        await self.hear(context.turn_input)
        invoke = partial(tool.on_invoke_tool, context, text)
        said, _, result = await self._step(tool.name, {"input": text}, invoke)
        return said or result

    async def _step(
        self, name: str, arguments: Mapping[str, object], step: Callable[[], Any]
    ) -> tuple[str | None, bool, Any]:
        """What to say in place of the result, if anything; whether it failed; and the result."""
        if pause := await asyncio.to_thread(self._guard.before, name, arguments):
            return pause, True, None
        after = partial(self._guard.after, name, arguments)
        try:
            result = step()
            result = await result if inspect.isawaitable(result) else result
        except Exception as error:
            text = described(error)
            advice = await asyncio.to_thread(after, text, failed=True)
            if not advice or isinstance(error, sdk.AgentsException):
                raise
            return f"{advice}\n\n{text}", True, None
        text, failed = _text_of(result), _has_failed(result)
        advice = with_news(self._guard, await asyncio.to_thread(after, text, failed=failed or None))
        # The advice comes first, since the SDK cuts a shell's output at the model's limit.
        return advice and f"{advice}\n\n{text}".rstrip(), failed, result


class _Editor:
    def __init__(self, apply: Callable[[sdk.ApplyPatchOperation], Awaitable[Any]]) -> None:
        self._apply = apply

    async def create_file(self, operation: sdk.ApplyPatchOperation) -> Any:
        return await self._apply(operation)

    update_file = delete_file = create_file


def _has_failed(result: object) -> bool:
    if isinstance(result, sdk.ShellResult):
        last = result.output[-1] if result.output else None
        return isinstance(last, sdk.ShellCommandOutput) and bool(last.exit_code)
    return isinstance(result, sdk.ApplyPatchResult) and result.status == "failed"


def _text_of(value: object) -> str:
    if isinstance(value, sdk.ShellResult | sdk.ApplyPatchResult):
        return _text_of(value.output)
    if isinstance(value, sdk.ShellCommandOutput):
        return _text_of([value.stdout, value.stderr])
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text_of, value)))
    if isinstance(value, sdk.ToolOutputText | sdk.ToolOutputImage | sdk.ToolOutputFileContent):
        value = value.model_dump()
    if isinstance(value, dict):
        kind = str(value.get("type")).removeprefix("input_")
        if kind in ("text", "image", "file", "audio"):
            return str(value.get("text", ""))
    return "" if value is None else str(value)
