"""The training loop. A kill, or another number of processes, does not change its result."""

import math
import time
from collections.abc import Iterator, Sequence

import torch
from rich.progress import Progress
from torch import Tensor

from reward_model.network import RewardNetwork, batches
from reward_model.settings import TrainingSettings
from reward_model.support.errors import InputError
from reward_model.training.checkpoint import Checkpoint, Epoch, History
from reward_model.training.examples import Example, Examples, renumbered
from reward_model.training.loss import Contests

CHECKPOINT_SECONDS = 60
# How much the ratings count beside the choices.
RATINGS_WEIGHT = 0.5


class FineTuning:
    def __init__(
        self,
        network: RewardNetwork,
        examples: Examples,
        held_out: Examples | None,
        settings: TrainingSettings,
        checkpoint: Checkpoint,
        progress: Progress,
    ) -> None:
        """Keeps the epoch that does best on `held_out`, and stops when that no longer improves."""
        self._network = network
        self._examples = examples
        self._held_out = held_out
        self._settings = settings
        self._checkpoint = checkpoint
        self._progress = progress
        self._weights = {n: w for n, w in network.named_parameters() if w.requires_grad}
        self._best: dict[str, Tensor] = {}
        self._optimizer = torch.optim.AdamW(self._weights.values(), fused=True)
        self._history = History(job=checkpoint.job)
        self._steps_per_epoch = math.ceil(len(examples.items) / settings.situations_per_step)
        self._saved_at = time.monotonic()
        ratings = torch.cat([item.ratings for item in examples.items])
        variance = (ratings - ratings.nanmean(0)).square().nanmean(0)
        self._spread = torch.where(variance > 0, variance.sqrt(), 1).to(examples.processes.device)

    def resume(self) -> bool:
        if not self._checkpoint.is_of_this_job():
            return False
        self._history, tensors = self._checkpoint.read(like=self._named_weights())
        state = self._optimizer.state_dict()
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            if part == "best":
                self._best[name] = tensor
            elif part == "weights":
                self._weights[name].data.copy_(tensor)
            else:
                state["state"].setdefault(int(name), {})[part] = tensor.clone()
        self._optimizer.load_state_dict(state)
        self._progress.console.print(f"Resuming after step {self._history.step}")
        return True

    def run(self) -> History:
        history, settings = self._history, self._settings
        if not history.epochs:
            self._end_epoch(None)
        for epoch in range(len(history.epochs), settings.epochs + 1):
            if epoch - 1 - history.best_epoch >= settings.patience:
                self._progress.console.print("Stopping early: the held-out loss is not falling")
                break
            order = self._examples.shuffled(f"{settings.seed}/{epoch}")
            size = settings.situations_per_step
            done = history.step - (epoch - 1) * self._steps_per_epoch
            starts = range(done * size, len(order), size)
            for start in self._progress.track(starts, description=f"Epoch {epoch}"):
                self.step(order[start : start + size])
                if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
                    self._save()
                    if not self._progress.console.is_terminal:
                        steps = settings.epochs * self._steps_per_epoch
                        self._progress.console.print(f"Step {history.step} of {steps}")
            self._end_epoch(history.loss / self._examples.weight)
        for name, tensor in self._best.items():
            self._weights[name].data.copy_(tensor)
        return history

    def step(self, batch: Sequence[Example]) -> None:
        weight = sum(item.weight for item in batch)
        ratings = max(1, sum(int(item.ratings.isfinite().sum()) for item in batch))
        total = torch.zeros(())
        for items in self._passes(self._examples.fair_share(batch)):
            loss, predicted = self._judge(items)
            given = torch.cat([item.ratings for item in items]).to(predicted.device)
            errors = (predicted - given.nan_to_num()) * given.isfinite() / self._spread
            (loss / weight + RATINGS_WEIGHT * errors.square().sum() / ratings).backward()
            total += loss.item()
        self._history.loss += self._examples.total(total).item()
        if self._examples.processes.num_processes > 1:
            self._sum_gradients()
        size = torch.nn.utils.clip_grad_norm_(self._weights.values(), 1.0)
        if not (math.isfinite(self._history.loss) and size.isfinite()):
            self._checkpoint.remove()  # Other settings could not use the folder otherwise.
            raise InputError("training diverged; lower --learning-rate")
        self._optimizer.param_groups[0]["lr"] = self._learning_rate()
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._history.step += 1

    def _passes(self, items: Sequence[Example]) -> Iterator[list[Example]]:
        return batches(sorted(items, key=len), len, self._network.tokens_per_pass)

    def _judge(self, items: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """The summed loss on their contests, and the ratings of all their plans."""
        scores, ratings = self._network([encoded for item in items for encoded in item.inputs])
        contests = [contest for own in renumbered(items) for contest in own]
        return Contests(contests, scores.device).loss(scores), ratings

    def _sum_gradients(self) -> None:
        weights = list(self._weights.values())
        own = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
        summed = self._examples.total(torch.cat([gradient.flatten() for gradient in own]))
        for weight, part in zip(weights, summed.split([w.numel() for w in weights]), strict=True):
            weight.grad = part.view_as(weight)

    def _learning_rate(self) -> float:
        """It rises over the first tenth of the steps, and then falls to nothing."""
        step, steps = self._history.step, self._settings.epochs * self._steps_per_epoch
        warm_up = max(1, steps // 10)
        share = min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
        return (self._settings.learning_rate or 0) * share

    def _end_epoch(self, training_loss: float | None) -> None:
        history, epoch = self._history, Epoch(training_loss=training_loss)
        if self._held_out:
            total = torch.zeros(())
            with torch.no_grad():
                for items in self._passes(self._held_out.fair_share(self._held_out.items)):
                    total += self._judge(items)[0].item()
            epoch.held_out_loss = self._held_out.total(total).item() / self._held_out.weight
        history.epochs.append(epoch)
        history.loss = 0
        if self._held_out and history.epochs[history.best_epoch] is epoch:
            self._best = {
                name: w.detach().to("cpu", copy=True) for name, w in self._weights.items()
            }
        self._save()
        if losses := [f"{k.replace('_', ' ')} {v:.3f}" for k, v in epoch if v is not None]:
            self._progress.console.print(f"Epoch {len(history.epochs) - 1}: {', '.join(losses)}")

    def _named_weights(self) -> dict[str, Tensor]:
        return {f"weights/{name}": weight for name, weight in self._weights.items()}

    def _save(self) -> None:
        if self._examples.processes.is_main_process:
            tensors = self._named_weights()
            tensors |= {f"best/{name}": tensor for name, tensor in self._best.items()}
            for number, state in self._optimizer.state_dict()["state"].items():
                tensors |= {f"{part}/{number}": tensor for part, tensor in state.items()}
            self._checkpoint.write(self._history, tensors)
        self._saved_at = time.monotonic()
