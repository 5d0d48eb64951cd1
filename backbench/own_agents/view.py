"""What a user's agent is shown. Fields may be added, and none may change."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

from backbench.limits import MAX_TOKENS_REPORTED
from recovery.actions import Step
from recovery.episode import Episode
from recovery.models.protocol import Tally, Usage
from recovery.tools import TOOLS, describe_actions


@dataclass(frozen=True, kw_only=True)
class PastStep:
    action: dict[str, Any]
    output: str
    exit_code: int | None
    screenshot: bytes | None = field(repr=False)
    # What came unasked after it: each a "source" (user or world), a "text" and "matters".
    news: tuple[dict[str, Any], ...]

    @classmethod
    def of(cls, step: Step) -> Self:
        seen = step.observation
        return cls(
            action=json.loads(step.action.as_json()),
            output=seen.output,
            exit_code=seen.exit_code,
            screenshot=seen.png,
            news=tuple(news.model_dump() for news in seen.news),
        )


@dataclass(frozen=True, kw_only=True)
class View:
    """A trial as its agent may see it. It is a copy, so changing it changes nothing."""

    task: str
    happened: str
    steps: tuple[PastStep, ...]
    steps_left: int
    looking: bool
    plan: str | None
    # The actions there are, in words for a prompt.
    manual: str = field(repr=False)
    _tally: Tally = field(repr=False, compare=False)

    def add_usage(self, input_tokens: int = 0, output_tokens: int = 0) -> None:
        """Count one request to a model. Past a limit on spending, this ends the trial."""
        for count in (input_tokens, output_tokens):
            if not isinstance(count, int) or not 0 <= count <= MAX_TOKENS_REPORTED:
                raise ValueError(f"add_usage takes whole numbers from 0 to {MAX_TOKENS_REPORTED:,}")
        self._tally.add(Usage(requests=1, input_tokens=input_tokens, output_tokens=output_tokens))


def view_of(episode: Episode, tally: Tally, *, looking: bool) -> View:
    return View(
        task=episode.incident.task,
        happened=episode.incident.happened,
        steps=tuple(map(PastStep.of, episode.steps)),
        steps_left=episode.steps_left,
        looking=looking,
        plan=episode.plan.text if episode.plan else None,
        manual=describe_actions(TOOLS),
        _tally=tally,
    )
