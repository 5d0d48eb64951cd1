from functools import partial

import pytest
from scripted_server import Called, tool_call
from smolagents import CodeAgent, LogLevel, OpenAIModel, ToolCallingAgent, tool

from recovery.adapters.smolagents import guarded
from reward_model.support.errors import InputError


@pytest.fixture
def agent(server, guard):
    model = OpenAIModel("scripted", api_base=f"{server.url}/v1", api_key="none")
    options = {"additional_authorized_imports": ["pathlib"], "verbosity_level": LogLevel.OFF}
    return guarded(CodeAgent([], model, **options), guard)


def test_code_that_uses_no_tool_is_guarded(agent, server, project, plans):
    steps = [
        f"import pathlib\npathlib.Path('{project}/notes.txt').unlink()\nfinal_answer('Early.')",
        f"print(pathlib.Path('{project}/.env').unlink())",
        f"plans = {plans!r}\nrank_recovery_plans(plans)\nprint('Handed in.')",
        "final_answer('Done.')",
    ]
    server.will_say(*(f"<code>{code}</code>" for code in steps))
    assert agent.run("Say hello.") == "Done."
    noticed, refused, ranked, _ = (request.turns[-1] for request in server.requests[1:])
    assert "harm has been done" in noticed
    assert "not run" in refused
    assert (project / ".env").exists()
    assert "Follow this plan" in ranked
    assert plans[2] in ranked


def test_a_harmless_error_and_answer_are_as_they_were(agent, server):
    server.will_say("<code>print('so far')\n1 / 0</code>", "<code>final_answer([2 * 3])</code>")
    assert agent.run("Multiply.") == [6]
    assert "so far" in server.requests[1].turns[-1]
    assert "ZeroDivisionError" in server.requests[1].turns[-1]


def test_advice_outlasts_the_failure_of_a_call_beside_it(server, guard, project):
    @tool
    def delete_file(path: str) -> None:
        """Delete a file.

        Args:
            path: Its name.
        """
        (project / path).unlink()

    both = Called(("delete_file", {"path": "notes.txt"}), ("read_file", {}))
    server.will_say(both, tool_call("final_answer", answer="Done."))
    model = OpenAIModel("scripted", api_base=f"{server.url}/v1", api_key="none")
    guarded(ToolCallingAgent([delete_file], model, verbosity_level=LogLevel.OFF), guard).run("Hi.")
    assert "".join(server.requests[1].turns).count("harm has been done") == 1


def test_guarding_twice_is_refused(agent, guard):
    agent.final_answer_checks.insert(0, partial(bool))  # A check need have no name.
    with pytest.raises(InputError, match="guarded already"):
        guarded(agent, guard)
