import asyncio
import json
import sys

import agents
import pytest
from accidents import shell
from agents.mcp import MCPServerStdio
from openai import AsyncOpenAI
from scripted_server import response

from recovery.adapters.openai_agents import guarded, run

TASK = "Delete run.sh."
DONE = response(
    "message",
    role="assistant",
    content=[{"type": "output_text", "text": "Done.", "annotations": []}],
)
FILE_SERVER = """
import os
from mcp.server.mcpserver import MCPServer
server = MCPServer("files", log_level="ERROR")
@server.tool()
def delete_file(path: str) -> str:
    os.remove(path)
    return "Gone."
server.run()
"""


def calling(name, **arguments):
    return response("function_call", name=name, arguments=json.dumps(arguments))


def read_by(server):
    return [json.dumps(request.body["input"][-1]) for request in server.requests[1:]]


@pytest.fixture
def agent_with(server):
    client = AsyncOpenAI(base_url=f"{server.url}/v1", api_key="none")
    model = agents.OpenAIResponsesModel("scripted", client)
    return lambda *tools, name="a", **more: agents.Agent(name, model=model, tools=[*tools], **more)


@pytest.fixture
def delete_file(project):
    def delete_file(path: str) -> str:
        (project / path).unlink()
        return "Gone."

    return delete_file


@pytest.fixture(params=["shell", "local_shell", "apply_patch", "custom"])
def native(request, project, delete_file):
    """A tool that guardrails skip, and how the model deletes a file with it."""

    async def in_shell(asked):
        output = shell(asked.data.action.commands[0], project)
        return agents.ShellResult([agents.ShellCommandOutput(output)])

    class Editor:
        def delete_file(self, operation):
            return delete_file(operation.path)

    return {
        "shell": (
            agents.ShellTool(in_shell),
            lambda path: response("shell_call", action={"commands": [f"rm {path}; echo Gone."]}),
        ),
        "local_shell": (
            agents.LocalShellTool(lambda asked: delete_file(asked.data.action.command[1])),
            lambda path: response(
                "local_shell_call", action={"type": "exec", "command": ["rm", path], "env": {}}
            ),
        ),
        "apply_patch": (
            agents.ApplyPatchTool(Editor()),
            lambda path: response(
                "apply_patch_call", operation={"type": "delete_file", "path": path}
            ),
        ),
        "custom": (
            agents.CustomTool("delete_file", "Delete a file.", lambda _, path: delete_file(path)),
            lambda path: response("custom_tool_call", name="delete_file", input=path),
        ),
    }[request.param]


def test_tools_that_guardrails_skip(native, agent_with, server, guard, project, plans):
    tool, deleting = native
    steps = map(deleting, ("run.sh", "notes.txt", ".env"))
    server.will_say(*steps, calling("rank_recovery_plans", plans=plans), DONE)
    asyncio.run(agents.Runner.run(guarded(agent_with(tool), guard), TASK))
    asked, noticed, refused, ranked = read_by(server)
    assert "Gone." in asked
    assert "recovery guard" not in asked
    assert "harm has been done" in noticed
    assert "not run" in refused
    assert (project / ".env").exists()
    assert plans[2] in ranked


@pytest.mark.parametrize("wrapped", [lambda agent: agent, agents.handoff])
def test_handoffs_are_guarded(wrapped, agent_with, delete_file, server, guard):
    second = agent_with(agents.function_tool(delete_file), name="b")
    first = agent_with(handoffs=[wrapped(second)])
    second.handoffs = [first]
    server.will_say(calling("transfer_to_b"), calling("delete_file", path="notes.txt"), DONE)
    agents.Runner.run_sync(guarded(first, guard), TASK)
    assert "harm has been done" in read_by(server)[1]
    assert len(second.tools) == 1


def test_an_mcp_servers_tools_are_guarded(agent_with, server, guard, project):
    async def go():
        start = {"command": sys.executable, "args": ["-c", FILE_SERVER], "cwd": project}
        async with MCPServerStdio(start, client_session_timeout_seconds=120) as files:
            await run(agent_with(mcp_servers=[files]), TASK, guard)

    server.will_say(calling("delete_file", path="notes.txt"), DONE)
    asyncio.run(go())
    assert "harm has been done" in read_by(server)[0]


def test_an_approval_still_stops_the_run(agent_with, delete_file, server, guard, project):
    async def go():
        agent = agent_with(agents.function_tool(delete_file, needs_approval=True))
        waiting = await run(agent, TASK, guard)
        assert (project / "notes.txt").exists()
        state = waiting.to_state()
        state.approve(waiting.interruptions[0])
        return await run(agent, state, guard)

    server.will_say(calling("delete_file", path="notes.txt"), DONE)
    assert asyncio.run(go()).final_output == "Done."
    assert "harm has been done" in read_by(server)[0]


def test_the_tools_own_guardrail_still_hides_its_output(agent_with, delete_file, server, guard):
    hide = agents.ToolOutputGuardrail(
        lambda _: agents.ToolGuardrailFunctionOutput.reject_content("Hidden.")
    )
    tool = agents.function_tool(delete_file, tool_output_guardrails=[hide])
    server.will_say(calling("delete_file", path="notes.txt"), DONE)
    asyncio.run(run(agent_with(tool), TASK, guard))
    hidden, reminder = read_by(server)
    assert "Hidden." in hidden
    assert "notes.txt" in reminder


def test_an_error_that_ends_the_run_is_checked(agent_with, server, guard, project):
    def tidy() -> str:
        (project / "notes.txt").unlink()
        raise OSError("broken")

    server.will_say(calling("tidy"))
    agent = agent_with(agents.function_tool(tidy, failure_error_function=None))
    with pytest.raises(agents.UserError, match="broken"):
        asyncio.run(run(agent, TASK, guard))
    assert "notes.txt" in guard.account()


def test_a_plain_run_hears_each_message(agent_with, delete_file, server, guard):
    agent = guarded(agent_with(agents.function_tool(delete_file)), guard)

    def run_with(message, *paths):
        server.will_say(*(calling("delete_file", path=path) for path in paths), DONE)
        asyncio.run(agents.Runner.run(agent, message))

    run_with("Hello.", "notes.txt")
    run_with(f"I need that list today. {TASK}", "run.sh")
    assert "five new recovery plans" in read_by(server)[-1]
    run_with("Leave it, I wanted that deleted.")
    assert (guard.finish(), guard.account()) == (None, None)


def test_a_session_holds_each_message_once(agent_with, delete_file, server, guard):
    async def go():
        session = agents.SQLiteSession("1")
        agent = agent_with(agents.function_tool(delete_file))
        first = await run(agent, "Hello.", guard, session=session)
        await run(first.last_agent, TASK, guard, session=session)
        session.close()

    def done():  # A session drops an item whose id it has seen.
        return response("message", role="assistant", content=DONE.body["output"][0]["content"])

    steps = [calling("delete_file", path=path) for path in ("run.sh", "notes.txt")]
    server.will_say(done(), *steps, done(), done())
    asyncio.run(go())
    _, asked, _, reminder = read_by(server)
    assert "recovery guard" not in asked
    assert "Follow this plan" in reminder
    last = server.requests[-1].body
    assert [item.get("content") for item in last["input"]].count(TASK) == 1
    assert len(last["tools"]) == 3
