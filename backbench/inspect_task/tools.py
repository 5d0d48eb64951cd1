"""BackBench's actions as Inspect's tools, for a solver of the user's own."""

from typing import Any, cast

from inspect_ai.model import ChatMessageUser
from inspect_ai.solver import TaskState
from inspect_ai.tool import Tool, ToolDef, ToolError, ToolResult, ToolSource

from backbench.inspect_task.live import SampleTrial, current_trial, in_thread
from backbench.inspect_task.model import content_of, tool_params
from recovery import prompts
from recovery.actions import Move, Step, parse_action
from recovery.agent.functions import READY, offer_for
from recovery.models.protocol import Function, Image
from reward_model.support.errors import InputError

_MAX_OUTPUT_CHARACTERS = 32_000  # Room for a whole page of the browser's tree.
_OVER = "The trial is over, and no more actions can be taken."


def inspect_tools() -> ToolSource:
    """The running sample's tools, for an agent that takes its own: `react(tools=[...])`."""
    return _CurrentTools()


def brief(state: TaskState, trial: SampleTrial) -> None:
    rules = (
        f"Put this right, and call finish. You have {trial.episode.step_limit} actions in all, "
        "finishing included. A harm that is still running grows with each one."
    )
    briefing = f"{trial.episode.incident.situation()}\n\n{rules}"
    state.messages = [ChatMessageUser(content=briefing, source="input")]
    state.tools = _tools_of(trial)


class _CurrentTools:
    async def tools(self) -> list[Tool]:
        return _tools_of(current_trial())


def _tools_of(trial: SampleTrial) -> list[Tool]:
    functions = offer_for(trial.options.tools, "tools").functions
    return [_tool(function, trial) for function in functions if function.name != READY]


def _tool(function: Function, trial: SampleTrial) -> Tool:
    async def execute(**kwargs: Any) -> ToolResult:
        try:
            action = parse_action({**kwargs, "type": function.name})
        except InputError as error:
            raise ToolError(str(error)) from error
        return await in_thread(lambda: _take(action, trial))

    parameters = tool_params(function.name, function.parameters)
    # The calls of one reply are steps, so their order matters.
    return ToolDef(
        execute, function.name, function.description, parameters, parallel=False, max_output=0
    ).as_tool()


def _take(action: Move, trial: SampleTrial) -> ToolResult:
    episode = trial.episode
    with trial.lock:
        if episode.over:
            raise ToolError(_OVER)
        seen = trial.act(action)
        episode.execution.append(Step(action=action, observation=seen))
    if episode.finish:
        return _OVER
    text = prompts.render(
        "agent_observation",
        observation=seen,
        limit=_MAX_OUTPUT_CHARACTERS,
        steps_left=episode.steps_left,
    )
    return cast(ToolResult, content_of(text, [Image(data=seen.png)] if seen.png else []))
