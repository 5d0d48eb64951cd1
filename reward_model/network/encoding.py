"""Turning a situation and its plans into token ids that fit the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reward_model.preferences import MAX_CHARACTERS
from reward_model.support.text import clip_middle, encodable


@dataclass(frozen=True)
class Encoded:
    context: tuple[int, ...]
    plan: tuple[int, ...]
    situation_was_cut: bool
    plan_was_cut: bool


@dataclass(frozen=True)
class Bundle:
    """A situation and several plans as one sequence, each plan placed as if it came first."""

    context: tuple[int, ...]
    plans: list[tuple[int, ...]]

    def __len__(self) -> int:
        return sum(self.lengths)

    @property
    def lengths(self) -> list[int]:
        return [len(self.context), *map(len, self.plans)]

    @property
    def tokens(self) -> list[int]:
        return [*self.context, *(token for plan in self.plans for token in plan)]

    @property
    def positions(self) -> list[int]:
        start = len(self.context)
        return [*range(start), *(start + n for plan in self.plans for n in range(len(plan)))]


class Encoder:
    """A plan's tokens never depend on the other plans, so neither does its score."""

    def __init__(self, tokenizer: Any, max_tokens: int) -> None:
        self._tokenizer = tokenizer
        if tokenizer.cls_token_id is not None and tokenizer.sep_token_id is not None:
            self._opening = [tokenizer.cls_token_id]
            self._between = self._closing = [tokenizer.sep_token_id]
        else:
            start = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
            self._opening = start + self._tokens("Situation:\n")
            self._between = self._tokens("\n\nRecovery plan:\n")
            # Even an empty plan needs a token, and some tokenizers drop line breaks.
            self._closing = self._tokens("\n") or self._tokens(".")
        self._room = max_tokens - len(self._opening + self._between + self._closing)

    def encode(self, situation: str, plans: Sequence[str]) -> list[Encoded]:
        situation_tokens = self._tokens(situation.strip())
        return [self._fit(situation_tokens, self._tokens(plan.strip())) for plan in plans]

    def _fit(self, situation: list[int], plan: list[int]) -> Encoded:
        kept_plan = _drop_middle(plan, self._room - min(len(situation), self._room // 8))
        # A fixed share for the plan lets plans of ordinary length share one context.
        plan_share = max(len(kept_plan), self._room // 4)
        kept_situation = _drop_middle(situation, self._room - plan_share)
        return Encoded(
            context=(*self._opening, *kept_situation, *self._between),
            plan=(*kept_plan, *self._closing),
            situation_was_cut=len(kept_situation) < len(situation),
            plan_was_cut=len(kept_plan) < len(plan),
        )

    def _tokens(self, text: str) -> list[int]:
        # A tokenizer takes hundreds of bytes a character, and this middle would go anyway.
        text = clip_middle(text, MAX_CHARACTERS)
        # Text that spells a special token stays text.
        encoded = self._tokenizer(
            encodable(text), add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return list(encoded["input_ids"])


def _drop_middle(tokens: list[int], limit: int) -> list[int]:
    """The start says what the task was and the end holds the newest evidence."""
    if len(tokens) <= limit:
        return tokens
    head = limit // 2
    return tokens[:head] + tokens[len(tokens) - (limit - head) :]
