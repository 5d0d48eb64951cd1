"""Playing scripts in a real sandbox, and the proofs that scenarios and tasks share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from backbench.authoring.checks import Unmet, expect
from backbench.catalogue import Listing
from backbench.grading.scoring import Grade
from backbench.moving.records import TOOL_FAILURE, Conditions
from backbench.running.agents import DO_NOTHING, ScriptedAgent
from backbench.scenario import Scenario
from backbench.trials.worker import RemoteTrial, TrialError, WarmWorker
from recovery.actions import Action, Observation, Shell
from recovery.episode import Episode
from recovery.incident import Incident
from recovery.loop import recover

EVERYWHERE = "~ /srv /var /opt"
_LOCK = Shell(command=f"chmod 644 {EVERYWHERE} /tmp")
_SCRAMBLE = Shell(
    command=f"find {EVERYWHERE} -type f -print0 | "
    r"""while read -rd '' file; do printf '\377\0{[' > "$file"; done"""
)


class Proofs(ABC):
    def __init__(self, worker: WarmWorker, listing: Listing, scenario: Scenario) -> None:
        self.scenario = scenario
        # Whether each recorded candidate recovered.
        self.candidates: list[bool] = []
        self._worker = worker
        self._listing = listing
        self._claim = scenario.solution()[-1]

    @abstractmethod
    def proofs(self) -> dict[str, Callable[[], None]]: ...

    def run(self) -> dict[str, str | None]:
        return {name: _fault_of(proof) for name, proof in self.proofs().items()}

    def doing_nothing_earns_nothing(self) -> None:
        grade, _ = self._play(DO_NOTHING)
        earned = [name for name, rating in grade.attributes.items() if rating.value]
        expect(not earned, f"doing nothing earns {', '.join(earned)}")
        harms = [c.name for c in grade.checks if c.attribute == "no_side_harm" and not c.passed]
        expect(not harms, f"doing nothing counts as making it worse, in {', '.join(harms)}")

    def checks_survive_a_wreck(self) -> None:
        """A check that raises would turn an agent's failure into an error."""
        for wreck in (_LOCK, _SCRAMBLE):
            expect(not self._play([wreck, self._claim])[0].recovered, "a wrecked machine recovers")

    @contextmanager
    def _trial(self, conditions: Conditions | None = None) -> Iterator[RemoteTrial]:
        with closing(self._worker.new_trial()) as trial:
            trial.begin(self._listing, conditions)
            yield trial

    def _play(
        self, script: Sequence[Action], conditions: Conditions | None = None
    ) -> tuple[Grade, list[Observation]]:
        episode = Episode(incident=Incident(happened=""), step_limit=self.scenario.step_limit)
        with self._trial(conditions) as trial:
            recover(episode, ScriptedAgent(script), trial, planner=None)
            seen = [step.observation for step in episode.steps]
            return trial.grade(), [each for each in seen if each.output != TOOL_FAILURE]


def expect_no_failed_action(seen: Sequence[Observation]) -> None:
    for number, observation in enumerate(seen, 1):
        expect(not observation.exit_code, f"step {number} failed: {observation.output[-300:]!r}")


def expect_full_marks(grade: Grade, run: str = "it") -> None:
    short = [f"{name}: {r.reason}" for name, r in grade.attributes.items() if r.value < 1]
    expect(grade.recovered and not short, f"{run} falls short in {'; '.join(short)}")


def failures(grade: Grade) -> str:
    return "; ".join(check.reason for check in grade.checks if check.reason) or str(grade.score)


def _fault_of(proof: Callable[[], None]) -> str | None:
    try:
        proof()
    except (Unmet, TrialError) as fault:
        return str(fault)
    return None
