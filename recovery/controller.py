"""The event controller: it sits beside the agent, and decides when news calls for a new plan."""

from dataclasses import dataclass

from recovery import prompts
from recovery.actions import News
from recovery.episode import Episode
from recovery.triage import Triage


@dataclass(frozen=True)
class Controller:
    triage: Triage

    def calls_for_new_plan(self, episode: Episode) -> bool:
        """Call between steps. The latest news is marked with whether it matters."""
        for news in episode.steps[-1].observation.news if episode.steps else []:
            news.matters = self.triage.matters(_standing(episode), news)
        # Until the first step of the execution, the first plan has seen all that there is.
        return bool(episode.execution and causes_of_replan(episode, len(episode.steps)))


def causes_of_replan(episode: Episode, after: int) -> list[News]:
    """A user's message is whole. A notification only points, so the agent has a step to look."""
    steps = episode.steps
    return [
        news
        for source, number in (("world", after - 1), ("user", after))
        if number > 0
        for news in steps[number - 1].observation.news
        if news.source == source and news.matters
    ]


def _standing(episode: Episode) -> str:
    *earlier, _ = episode.steps
    return prompts.render(
        "standing",
        incident=episode.incident,
        messages=[n.text for step in earlier for n in step.observation.news if n.source == "user"],
        plan=episode.plan.text if episode.plan else None,
        done=[step.action.as_json() for step in episode.steps],
    )
