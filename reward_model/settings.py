"""Training settings. Apart from the trainer, so that `--help` needs no torch."""

from dataclasses import dataclass

DEFAULT_BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The top layers of a language model serve next-token prediction; the middle ones judge better.
DEFAULT_BASE_LAYERS = 18


@dataclass(frozen=True)
class TrainingSettings:
    base: str = DEFAULT_BASE
    layers: int | None = None
    epochs: int = 2
    learning_rate: float = 2e-4
    seed: int = 0
    lora_rank: int = 8
    situations_per_step: int = 4
    head_penalty: float = 0.01
