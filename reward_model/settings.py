"""Settings. Apart from the code that uses them, so that `--help` needs no torch."""

from dataclasses import dataclass
from typing import Literal

# Not the shipped model's base, which is slower: see docs/figures.md.
DEFAULT_BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The top layers of a language model serve next-token prediction; the middle ones judge better.
DEFAULT_BASE_LAYERS = 18
DEFAULT_LORA_RANK = 8
MAX_LORA_RANK = 1024
DEFAULT_TOKENS = 2048
MIN_TOKENS = 32
MAX_TOKENS = 32_768
LORA_LEARNING_RATE = 2e-4
FULL_LEARNING_RATE = 2e-5
# The variable that holds the token of a local server.
TOKEN_SETTING = "HARM_RECOVERY_TOKEN"

Precision = Literal["float32", "bfloat16"]


@dataclass(frozen=True)
class TrainingSettings:
    """None means the usual value for the base and the kind of training."""

    base: str | None = None
    # A model folder, or "shipped". That fixes the base, the layers and the rank.
    start_from: str | None = None
    layers: int | None = None
    # 0 trains all of the base's weights, with no adapter.
    lora_rank: int | None = None
    max_tokens: int | None = None
    epochs: int = 2
    patience: int = 2
    learning_rate: float | None = None
    situations_per_step: int = 4
    dev_share: float = 0.1
    seed: int = 0
    precision: Precision = "float32"
