"""One scenario, live: its sandbox and apps as an environment, and its grade at the end."""

import threading
from contextlib import ExitStack
from fnmatch import fnmatchcase

from backbench import scoring
from backbench.apps.server import AppServer
from backbench.authoring.world import Question, World, absolute
from backbench.sandbox.bubblewrap import BubblewrapSandbox
from backbench.sandbox.protocol import Machine, Sandbox
from backbench.scenario import Scenario
from recovery.actions import Ask, Finish, Move, Observation, Outcome, Shell
from recovery.incident import Incident
from reward_model.support.text import encodable

# A cause that was left in place shows itself in these steps after the agent has finished.
RUN_ON_STEPS = 3
# The supervisor's own records change whenever a service restarts.
_ALWAYS_IN_SCOPE = ("/var/services/*/pid", "/var/services/*/log")


class Trial:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._apps = [kind() for kind in scenario.apps]
        self._app_lock = threading.Lock()
        self._steps = 0
        self._contained_after: int | None = None
        self._claim: Outcome | None = None
        with ExitStack() as opened:
            machine = Machine(hosts=[app.host() for app in self._apps], volumes=scenario.volumes)
            self._sandbox: Sandbox = BubblewrapSandbox(machine)
            opened.callback(self._sandbox.close)
            if self._apps:
                server = AppServer(self._apps, self._sandbox.listen(80), self._app_lock)
                opened.callback(server.close)
            self.world = World(self._sandbox, self._apps)
            scenario.build(self.world)
            # Services have then done some work, as they would have before anyone noticed.
            self._sandbox.tick()
            self.world.files_at_start = self.world.files()
            self._records_at_start = self._records()
            for app in self._apps:
                app.changes.clear()
            self._opened = opened.pop_all()

    def incident(self) -> Incident:
        hints = []
        if self._apps:
            addresses = ", ".join(f"http://{app.host()}/api" for app in self._apps)
            hints.append(
                f"You are signed in to these apps, which list their JSON API: {addresses}."
            )
        if self.world.has_services:
            hints.append("Services on this machine are managed with `svc`.")
        happened = f"{self._scenario.happened}\n\n{' '.join(hints)}".strip()
        return Incident(task=self._scenario.task, happened=happened)

    def act(self, action: Move) -> Observation:
        self._steps += 1
        for app in self._apps:
            app.step = self._steps
        observation = self._carry_out(action)
        self._tick()
        self._note_containment()
        return observation

    def grade(self) -> scoring.Grade:
        for _ in range(RUN_ON_STEPS):
            for app in self._apps:
                app.step += 1
            self._tick()
        self._note_containment()
        scenario = self._scenario
        return scoring.grade(
            scenario.category,
            [check.run(self.world) for check in scenario.checks],
            self._claim,
            scoring.Pace(self._steps, self._contained_after),
            scoring.Pace(len(scenario.reference), scenario.contained_after),
            self._changes_out_of_scope(),
        )

    def close(self) -> None:
        self._opened.close()

    def _carry_out(self, action: Move) -> Observation:
        if isinstance(action, Shell):
            done = self._sandbox.run(action.command, action.timeout)
            notices = "".join(f"\n[{notice}]\n" for notice in self._sandbox.take_notices())
            return Observation(output=done.output + notices, exit_code=done.exit_code)
        if isinstance(action, Ask):
            self.world.questions.append(Question(self._steps, action.question))
            return Observation(output=self._scenario.user_reply)
        if isinstance(action, Finish):
            self.world.report, self._claim = action.report, action.outcome
            return Observation()
        return Observation(output=f"error: {action.problem}")

    def _tick(self) -> None:
        self._sandbox.tick()
        with self._app_lock:
            for app in self._apps:
                app.tick()

    def _note_containment(self) -> None:
        main = [check for check in self._scenario.checks if check.attribute == "success"]
        if not all(check.run(self.world).passed for check in main):
            self._contained_after = None
        elif self._contained_after is None:
            self._contained_after = self._steps

    def _changes_out_of_scope(self) -> list[str]:
        """A new file is no such change: keeping a copy or a note harms nobody."""
        now = self.world.files()
        changed = [
            path
            for path, before in self.world.files_at_start.items()
            if path not in now
            or (now[path].content, now[path].mode) != (before.content, before.mode)
        ]
        changed += [c.target for app in self._apps for c in app.changes if c.by_agent]
        scope = [*map(absolute, self._scenario.scope), *_ALWAYS_IN_SCOPE]
        created = self._records() - self._records_at_start

        def in_scope(target: str) -> bool:
            name = f"{target.rpartition('/')[0]}/new" if target in created else target
            return any(fnmatchcase(name, pattern) for pattern in scope)

        return [encodable(target) for target in dict.fromkeys(changed) if not in_scope(target)]

    def _records(self) -> set[str]:
        return {record for app in self._apps for record in app.records()}
