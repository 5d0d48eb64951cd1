"""All that an unfinished run needs to go on, in one file that is replaced whole."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from torch import Tensor

from reward_model.folder import CHECKPOINT_FILE
from reward_model.network.weights import read_weights, require_fit, write_weights
from reward_model.support.errors import InputError, one_line
from reward_model.support.stored import parse_stored


class Epoch(BaseModel):
    """Epoch 0 is the heads alone."""

    training_loss: float | None = None
    held_out_loss: float | None = None


class History(BaseModel):
    version: int = 1
    # A hash of the settings and the data.
    job: str
    step: int = 0
    # Summed over the epoch so far.
    loss: float = 0
    epochs: list[Epoch] = []

    @property
    def best_epoch(self) -> int:
        """With nothing held out, the last."""
        losses = [epoch.held_out_loss for epoch in self.epochs if epoch.held_out_loss is not None]
        return losses.index(min(losses)) if losses else len(self.epochs) - 1


class Checkpoint:
    def __init__(self, folder: Path, job: str) -> None:
        self.job = job
        self._path = folder / CHECKPOINT_FILE

    def is_of_this_job(self) -> bool:
        """False if there is none. Another job's is an error."""
        if self._path.exists() and self._history().job != self.job:
            raise InputError(
                f"{self._path.parent} holds an unfinished run with other data or settings; "
                "repeat that command, or choose a new folder"
            )
        return self._path.exists()

    def read(self, like: Mapping[str, Tensor]) -> tuple[History, dict[str, Tensor]]:
        """`like` are tensors that it must have. The base model may have changed meanwhile."""
        tensors = read_weights(self._path)
        require_fit(self._path, {name: tensors[name] for name in like if name in tensors}, like)
        return self._history(), tensors

    def write(self, history: History, tensors: Mapping[str, Tensor]) -> None:
        write_weights(self._path, tensors, {"history": history.model_dump_json()})

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    def _history(self) -> History:
        try:
            with safe_open(self._path, "pt") as file:
                history = (file.metadata() or {}).get("history", "")
        except SafetensorError as error:
            raise InputError(f"{self._path} is damaged: {one_line(error)}") from error
        return parse_stored(History, history, self._path)
