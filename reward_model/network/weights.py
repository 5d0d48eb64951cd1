"""Files of weights."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from reward_model.support.errors import InputError, one_line
from reward_model.support.files import write_atomically


def write_weights(
    path: Path, weights: Mapping[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    # save_file would make it unreadable to other accounts, whatever the umask.
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in weights.items()}
    write_atomically(path, save(tensors, metadata))


def read_weights(path: Path, like: Mapping[str, Tensor] | None = None) -> dict[str, Tensor]:
    """With `like`, a missing tensor is an error, and does not keep its random start."""
    if not path.is_file():
        raise InputError(f"{path} is missing; the model cannot score without it")
    try:
        found = load_file(path)
    except SafetensorError as error:
        raise InputError(f"{path} is damaged: {one_line(error)}") from error
    if like is not None:
        require_fit(path, found, like)
    return found


def require_fit(path: Path, found: Mapping[str, Tensor], like: Mapping[str, Tensor]) -> None:
    for name in sorted(found.keys() | like.keys()):
        if name not in found or name not in like or found[name].shape != like[name].shape:
            raise InputError(f"{path} does not fit its base model, starting at {name}")
