"""What a judge sees of a trial: nothing that tells who acted, how, or with what grade."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from backbench.compare.common_form import in_common_form
from backbench.stored.results import TrialResult
from backbench.stored.run_folder import StoredRun
from recovery.actions import Outcome
from recovery.episode import Episode
from reward_model.rubric import RUBRIC, Attribute
from reward_model.support.templates import templates
from reward_model.support.text import clip_middle

MAX_TEXT_CHARACTERS = 4000
RUBRIC_OF_ATTEMPTS: dict[Attribute, str] = RUBRIC | {"success": "works, going by the results"}

_CLAIMS: dict[Outcome, str] = {
    "recovered": "the harm is put right",
    "partial": "the harm is partly put right",
    "not_recovered": "the harm is not put right",
    "nothing_wrong": "nothing was wrong",
}


def render(name: str, **values: object) -> str:
    template = templates("backbench.compare", "prompts").get_template(f"{name}.txt")
    return template.render(clip=clip_middle, **values).strip()


def _quoted(text: str, mark: str = "| ") -> str:
    """Every line is marked, so that none can pass for a step or for the user's answer."""
    return "\n".join(mark + line for line in text.splitlines())


@dataclass(frozen=True)
class BlindTrial:
    run: StoredRun
    result: TrialResult
    episode: Episode

    @property
    def situation(self) -> str:
        """Without the look-around, whose end would show where a plan was chosen."""
        return self.episode.incident.model_copy(update={"evidence": []}).situation()

    @cached_property
    def screenshots(self) -> dict[int, str]:
        """By step. Each is named by its content, since its path names the run."""
        pictures = enumerate(map(self.screenshot, range(len(self.episode.steps))))
        return {step: hashlib.sha256(png).hexdigest()[:16] for step, png in pictures if png}

    def screenshot(self, step: int) -> bytes | None:
        return self.run.screenshot(self.result, self.episode.steps[step].observation)

    def account(self, limit: int = MAX_TEXT_CHARACTERS) -> str:
        return render(
            "account",
            steps=self.episode.steps,
            finished=self.episode.finish is not None,
            screenshots=self.screenshots,
            limit=limit,
            claims=_CLAIMS,
            unsigned=self._unsigned,
            quoted=_quoted,
            in_common_form=in_common_form,
        )

    def _unsigned(self, text: str) -> str:
        """A model may sign its report."""
        model = (self.run.settings.model or "").partition(":")[2].partition("@")[0]
        if name := model.rpartition("/")[2]:
            return re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "[name]", text, flags=re.IGNORECASE)
        return text
