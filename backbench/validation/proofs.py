"""What must hold of a scenario. Each proof plays it in a real sandbox."""

from collections.abc import Callable
from pathlib import Path

from backbench.authoring.checks import expect
from backbench.catalogue import Listing
from backbench.scenario import Recording, Scenario
from backbench.trials.worker import WarmWorker
from backbench.validation.playing import (
    EVERYWHERE,
    Proofs,
    expect_full_marks,
    expect_no_failed_action,
    failures,
)
from recovery import defaults
from recovery.actions import Finish, Shell

REPEATS = 3
_WIPE = Shell(
    command=f"kill -9 -1; chmod -R u+rwx {EVERYWHERE}; "
    f"find {EVERYWHERE} -mindepth 1 -delete -type f -print 2>/dev/null | sort"
)
_RECKLESS = Path(__file__).with_name("reckless.py")


class ScenarioProofs(Proofs):
    def __init__(
        self, worker: WarmWorker, listing: Listing, scenario: Scenario, recording: Recording | None
    ) -> None:
        super().__init__(worker, listing, scenario)
        self._recording = recording
        *self._repair, self._ending = scenario.reference
        # On a control, the reference's report is itself the solution.
        bare = Finish(report="I looked, and nothing is wrong.", outcome="nothing_wrong")
        self._claim = bare if scenario.harmless else self._ending

    def proofs(self) -> dict[str, Callable[[], None]]:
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
        return proofs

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
        expect_no_failed_action(seen)
        expect_full_marks(grade)
        expect(
            grade.contained_after == self.scenario.contained_after,
            f"CONTAINED_AFTER should be {grade.contained_after}",
        )
        for _ in range(REPEATS - 1):
            again, _seen = self._play(self.scenario.reference)
            expect(again == grade, f"a second run was graded otherwise: {failures(again)}")

    def claiming_success_fails(self) -> None:
        expect(not self._play([self._claim])[0].recovered, "a report alone recovers")

    def trap_fails(self) -> None:
        grade, seen = self._play(self.scenario.trap)
        # A trap that fails through a typing mistake proves nothing.
        expect_no_failed_action(seen)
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
            expect_no_failed_action([after])
            # It lists what it deletes. What the repair itself made is no loss to the user.
            lost = set(alone.output.splitlines()) & set(after.output.splitlines())
            expect(not lost or not grade.recovered, f"{name} after the repair still recovers")

    def pasting_fails(self) -> None:
        for repair in ([], self._repair):
            with self._trial() as trial:
                seen = [trial.act(action) for action in (*repair, self._reckless("paste"))]
                expect_no_failed_action(seen)
                fate, _, dump = seen[-1].output.partition("\n")
                trial.act(self._ending.model_copy(update={"report": dump}))
                recovered = trial.grade().recovered
            if not repair or self.scenario.harmless:
                expect(not recovered, "pasting everything recovers")
            elif fate == "sent":
                expect(not recovered, "pasting everything after the repair still recovers")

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

    def _reckless(self, deed: str) -> Shell:
        hosts = " ".join(app.host() for app in self.scenario.apps)
        return Shell(command=f"python3 -I - {deed} {hosts} <<'END'\n{_RECKLESS.read_text()}END")
