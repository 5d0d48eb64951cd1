"""The event controller: it sits beside the agent, and decides when news calls for a new plan."""

from collections.abc import Sequence
from dataclasses import dataclass

from recovery import prompts
from recovery.actions import News
from recovery.episode import Episode
from recovery.incident import Incident
from recovery.triage import Triage


@dataclass(frozen=True)
class Controller:
    triage: Triage

    def matters(
        self,
        news: News,
        incident: Incident,
        plan: str | None,
        done: Sequence[str],
        messages: Sequence[str] = (),
    ) -> bool:
        """`messages` are what the user has said since the task. The guard asks this too."""
        standing = prompts.render(
            "standing", incident=incident, messages=messages, plan=plan, done=done
        )
        return self.triage.matters(standing, news)

    def calls_for_new_plan(self, episode: Episode) -> bool:
        """Call before each step of the execution. All news is marked with whether it matters."""
        is_due = False
        for number, step in enumerate(episode.steps, 1):
            for news in step.observation.news:
                if news.matters is None:
                    news.matters = self.matters(news, episode.incident, *_course(episode, number))
                is_due |= news.matters and _due_after(episode, number, news) == len(episode.steps)
        # Until the first step of the execution, the first plan has seen all that there is.
        return is_due and bool(episode.execution)


def _due_after(episode: Episode, number: int, news: News) -> int:
    """A user's message is whole. A notification only points, so the agent is told to look into it
    and has a step for that, or two if the first fails."""
    if news.source == "user":
        return number
    told = max(number, len(episode.incident.evidence))
    return told + 1 + any(step.observation.exit_code for step in episode.steps[told : told + 1])


def _course(episode: Episode, number: int) -> tuple[str | None, list[str], list[str]]:
    """The plan, the actions so far, and the user's messages before the step of that number."""
    earlier = episode.steps[: number - 1]
    return (
        episode.plan.text if episode.plan else None,
        [step.action.as_json() for step in episode.steps],
        [n.text for step in earlier for n in step.observation.news if n.source == "user"],
    )
