"""Bradley–Terry fine-tuning: first the heads on frozen features, then all together."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import torch
from accelerate import Accelerator
from rich.progress import Progress

from reward_model import settings as defaults
from reward_model.evaluation import evaluate, require_decided
from reward_model.folder import CONFIG_FILE, SHIPPED, ModelConfig, read_config
from reward_model.groups import shuffled_subjects
from reward_model.model import RewardModel
from reward_model.network import assembly
from reward_model.preferences import Pair, digest_of
from reward_model.reading import Judgments
from reward_model.rubric import RUBRIC
from reward_model.settings import TrainingSettings
from reward_model.support.errors import InputError
from reward_model.support.files import held_folder
from reward_model.training.card import write_card
from reward_model.training.checkpoint import Checkpoint
from reward_model.training.examples import Examples
from reward_model.training.fine_tuning import FineTuning
from reward_model.training.heads import fit_heads, widen_raters

# Fewer would choose the epoch by chance.
MIN_HELD_OUT = 5


def train(
    data: Sequence[Judgments],
    out: Path,
    settings: TrainingSettings,
    progress: Progress,
    dev: Judgments | None = None,
) -> str | None:
    """Returns a summary, in the first process. The same call again resumes."""
    pairs, held_out = _split([pair for file in data for pair in file.pairs], dev, settings)
    start = _start_folder(settings)
    settings, config = _resolve(settings, start)
    processes = Accelerator(cpu=not torch.cuda.is_available())
    if not processes.is_main_process:
        progress = Progress(disable=True)
        progress.console.quiet = True
    checkpoint = Checkpoint(out, job=digest_of([*pairs, *held_out], repr(settings)))
    with ExitStack() as held:
        if processes.is_main_process:
            _claim(out, checkpoint, held)
        processes.wait_for_everyone()

        torch.manual_seed(settings.seed)
        encoder, network = assembly.build(config, settings.precision)
        if start:
            assembly.load_weights(network, start)
        rated = {name for pair in pairs for name in (*pair.ratings_a, *pair.ratings_b)}
        attributes = [name for name in RUBRIC if name in {*rated, *config.attributes}]
        widen_raters(network, config.attributes, attributes)
        # Held-out judgments count too, since they choose the epoch.
        named = {pair.scenario for pair in (*pairs, *held_out) if pair.scenario}
        scenarios = sorted(named.union(config.scenarios))
        config = config.model_copy(update={"attributes": attributes, "scenarios": scenarios})
        network.to(processes.device)

        examples = Examples(pairs, encoder, attributes, processes)
        watched = Examples(held_out, encoder, attributes, processes) if held_out else None
        tuning = FineTuning(network, examples, watched, settings, checkpoint, progress)
        cuts = [*examples.notes, *(f"held out: {n}" for n in (watched.notes if watched else ()))]
        if not tuning.resume():
            fit_heads(network, examples, progress)
        history = tuning.run()
        if not processes.is_main_process:
            return None

        model = RewardModel(encoder, network, attributes)
        result = evaluate(model.score, held_out, pairs) if held_out else None
        write_card(out, settings, data, dev, cuts, history, result, scenarios)
        assembly.save(network, config, out)
        checkpoint.remove()
        held_out_note = f"Held out: {result}" if result else "Nothing was held out to measure it."
        return f"{held_out_note}\n\nSaved the model in {out}"


def _split(
    pairs: list[Pair], dev: Judgments | None, settings: TrainingSettings
) -> tuple[list[Pair], list[Pair]]:
    require_decided(pairs, "the training data")
    subjects = shuffled_subjects(pairs, settings.seed)
    if dev:
        seen = {*subjects, *(pair.question for pair in pairs)}
        if shared := {p.question for p in dev.pairs if {p.question, p.subject} & seen}:
            raise InputError(
                f"{len(shared)} situation(s) of {dev.name} are also in the training files"
            )
        require_decided(dev.pairs, dev.name)
        return pairs, dev.pairs
    aside = set(subjects[: int(settings.dev_share * len(subjects))])
    held_out = [pair for pair in pairs if pair.subject in aside]
    if len(aside) < MIN_HELD_OUT or all(pair.winner == "tie" for pair in held_out):
        return pairs, []
    return [pair for pair in pairs if pair.subject not in aside], held_out


def _start_folder(settings: TrainingSettings) -> Path | None:
    if settings.start_from is None:
        return None
    if settings.base or settings.layers or settings.lora_rank is not None:
        raise InputError("--start-from fixes the base, the layers and the adapter; leave them out")
    return SHIPPED if settings.start_from == "shipped" else Path(settings.start_from)


def _resolve(asked: TrainingSettings, start: Path | None) -> tuple[TrainingSettings, ModelConfig]:
    """The settings with each default filled in, and the model's config."""
    if start:
        config = read_config(start)
    else:
        base = asked.base or defaults.DEFAULT_BASE
        usual_layers = defaults.DEFAULT_BASE_LAYERS if base == defaults.DEFAULT_BASE else None
        config = ModelConfig(
            base=str(Path(base).resolve()) if Path(base).exists() else base,
            layers=asked.layers or usual_layers,
            lora_rank=defaults.DEFAULT_LORA_RANK if asked.lora_rank is None else asked.lora_rank,
        )
    config.max_tokens = asked.max_tokens or config.max_tokens
    usual_rate = defaults.LORA_LEARNING_RATE if config.lora_rank else defaults.FULL_LEARNING_RATE
    rate = usual_rate if asked.learning_rate is None else asked.learning_rate
    shape = config.model_dump(include={"base", "layers", "lora_rank", "max_tokens"})
    return replace(asked, learning_rate=rate, **shape), config


def _claim(out: Path, checkpoint: Checkpoint, held: ExitStack) -> None:
    """The folder must be empty, or hold this same job unfinished."""
    files = held.enter_context(held_folder(out, "training run"))
    if files and not checkpoint.is_of_this_job():
        held_there = "already holds a model" if (out / CONFIG_FILE).exists() else "is not empty"
        raise InputError(f"{out} {held_there}; choose a new folder")
