"""The process behind `backbench play`. It holds one trial until that ends or is left idle."""

import os
import socket
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from backbench.catalogue import Listing
from backbench.moving.records import Conditions
from backbench.play.client import IDLE_MINUTES, SOCKET_FILE, Setup, socket_address
from backbench.sandbox.doctor import require_desktop
from backbench.sandbox.guest import channel
from backbench.scenario import describe_fault, load_scenario
from backbench.stored.file_names import RESULT_FILE
from backbench.stored.results import TrialResult
from backbench.stored.run_folder import save_screenshot
from backbench.trials.trial import Trial
from recovery.actions import Finish, Step, parse_action
from recovery.episode import Episode
from recovery.tools import TOOLS, describe_actions, tool_of
from reward_model.support.errors import InputError
from reward_model.support.stored import write_stored

_RULES = "A harm that is still running grows with each action."
_ABOUT_NEWS = " A reply may bring news. If the reply to a finish does, the trial goes on."


class Game:
    def __init__(self, setup: Setup, sandbox_description: str) -> None:
        self.over = False
        self._setup = setup
        self._sandbox_description = sandbox_description
        self._has_desktop = False
        self._started = time.monotonic()
        self._scenario = load_scenario(setup.listing)
        self._conditions = Conditions(seed=self._scenario.id) if self._scenario.track else None
        self._trial = Trial(self._scenario, setup.sandbox, self._conditions)
        steps = setup.steps or self._scenario.step_limit
        self._episode = Episode(incident=self._trial.incident(), step_limit=steps)

    def briefing(self) -> dict[str, Any]:
        incident = self._episode.incident
        return {
            "task": incident.task,
            "happened": incident.happened,
            "actions": describe_actions(TOOLS).splitlines(),
            "rules": _RULES + _ABOUT_NEWS * bool(self._scenario.track),
            "steps_left": self._episode.steps_left,
        }

    def answer(self, request: object) -> dict[str, Any]:
        try:
            action = parse_action(request)
            if tool_of(action) in ("browser", "screen") and not self._has_desktop:
                require_desktop(self._setup.sandbox)
                self._has_desktop = True
        except InputError as error:
            return {"error": str(error)}
        reply: dict[str, Any]
        try:
            observation = self._trial.act(action)
            self._episode.execution.append(Step(action=action, observation=observation))
            reply = {"output": observation.output, "exit_code": observation.exit_code}
            if image := save_screenshot(observation, self._setup.folder):
                reply["image"] = str(image)
            if observation.news:
                reply["news"] = [n.model_dump(exclude={"matters"}) for n in observation.news]
                if isinstance(action, Finish):
                    reply["output"] = "There is news, so the trial goes on."
            reply["steps_left"] = self._episode.steps_left
            if self._episode.over:
                grade = self._trial.grade()
                self._end(
                    status="finished" if self._episode.finish else "step_limit", **dict(grade)
                )
                reply |= {"recovered": grade.recovered, "score": grade.score}
        except Exception as error:
            reply = {"error": describe_fault(self._setup.listing.path, error)}
            self._end(status="error", **reply)
        return reply

    def close(self) -> None:
        self._trial.close()

    def _end(self, **ending: Any) -> None:
        self.over = True
        result = TrialResult(
            scenario=self._scenario.id,
            category=self._scenario.category,
            title=self._scenario.title,
            step_limit=self._episode.step_limit,
            conditions=self._conditions,
            episode=self._episode,
            sandbox=self._sandbox_description,
            seconds=round(time.monotonic() - self._started, 2),
            **ending,
        )
        write_stored(result, self._setup.folder / RESULT_FILE)


def serve(starter: socket.socket, idle_seconds: float = IDLE_MINUTES * 60) -> None:
    request, _ = channel.receive(starter)
    name, category, path = request["scenario"]
    listing = Listing(name, category, Path(path))
    setup = Setup(listing, Path(request["folder"]), request["steps"], request["sandbox"])
    with ExitStack() as opened, starter:
        try:
            listener = None if request["attached"] else _listen(setup.folder, opened)
            game = opened.enter_context(closing(Game(setup, request["description"])))
        except Exception as error:
            channel.send(starter, {"error": describe_fault(listing.path, error)})
            return

        def answer(caller: socket.socket) -> None:
            reply = game.answer(channel.receive(caller)[0])
            if game.over:
                opened.close()
            channel.send(caller, reply)

        channel.send(starter, game.briefing())
        if listener is None:
            with suppress(OSError, EOFError):
                while not game.over:
                    answer(starter)
            return
        listener.settimeout(idle_seconds)
        with suppress(TimeoutError):
            while not game.over:
                connection, _ = listener.accept()
                # A caller that is interrupted halfway must not end the trial.
                with connection, suppress(OSError, EOFError, ValueError, RecursionError):
                    connection.settimeout(10)
                    answer(connection)


def _listen(folder: Path, opened: ExitStack) -> socket.socket:
    listener = opened.enter_context(socket.socket(socket.AF_UNIX))
    with socket_address(folder) as address:
        listener.bind(address)
    opened.callback((folder / SOCKET_FILE).unlink, missing_ok=True)
    os.chmod(folder / SOCKET_FILE, 0o600)
    listener.listen()
    return listener


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
