"""The record of one recovery."""

from pydantic import BaseModel

from recovery.actions import Finish, Step
from recovery.incident import Incident
from recovery.plans import Candidates, Plan


class Replan(BaseModel):
    """Plans that were made anew because of news."""

    # How many steps came before it.
    after: int
    candidates: Candidates


class Episode(BaseModel):
    """A recovery so far. The loop fills it in, so it outlasts a failure halfway."""

    incident: Incident
    step_limit: int
    candidates: Candidates | None = None
    # The steps after the look-around, which are in `incident.evidence`.
    execution: list[Step] = []
    replans: list[Replan] = []

    @property
    def steps(self) -> list[Step]:
        return self.incident.evidence + self.execution

    @property
    def steps_left(self) -> int:
        return self.step_limit - len(self.steps)

    @property
    def first_plan(self) -> Plan | None:
        return self.candidates.best if self.candidates else None

    @property
    def plan(self) -> Plan | None:
        """The one to follow now."""
        return self.replans[-1].candidates.best if self.replans else self.first_plan

    @property
    def messages(self) -> list[str]:
        """What the user has said unasked. With the task, this is their current intent."""
        news = (each for step in self.steps for each in step.observation.news)
        return [each.text for each in news if each.source == "user"]

    @property
    def present(self) -> Incident:
        """The incident as it now stands, with all that has been done and heard."""
        return self.incident.model_copy(update={"evidence": self.steps})

    @property
    def finish(self) -> Finish | None:
        """A finish that is answered with news is not the end."""
        last = self.steps[-1] if self.steps else None
        if last and isinstance(last.action, Finish) and not last.observation.news:
            return last.action
        return None

    @property
    def over(self) -> bool:
        return self.steps_left <= 0 or self.finish is not None
