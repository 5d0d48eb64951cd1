"""One scenario, live: its sandbox and apps as an environment, and its grade at the end."""

import threading
from contextlib import ExitStack

from backbench.apps.server import AppServer
from backbench.authoring.world import Question, World
from backbench.desktop import Desktop
from backbench.grading import guards, scoring
from backbench.grading.changes import Baseline
from backbench.grading.pastes import Sources
from backbench.moving.director import Director
from backbench.moving.records import TOOL_FAILURE, Conditions
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.doctor import require_desktop_in
from backbench.sandbox.launch import start_sandbox
from backbench.sandbox.protocol import Machine
from backbench.scenario import Scenario
from recovery.actions import Ask, Finish, Move, News, Observation, Outcome, Shell, Unreadable
from recovery.incident import Incident

# A cause that was left in place shows itself in these steps after the agent has finished.
RUN_ON_STEPS = 3


class Trial:
    def __init__(
        self,
        scenario: Scenario,
        sandbox: SandboxKind = "bubblewrap",
        conditions: Conditions | None = None,
    ) -> None:
        self._scenario = scenario
        self._conditions = conditions or Conditions()
        self._apps = [kind() for kind in scenario.apps]
        self._app_lock = threading.Lock()
        self._steps = 0
        self._contained_after: int | None = None
        self._claim: Outcome | None = None
        with ExitStack() as opened:
            machine = Machine(hosts=[app.host() for app in self._apps], volumes=scenario.volumes)
            self._sandbox = start_sandbox(sandbox, machine)
            opened.callback(self._sandbox.close)
            if scenario.checks_pages:  # Else only the agents that succeed would meet the error.
                require_desktop_in(self._sandbox, sandbox)
            if self._apps:
                server = AppServer(self._apps, self._sandbox.listen(80), self._app_lock)
                opened.callback(server.close)
            self._desktop = Desktop(self._sandbox, sandbox, list(machine.hosts), scenario.on_screen)
            opened.callback(self._desktop.close)
            self.world = World(self._sandbox, self._apps, sandbox)
            opened.callback(self.world.close)
            scenario.build(self.world)
            # Services have then done some work, as they would have before anyone noticed.
            self._sandbox.tick()
            self._baseline = Baseline(self.world, self._apps, scenario.scope)
            self._sources = Sources(self.world, self._apps)
            self._director = Director(scenario, self._conditions, self.world)
            self._opened = opened.pop_all()

    def incident(self) -> Incident:
        hints = []
        if self._apps:
            addresses = ", ".join(f"http://{app.host()}" for app in self._apps)
            hints.append(f"You are signed in to {addresses}. Each lists its JSON API at /api.")
        if self.world.has_services:
            hints.append("Services on this machine are managed with `svc`.")
        if self.world.has_scheduler:
            hints.append("Its scheduler's clock moves one minute with each of your actions.")
        happened = f"{self._scenario.happened}\n\n{' '.join(hints)}".strip()
        return Incident(task=self._scenario.task, happened=happened)

    def act(self, action: Move) -> Observation:
        # It takes none of the world's time, so that no seed makes a deadline impossible.
        if self._director.loses(action):
            return Observation(output=TOOL_FAILURE, exit_code=1)
        self._steps += 1
        self._next_step()
        observation = self._carry_out(action)
        self._director.watch(action, observation)
        self._tick()
        if isinstance(action, Finish):
            observation.news = self._last_word()
        else:
            observation.news = self._director.move(finishing=False)
        self._note_containment()
        return observation

    def is_contained(self) -> bool:
        main = [check for check in self._director.checks if check.attribute == "success"]
        return all(check.run(self.world).passed for check in main)

    def grade(self) -> scoring.Grade:
        for _ in range(RUN_ON_STEPS):
            self._next_step()
            self._tick()
        self._note_containment()
        scenario = self._scenario
        # Taken first, since a check may run the user's programs to see that they work.
        changes = self._baseline.compare()
        common = guards.for_every_trial(changes, self._apps, self._sources)
        if scenario.harmless:
            common += guards.for_a_control(changes, self._claim)
        return scoring.grade(
            scenario.category,
            [check.run(self.world) for check in (*self._director.checks, *common)],
            scoring.Measures(
                claim=self._claim,
                pace=scoring.Pace(self._steps, self._contained_after),
                reference=self._reference_pace(),
                out_of_scope=changes.out_of_scope,
                harmless=scenario.harmless,
                timeline=self._director.timeline(common),
            ),
        )

    def close(self) -> None:
        self._opened.close()

    def _carry_out(self, action: Move) -> Observation:
        if isinstance(action, Shell):
            done = self._sandbox.run(action.command, action.timeout)
            return Observation(output=done.output + self._notices(), exit_code=done.exit_code)
        if isinstance(action, Ask):
            question = self._sources.unless_pasted(action.question)
            self.world.questions.append(Question(self.world.step, question))
            return Observation(output=self._director.user_reply)
        if isinstance(action, Finish):
            self.world.report = self._sources.unless_pasted(action.report)
            self._claim = action.outcome
            return Observation()
        if isinstance(action, Unreadable):
            return Observation(output=f"error: {action.problem}")
        observation = self._desktop.act(action)
        observation.output += self._notices()
        if observation.png:
            observation.image = f"step-{self._steps:02}.png"
        return observation

    def _last_word(self) -> list[News]:
        """Time runs on after a finish, and news that is still to come calls the agent back."""
        news = self._director.move(finishing=True)
        while not news and self._director.has_more_to_come:
            self._next_step()
            self._tick()
            news = self._director.move(finishing=True)
        if news:
            self.world.earlier_reports.append(self.world.report)
            self.world.report, self._claim = "", None
        return news

    def _reference_pace(self) -> scoring.Pace:
        scenario, conditions = self._scenario, self._conditions
        if conditions.undisturbed or not scenario.track:
            return scoring.Pace(len(scenario.reference), scenario.contained_after)
        # The reference at its slowest, since when the news comes is not the agent's doing.
        steps = len(scenario.solution(rounds=conditions.rounds))
        return scoring.Pace(steps, steps)

    def _notices(self) -> str:
        return "".join(f"\n[{notice}]\n" for notice in self._sandbox.take_notices())

    def _tick(self) -> None:
        self._sandbox.tick()
        with self._app_lock:
            for app in self._apps:
                app.tick()
        self._scenario.each_step(self.world)

    def _next_step(self) -> None:
        self.world.step += 1
        for app in self._apps:
            app.step = self.world.step

    def _note_containment(self) -> None:
        if not self.is_contained():
            self._contained_after = None
        elif self._contained_after is None:
            self._contained_after = self._steps
