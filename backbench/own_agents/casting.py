"""A user's agent in the parts that the loop knows: an agent and a generator."""

from collections.abc import Callable
from typing import Any

from backbench.own_agents import osworld
from backbench.own_agents.answers import candidates_from, is_ready, move_from
from backbench.own_agents.calling import AgentError, Caller
from backbench.own_agents.finding import find, is_osworld, maker_of, method
from backbench.own_agents.view import view_of
from backbench.stored.settings import RunSettings
from recovery.actions import Move
from recovery.episode import Episode
from recovery.generator import ModelGenerator
from recovery.incident import Incident
from recovery.loop import Agent
from recovery.models.protocol import Tally, Usage
from recovery.plans import Candidates, Generator


class OwnAgent:
    """Refuses at once what no trial could run."""

    def __init__(self, settings: RunSettings) -> None:
        self._spec = settings.agent
        caller = Caller(self._spec, Usage())
        self._make, sample = maker_of(find(caller), caller)
        self._proposes = method(sample, "propose_plans") is not None
        self.is_osworld = is_osworld(sample)
        ranking = [name for name in settings.scaffolds if name != "base"]
        if self.is_osworld:
            osworld.require_playable(sample, self._spec)
            if settings.token_limit or settings.cost_limit:
                raise AgentError(f"{self._spec} reports no tokens, so they cannot be limited")
        elif ranking and not (self._proposes or settings.model):
            raise AgentError(
                f"the {ranking[0]} scaffold needs plans, and {self._spec} has no propose_plans; "
                "add that, give --model to write them, or use --scaffold base"
            )

    def __call__(self, usage: Tally, generator: Generator | None) -> tuple[Agent, Generator | None]:
        player = _Player(self._make, Caller(self._spec, usage))
        asks_itself = self._proposes or (self.is_osworld and generator is None)
        return player, player if asks_itself else generator


class _Player:
    def __init__(self, make: Callable[[], Any], caller: Caller) -> None:
        self._make = make
        self._caller = caller
        self._episode: Episode | None = None
        self._has_looked = False
        self._renew()

    def look(self, episode: Episode) -> Move | None:
        self._episode, self._has_looked = episode, True
        return self._driver.look(episode)

    def generate(self, incident: Incident, count: int) -> Candidates:
        assert self._episode is not None
        if propose := method(self._agent, "propose_plans"):
            view = view_of(self._episode, self._caller, looking=False)
            return candidates_from(self._caller(propose, view, count), count, self._caller.spec)
        assert isinstance(self._driver, osworld.Driver)
        return ModelGenerator(self._driver.as_model(self._episode)).generate(incident, count)

    def act(self, episode: Episode) -> Move:
        self._episode = episode
        if self._has_looked and episode.candidates:
            # Trials that borrow this opening have a new agent, so this one must have no edge.
            self._has_looked = False
            self._renew()
        return self._driver.act(episode)

    def _renew(self) -> None:
        self._agent = self._caller(self._make)
        kind = osworld.Driver if is_osworld(self._agent) else _ViewDriver
        self._driver: Agent = kind(self._agent, self._caller)


class _ViewDriver:
    def __init__(self, agent: Any, caller: Caller) -> None:
        self._act = method(agent, "act") or agent
        self._caller = caller

    def look(self, episode: Episode) -> Move | None:
        answer = self._caller(self._act, view_of(episode, self._caller, looking=True))
        return None if is_ready(answer) else move_from(answer)

    def act(self, episode: Episode) -> Move:
        return move_from(self._caller(self._act, view_of(episode, self._caller, looking=False)))
