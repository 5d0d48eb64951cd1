"""`backbench validate`: evidence, from real trials, that a scenario's checks can be trusted."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from multiprocessing.pool import ThreadPool

from pydantic import BaseModel, computed_field

from backbench.catalogue import Listing
from backbench.sandbox.choice import SandboxKind
from backbench.scenario import load_recording, load_scenario
from backbench.trials.worker import WarmWorker
from backbench.validation.playing import Proofs
from backbench.validation.proofs import ScenarioProofs
from backbench.validation.task_proofs import TaskProofs


class Verdict(BaseModel):
    id: str
    # Each proof, with what is wrong if it failed.
    proofs: dict[str, str | None]
    # Whether each recorded candidate recovered, if there are any.
    candidates: list[bool]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def sound(self) -> bool:
        return not any(self.proofs.values())

    def __str__(self) -> str:
        held = ", ".join(name for name, fault in self.proofs.items() if not fault)
        if self.candidates:
            held += f" ({sum(self.candidates)} of {len(self.candidates)} recover)"
        # A scenario that cannot be built fails every proof for the one reason.
        faults = ""
        for fault in dict.fromkeys(filter(None, self.proofs.values())):
            names = ", ".join(name for name, why in self.proofs.items() if why == fault)
            faults += f"\n    {names}: {fault}"
        return f"{'ok  ' if self.sound else 'FAIL'} {self.id}: {held}{faults}"


def validate_all(
    listings: Sequence[Listing], jobs: int, sandbox: SandboxKind = "bubblewrap"
) -> Iterator[Verdict]:
    """A file that cannot be read is refused before any trial starts."""
    cases = [
        (
            listing,
            load_scenario(listing),
            load_recording(listing) if listing.path.with_suffix(".toml").exists() else None,
        )
        for listing in listings
    ]
    with closing(WarmWorker(sandbox)) as worker, ThreadPool(jobs) as pool:
        proofs = [
            TaskProofs(worker, listing, scenario)
            if scenario.track
            else ScenarioProofs(worker, listing, scenario, recording)
            for listing, scenario, recording in cases
        ]
        yield from pool.imap(_judge, proofs)


def _judge(proofs: Proofs) -> Verdict:
    return Verdict(id=proofs.scenario.id, proofs=proofs.run(), candidates=proofs.candidates)
