"""Loading base models, from the local cache when they are there."""

import os
from pathlib import Path
from typing import Any

from transformers.utils import logging as transformers_logging

from reward_model.support.errors import InputError, one_line


def from_pretrained(loader: Any, name: str, **options: Any) -> Any:
    """`loader.from_pretrained`, with no remote code and a one-line error."""
    # Layers are dropped on purpose, and transformers would list every unused weight.
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    options["trust_remote_code"] = False
    try:
        return _whole(loader.from_pretrained(name, local_files_only=True, **options))
    except (OSError, ValueError, TypeError) as error:
        if Path(name).exists():
            raise InputError(f"cannot load the model in {name}: {one_line(error)}") from error
    try:
        return _whole(loader.from_pretrained(name, **options))
    except (OSError, ValueError) as error:
        offline = " (HF_HUB_OFFLINE is set)" if os.environ.get("HF_HUB_OFFLINE") else ""
        raise InputError(
            f"cannot load the model {name}{offline}; check the name, or fetch it with "
            f"`hf download {name}`: {one_line(error, 160)}"
        ) from error


def _whole(loaded: Any) -> Any:
    """Given a config and no vocabulary, transformers makes an empty tokenizer and says nothing."""
    tokenizer = getattr(loaded, "tokenizer", loaded)
    # By its tokens and not its length, since DeBERTa's counts some of them twice.
    has_vocabulary = hasattr(tokenizer, "get_added_vocab")
    if has_vocabulary and tokenizer.get_vocab().keys() <= tokenizer.get_added_vocab().keys():
        raise ValueError("its tokenizer's files are missing")
    return loaded
