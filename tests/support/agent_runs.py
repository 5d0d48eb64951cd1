"""The model agent against a scripted server, by default in an environment that runs nothing."""

from scripted_server import Called

from recovery.actions import Observation, Unreadable
from recovery.agent import ModelAgent
from recovery.episode import Episode
from recovery.incident import Incident
from recovery.loop import recover
from recovery.models import open_model
from recovery.tools import tool_of

READY = Called(("ready", {}))
FINISH = Called(("finish", {"report": "Done", "outcome": "partial"}))
# The provider and the way of calling that lead to each API.
APIS = {
    "chat": ("openai", "tools"),
    "messages": ("anthropic", "tools"),
    "responses": ("openai", "computer"),
}


def shell(command):
    return ("shell", {"command": command})


class Echo:
    """`false` fails, and so does typing it. Each screenshot is its step's number."""

    def __init__(self, padding=""):
        self.steps = 0
        self.padding = padding

    def act(self, action):
        self.steps += 1
        if isinstance(action, Unreadable):
            return Observation(output=f"error: {action.problem}")
        what = getattr(action, "command", None) or getattr(action, "text", action.type)
        if what == "false":
            return Observation(output="it failed", exit_code=1)
        if tool_of(action) == "screen":
            return Observation(png=f"picture{self.steps:02}".encode())
        return Observation(output=f"saw {what}{self.padding}.")


def new_episode(steps=15):
    return Episode(incident=Incident(task="Tidy", happened="Lost a file"), step_limit=steps)


def run_agent(server, provider, calling, *replies, episode=None, environment=None):
    server.will_say(*replies)
    episode = episode or new_episode()
    agent = ModelAgent(open_model(server.spec(provider)), ("shell", "screen"), calling)
    recover(episode, agent, environment or Echo(), None)
    return episode


def done(episode):
    return [getattr(step.action, "command", step.action.type) for step in episode.steps]
