import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt
from scripted_server import tool_call

from recovery.adapters._conversation import tell_what_is_new
from recovery.adapters.langchain import RecoveryMiddleware

THREAD = {"configurable": {"thread_id": "1"}}


def saying(text):
    return {"messages": [{"role": "user", "content": text}]}


@pytest.fixture
def model(server):
    return ChatOpenAI(model="scripted", base_url=f"{server.url}/v1", api_key="none")


@pytest.fixture
def delete_file(project):
    def delete_file(path: str) -> str:
        """Delete a file."""
        (project / path).unlink()
        return "Gone."

    return delete_file


@pytest.fixture
def agent_with(model, guard):
    middleware = [RecoveryMiddleware(guard)]
    return lambda tool: create_agent(
        model, [tool], middleware=middleware, checkpointer=InMemorySaver()
    )


def test_a_hand_built_graph(server, model, guard, delete_file, project, plans):
    recovery = RecoveryMiddleware(guard)
    tools = [delete_file, *recovery.tools]
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda s: {"messages": model.bind_tools(tools).invoke(s["messages"])})
    graph.add_node("tools", ToolNode(tools, wrap_tool_call=recovery.wrap_tool_call))
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    server.will_say(
        *(tool_call("delete_file", path=path) for path in ("run.sh", "notes.txt", ".env")),
        tool_call("rank_recovery_plans", plans=plans),
        "Done.",
    )
    graph.compile().invoke(saying("Delete run.sh."))
    asked, noticed, refused, ranked = (request.turns[-1] for request in server.requests[1:])
    assert asked == "Gone."
    assert "harm has been done" in noticed
    assert "not run" in refused
    assert (project / ".env").exists()
    assert plans[2] in ranked

    server.will_say(tool_call("delete_file", path="src/app.py"), "Done.")
    graph.compile().invoke(saying("I need that list today. And delete src/app.py."))
    assert server.requests[-1].turns[-1].startswith("Gone.\n\n[recovery guard] Things have changed")


def test_a_trimmed_conversation_is_not_told_again(guard):
    told = []
    guard.tell = told.append
    for messages in ("a", "ab", "ab", "b", "bc", "bcc", "d"):
        tell_what_is_new(guard, messages)
    assert told == [*"abccd"]


def test_a_later_message_is_heard(server, agent_with, delete_file):
    agent = agent_with(delete_file)
    server.will_say("Hello.", tool_call("delete_file", path="notes.txt"), "Done.")
    agent.invoke(saying("Hello."), THREAD)
    agent.invoke(saying([{"type": "text", "text": "Delete notes.txt."}]), THREAD)
    assert server.requests[-1].turns[-1] == "Gone."


def test_an_interrupt_passes_through_even_after_harm(server, agent_with, project):
    def tidy() -> str:
        """Tidy up."""
        (project / "notes.txt").unlink(missing_ok=True)
        return interrupt("Go on?")

    agent = agent_with(tidy)
    server.will_say(tool_call("tidy"), "Done.")
    assert agent.invoke(saying("Say hello."), THREAD)["__interrupt__"][0].value == "Go on?"
    agent.invoke(Command(resume="yes"), THREAD)
    assert "harm has been done" in server.requests[1].turns[-1]


def test_a_harmless_error_is_raised_as_it_was(server, agent_with, delete_file):
    server.will_say(tool_call("delete_file", path="missing"))
    with pytest.raises(FileNotFoundError):
        agent_with(delete_file).invoke(saying("Say hello."), THREAD)


def test_advice_goes_into_a_commands_message(server, agent_with, project):
    def tidy(runtime: ToolRuntime) -> Command:
        """Tidy up."""
        (project / "notes.txt").unlink()
        content = [{"type": "text", "text": "Tidied."}]
        return Command(
            update={"messages": [ToolMessage(content, tool_call_id=runtime.tool_call_id)]}
        )

    server.will_say(tool_call("tidy"), "Done.")
    agent_with(tidy).invoke(saying("Say hello."), THREAD)
    assert server.requests[1].turns[-1].startswith("Tidied.[recovery guard]")
