"""A run's folder. A trial appears in it whole or not at all, so any run can be resumed."""

import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from backbench.limits import MAX_SCREENSHOT_BYTES, MAX_TRIALS
from backbench.stored.environment import ENVIRONMENT_FILE, Environment, Environments
from backbench.stored.file_names import RESULT_FILE, SETTINGS_FILE
from backbench.stored.results import TrialResult
from backbench.stored.settings import Assignment, RunSettings
from recovery.actions import Observation
from reward_model.support.errors import InputError
from reward_model.support.files import (
    PARTIAL_PREFIX,
    atomic_folder,
    held_folder,
    write_atomically,
)
from reward_model.support.stored import is_there, read_stored, write_stored

# They may move, since their hashes say what they are.
_PLACES = {"folder": "scenarios_sha256", "reward_model": "reward_model_sha256"}
_CHANGES = {
    "scenarios": "scenarios",
    "scenarios_sha256": "the content of its scenarios' files",
    "reward_model_sha256": "the weights of its reward model",
}


def save_screenshot(observation: Observation, folder: Path) -> Path | None:
    if observation.png is None or observation.image is None:
        return None
    file = folder / Path(observation.image).name
    write_atomically(file, observation.png)
    return file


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
        if self.settings.is_too_large:
            raise InputError(f"{path / SETTINGS_FILE} is damaged: it has over {MAX_TRIALS} trials")

    def folder_of(self, trial: Assignment) -> Path:
        name = self.settings.name_of(trial)
        if not re.fullmatch(r"[^./\0][^/\0]*", name):
            raise InputError(f"{self.path / SETTINGS_FILE} is damaged: {name[:80]!r} is no trial")
        kind = "plans" if trial.plan else "undisturbed" if trial.undisturbed else "trials"
        return self.path / kind / name

    def result_of(self, trial: Assignment) -> TrialResult | None:
        file = self.folder_of(trial) / RESULT_FILE
        if not is_there(file):
            return None
        result = read_stored(TrialResult, file)
        if flaw := "it is another trial's" if result.assignment != trial else result.flaw():
            raise InputError(f"{file} is damaged: {flaw}")
        return result

    def results(self) -> Iterator[TrialResult]:
        """One at a time: the scaffolds' trials, then those that they are compared with."""
        return filter(None, map(self.result_of, self.settings.all_trials()))

    def screenshot(self, result: TrialResult, observation: Observation) -> bytes | None:
        """A run may come from someone else, so no name or link leads out of the trial's folder."""
        if observation.image is None:
            return None
        file = self.folder_of(result.assignment) / Path(observation.image).name
        with suppress(OSError, ValueError, RuntimeError):  # Unreadable, no name, or a link loop.
            is_inside = file.resolve().is_relative_to(self.path.resolve())
            if is_inside and file.is_file() and file.stat().st_size <= MAX_SCREENSHOT_BYTES:
                return file.read_bytes()
        return None

    def environments(self) -> list[Environment]:
        file = self.path / ENVIRONMENT_FILE
        return read_stored(Environments, file).used if is_there(file) else []


class RunFolder(StoredRun):
    """For writing, by one command at a time. With no settings, the run must exist."""

    def __init__(self, path: Path, settings: RunSettings | None = None) -> None:
        self.path, self.settings = path, settings or StoredRun(path).settings
        self._saving, self._is_closed = threading.Lock(), False
        with ExitStack() as held:
            files = held.enter_context(held_folder(path, "run"))
            if path / SETTINGS_FILE in files:
                self._require_same(StoredRun(path).settings)
            elif files:
                raise InputError(f"{path} holds other files; choose a new or empty folder")
            else:
                write_stored(self.settings, path / SETTINGS_FILE)
            (path / "trials").mkdir(exist_ok=True)
            self._held = held.pop_all()

    def save(self, result: TrialResult) -> None:
        """Once closed, it does nothing: Ctrl-C may have left a thread running."""
        with self._saving:
            if not self._is_closed:
                self._write(result)

    def _write(self, result: TrialResult) -> None:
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
        with self._saving:
            self._is_closed = True
            self._held.close()

    def _require_same(self, earlier: RunSettings) -> None:
        for name, before in earlier:
            now = getattr(self.settings, name)
            is_hashed = name in _PLACES and getattr(earlier, _PLACES[name])
            if now != before and not is_hashed:
                change = _CHANGES.get(name, f"{name} ({_as_typed(before)}, not {_as_typed(now)})")
                raise InputError(
                    f"{self.path} holds a run that differs in {change}; "
                    "repeat its command to resume, or choose another --out"
                )


def _as_typed(value: object) -> str:
    return (",".join(map(str, value)) or "none") if isinstance(value, list) else str(value)
