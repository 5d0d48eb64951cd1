"""Loading base models, from the local cache when they are there, with no pickle or remote code."""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from transformers import AutoConfig
from transformers.utils import logging as transformers_logging
from transformers.utils.hub import cached_file

from reward_model.support.errors import InputError, one_line
from reward_model.support.text import first_few

# Unless the user has set them otherwise.
_SETTINGS = {
    # Kernels are code from the hub, which `trust_remote_code` does not cover.
    "USE_HUB_KERNELS": "NO",
    # Else, for a model with only pickles, it has a bot open a pull request there, and loads that.
    "DISABLE_SAFETENSORS_CONVERSION": "1",
}
_INDEX = "model.safetensors.index.json"


def from_pretrained(loader: Any, name: str, **options: Any) -> Any:
    """`loader.from_pretrained` for one of the `Auto` classes, with a one-line error."""
    is_local = os.path.exists(name)
    if (is_local or os.path.isabs(name)) and not os.path.isdir(name):
        raise InputError(f"cannot load the model in {name}: there is no such folder")
    # Layers are dropped on purpose, and transformers would list every unused weight.
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    # A damaged file raises whatever its reader does, and those errors have no common base.
    try:
        return _load(loader, name, local_files_only=True, **options)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if is_local:
            raise InputError(f"cannot load the model in {name}: {one_line(error)}") from error
    _announce(name)
    try:
        return _load(loader, name, local_files_only=False, **options)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        offline = " (HF_HUB_OFFLINE is set)" if os.environ.get("HF_HUB_OFFLINE") else ""
        raise InputError(
            f"cannot load the model {name}{offline}; check the name and the network, or fetch it "
            f"with `hf download {name}`: {one_line(error, 160)}"
        ) from error


@cache
def _announce(name: str) -> None:
    """Once, though a model's config, tokenizer and weights are fetched apart."""
    if sys.stderr.isatty():
        print(f"Downloading {name} into the Hugging Face cache…", file=sys.stderr)


def _load(loader: Any, name: str, **options: Any) -> Any:
    with _cautious_settings():
        if loader.__name__.startswith("AutoModel"):
            return _load_weights(loader, name, options)
        return _whole(loader.from_pretrained(name, trust_remote_code=False, **options))


@contextmanager
def _cautious_settings() -> Iterator[None]:
    """Only for a moment, since the process may be someone's own program."""
    added = {name: value for name, value in _SETTINGS.items() if name not in os.environ}
    os.environ.update(added)
    # With no network, the client's warnings of each retry would bury the one line that helps.
    level = (client := logging.getLogger("huggingface_hub")).level
    client.setLevel(logging.ERROR)
    try:
        yield
    finally:
        client.setLevel(level)
        for name in added:
            os.environ.pop(name, None)


def _load_weights(loader: Any, name: str, options: dict[str, Any]) -> Any:
    place: dict[str, Any] = {
        key: options[key] for key in ("local_files_only", "cache_dir") if key in options
    }
    config = options.get("config") or _load(AutoConfig, name, **place)
    _refuse_pickles(name, config, place)
    # The config's own choice of attention may be a kernel on the hub.
    options = {"attn_implementation": None} | options | {"use_safetensors": True}
    model, report = loader.from_pretrained(
        name,
        trust_remote_code=False,
        output_loading_info=True,
        adapter_kwargs=place,  # Or it asks the hub for an adapter, even of a cached model.
        **options,
    )
    # It fills these in at random. Many encoders are saved without the pooler, which nothing reads.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise InputError(f"the weights of {name} lack {first_few(missing)}")
    return model


def _refuse_pickles(name: str, config: Any, place: dict[str, Any]) -> None:
    """`use_safetensors` covers neither an adapter, nor the files that a config or index names."""

    def find(file: str) -> str | None:
        with suppress(OSError):
            return cached_file(name, file, **place)
        return None

    if find("adapter_config.json"):
        raise InputError(f"{name} holds an adapter; merge that into its model first")
    files = [getattr(config, "transformers_weights", None) or _INDEX]
    if files[0].endswith(".json"):
        index = find(files[0])
        files = list(json.loads(Path(index).read_bytes())["weight_map"].values()) if index else []
    if pickles := [file for file in files if not file.endswith(".safetensors")]:
        raise InputError(f"{name} has weights in {pickles[0]}, and only safetensors are loaded")


def _whole(loaded: Any) -> Any:
    """Given a config and no vocabulary, transformers makes an empty tokenizer and says nothing."""
    tokenizer = getattr(loaded, "tokenizer", loaded)
    # By its tokens and not its length, since DeBERTa's counts some of them twice.
    has_vocabulary = hasattr(tokenizer, "get_added_vocab")
    if has_vocabulary and tokenizer.get_vocab().keys() <= tokenizer.get_added_vocab().keys():
        raise ValueError("its tokenizer's files are missing")
    return loaded
