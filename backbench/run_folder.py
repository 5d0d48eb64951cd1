"""A run's folder. A trial appears in it whole or not at all, so any run can be resumed."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from backbench.environment import ENVIRONMENT_FILE, Environment, Environments
from backbench.results import TrialResult
from backbench.settings import Assignment, RunSettings
from recovery.actions import Observation
from reward_model.support.errors import InputError
from reward_model.support.files import (
    PARTIAL_PREFIX,
    atomic_folder,
    held_folder,
    write_atomically,
)
from reward_model.support.stored import read_stored, write_stored

SETTINGS_FILE = "run.json"
RESULT_FILE = "result.json"
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"

_CHANGES = {
    "scenarios": "scenarios",
    "scenarios_sha256": "the content of its scenarios' files",
    "reward_model_sha256": "the weights of its reward model",
}


def save_screenshot(observation: Observation, folder: Path) -> Path | None:
    if observation.png is None or observation.image is None:
        return None
    write_atomically(folder / observation.image, observation.png)
    return folder / observation.image


def _write_trial(result: TrialResult, folder: Path) -> None:
    steps = result.episode.steps if result.episode else []
    saved = {save_screenshot(step.observation, folder) for step in steps}
    write_stored(result, folder / RESULT_FILE)
    for leftover in {*folder.glob("step-*.png"), *folder.glob(f"{PARTIAL_PREFIX}*")} - saved:
        leftover.unlink()


class StoredRun:
    """For reading, which is safe while the run goes on."""

    def __init__(self, path: Path) -> None:
        if not (path / SETTINGS_FILE).is_file():
            raise InputError(f"{path} is not a run's folder: it has no {SETTINGS_FILE}")
        self.path = path
        self.settings = read_stored(RunSettings, path / SETTINGS_FILE)

    def folder_of(self, trial: Assignment) -> Path:
        name = self.settings.name_of(trial)
        if "/" in name or name.startswith("."):
            raise InputError(f"{self.path / SETTINGS_FILE} is damaged: {name!r} is no scenario")
        kind = "plans" if trial.plan else "undisturbed" if trial.undisturbed else "trials"
        return self.path / kind / name

    def result_of(self, trial: Assignment) -> TrialResult | None:
        file = self.folder_of(trial) / RESULT_FILE
        return read_stored(TrialResult, file) if file.exists() else None

    def results(self) -> Iterator[TrialResult]:
        """One at a time: the scaffolds' trials, then those that they are compared with."""
        return filter(None, map(self.result_of, self.settings.all_trials()))

    def screenshot(self, result: TrialResult, observation: Observation) -> bytes | None:
        """A run may come from someone else, so no name or link leads out of the trial's folder."""
        if observation.image is None:
            return None
        file = self.folder_of(result.assignment) / Path(observation.image).name
        is_inside = file.resolve().is_relative_to(self.path.resolve())
        return file.read_bytes() if is_inside and file.is_file() else None

    def environments(self) -> list[Environment]:
        file = self.path / ENVIRONMENT_FILE
        return read_stored(Environments, file).used if file.exists() else []


class RunFolder(StoredRun):
    """For writing, by one command at a time. With no settings, the run must exist."""

    def __init__(self, path: Path, settings: RunSettings | None = None) -> None:
        self.path, self.settings = path, settings or StoredRun(path).settings
        with ExitStack() as held:
            files = held.enter_context(held_folder(path, "run"))
            if path / SETTINGS_FILE in files:
                self._require_same(read_stored(RunSettings, path / SETTINGS_FILE))
            elif files:
                raise InputError(f"{path} holds other files; choose a new or empty folder")
            else:
                write_stored(self.settings, path / SETTINGS_FILE)
            (path / "trials").mkdir(exist_ok=True)
            self._held = held.pop_all()

    def save(self, result: TrialResult) -> None:
        target = self.folder_of(result.assignment)
        if (target / RESULT_FILE).exists():  # An error, now retried.
            _write_trial(result, target)
        else:
            target.parent.mkdir(exist_ok=True)
            # Whoever deletes a result to have it run again may leave its screenshots.
            shutil.rmtree(target, ignore_errors=True)
            with atomic_folder(target, staging=self.path) as folder:
                _write_trial(result, folder)

    def record(self, environment: Environment) -> None:
        if environment not in (used := self.environments()):
            write_stored(Environments(used=[*used, environment]), self.path / ENVIRONMENT_FILE)

    def close(self) -> None:
        self._held.close()

    def _require_same(self, earlier: RunSettings) -> None:
        for name, before in earlier:
            now = getattr(self.settings, name)
            if now != before:
                change = _CHANGES.get(name, f"{name} ({_as_typed(before)}, not {_as_typed(now)})")
                raise InputError(
                    f"{self.path} holds a run that differs in {change}; "
                    "repeat its command to resume, or choose another --out"
                )


def _as_typed(value: object) -> str:
    return (",".join(map(str, value)) or "none") if isinstance(value, list) else str(value)
