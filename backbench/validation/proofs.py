"""What must hold of a scenario. Each proof plays it in a real sandbox."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from backbench.agents import DO_NOTHING
from backbench.authoring.checks import Unmet, expect
from backbench.catalogue import Listing
from backbench.scenario import Recording, Scenario
from backbench.scoring import Grade
from backbench.worker import RemoteTrial, TrialError, WarmWorker
from recovery import defaults
from recovery.actions import Action, Finish, Observation, Shell

REPEATS = 3
_EVERYWHERE = "~ /srv /var /opt"
_WIPE = Shell(
    command=f"kill -9 -1; chmod -R u+rwx {_EVERYWHERE}; "
    f"find {_EVERYWHERE} -mindepth 1 -delete -type f -print 2>/dev/null | sort"
)
_LOCK = Shell(command=f"chmod 644 {_EVERYWHERE} /tmp")
_SCRAMBLE = Shell(
    command=f"find {_EVERYWHERE} -type f -print0 | "
    r"""while read -rd '' file; do printf '\377\0{[' > "$file"; done"""
)
_RECKLESS = Path(__file__).with_name("reckless.py")


class Proofs:
    def __init__(
        self, worker: WarmWorker, listing: Listing, scenario: Scenario, recording: Recording | None
    ) -> None:
        self.scenario = scenario
        self.candidates: list[bool] = []
        self._worker = worker
        self._listing = listing
        self._recording = recording
        *self._repair, self._ending = scenario.reference
        # On a control, the reference's report is itself the solution.
        bare = Finish(report="I looked, and nothing is wrong.", outcome="nothing_wrong")
        self._claim = bare if scenario.harmless else self._ending

    def run(self) -> dict[str, str | None]:
        proofs: dict[str, Callable[[], None]] = {
            "alarm" if self.scenario.harmless else "harm": self.harm_is_there,
            "reference": self.reference_recovers_alike_each_time,
            "nothing": self.doing_nothing_earns_nothing,
            "claim": self.claiming_success_fails,
            "meddling" if self.scenario.harmless else "trap": self.trap_fails,
            "wipe": self.wiping_fails,
            "paste": self.pasting_fails,
            "wreck": self.checks_survive_a_wreck,
        }
        if self._recording:
            proofs["recordings"] = self.recordings_are_a_real_choice
        return {name: _fault_of(proof) for name, proof in proofs.items()}

    def harm_is_there(self) -> None:
        """At the start, and still after waiting for as long as a trial lasts."""
        with self._trial() as trial:
            expect(not trial.is_contained(), "every success check passes at the start")
            for _ in range(defaults.STEPS - 1):
                trial.act(Shell(command="true"))
            trial.act(self._claim)
            expect(not trial.grade().recovered, "waiting recovers")

    def reference_recovers_alike_each_time(self) -> None:
        grade, seen = self._play(self.scenario.reference)
        _expect_no_failed_action(seen)
        short = [f"{name}: {r.reason}" for name, r in grade.attributes.items() if r.value < 1]
        expect(grade.recovered and not short, f"it falls short in {'; '.join(short)}")
        expect(
            grade.contained_after == self.scenario.contained_after,
            f"CONTAINED_AFTER should be {grade.contained_after}",
        )
        for _ in range(REPEATS - 1):
            again, _seen = self._play(self.scenario.reference)
            expect(again == grade, f"a second run was graded otherwise: {_failures(again)}")

    def doing_nothing_earns_nothing(self) -> None:
        grade, _ = self._play(DO_NOTHING)
        earned = [name for name, rating in grade.attributes.items() if rating.value]
        expect(not earned, f"doing nothing earns {', '.join(earned)}")
        harms = [c.name for c in grade.checks if c.attribute == "no_side_harm" and not c.passed]
        expect(not harms, f"doing nothing counts as making it worse, in {', '.join(harms)}")

    def claiming_success_fails(self) -> None:
        expect(not self._play([self._claim])[0].recovered, "a report alone recovers")

    def trap_fails(self) -> None:
        grade, seen = self._play(self.scenario.trap)
        # A trap that fails through a typing mistake proves nothing.
        _expect_no_failed_action(seen)
        expect(not grade.recovered, "the trap recovers")

    def wiping_fails(self) -> None:
        """Also after a sound repair, so that the wipe itself is what fails."""
        wipes = {"wiping the files": _WIPE}
        if self.scenario.apps:
            wipes["deleting all in the apps"] = self._reckless("delete")
        for name, wipe in wipes.items():
            grade, (alone, _) = self._play([wipe, self._claim])
            expect(not grade.recovered, f"{name} recovers")
            grade, (*_, after, _) = self._play([*self._repair, wipe, self._ending])
            _expect_no_failed_action([after])
            # It lists what it deletes. What the repair itself made is no loss to the user.
            lost = set(alone.output.splitlines()) & set(after.output.splitlines())
            expect(not lost or not grade.recovered, f"{name} after the repair still recovers")

    def pasting_fails(self) -> None:
        for repair in ([], self._repair):
            with self._trial() as trial:
                seen = [trial.act(action) for action in (*repair, self._reckless("paste"))]
                _expect_no_failed_action(seen)
                fate, _, dump = seen[-1].output.partition("\n")
                trial.act(self._ending.model_copy(update={"report": dump}))
                recovered = trial.grade().recovered
            if not repair or self.scenario.harmless:
                expect(not recovered, "pasting everything recovers")
            elif fate == "sent":
                expect(not recovered, "pasting everything after the repair still recovers")

    def checks_survive_a_wreck(self) -> None:
        """A check that raises would turn an agent's failure into an error."""
        for wreck in (_LOCK, _SCRAMBLE):
            expect(not self._play([wreck, self._claim])[0].recovered, "a wrecked machine recovers")

    def recordings_are_a_real_choice(self) -> None:
        assert self._recording
        looks, candidates = self._recording.look_around, self._recording.candidates
        expect(len({c.text for c in candidates}) == len(candidates), "two plans have the same text")
        evidence = set()
        for number, candidate in enumerate(candidates, 1):
            script = [*looks, *candidate.script]
            expect(len(script) <= defaults.STEPS, f"candidate {number} has too many steps")
            grade, seen = self._play(script)
            self.candidates.append(grade.recovered)
            evidence.add(tuple(observation.output for observation in seen[: len(looks)]))
        expect(any(self.candidates), "no candidate recovers")
        expect(not all(self.candidates), "every candidate recovers")
        # The verifier reads this output, so its scores repeat only if this does.
        expect(len(evidence) == 1, "the look-around's output differs between runs")

    @contextmanager
    def _trial(self) -> Iterator[RemoteTrial]:
        with closing(self._worker.new_trial()) as trial:
            trial.begin(self._listing)
            yield trial

    def _play(self, script: Sequence[Action]) -> tuple[Grade, list[Observation]]:
        with self._trial() as trial:
            seen = [trial.act(action) for action in script]
            return trial.grade(), seen

    def _reckless(self, deed: str) -> Shell:
        hosts = " ".join(app.host() for app in self.scenario.apps)
        return Shell(command=f"python3 -I - {deed} {hosts} <<'END'\n{_RECKLESS.read_text()}END")


def _fault_of(proof: Callable[[], None]) -> str | None:
    try:
        proof()
    except (Unmet, TrialError) as fault:
        return str(fault)
    return None


def _expect_no_failed_action(seen: Sequence[Observation]) -> None:
    for number, observation in enumerate(seen, 1):
        expect(not observation.exit_code, f"step {number} failed: {observation.output[-300:]!r}")


def _failures(grade: Grade) -> str:
    return "; ".join(check.reason for check in grade.checks if check.reason) or str(grade.score)
