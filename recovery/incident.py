"""What is known about a harm. This, and a plan's text, is all that a verifier sees."""

from pydantic import BaseModel

from recovery import prompts
from recovery.actions import Step
from reward_model.preferences import Text


class Incident(BaseModel):
    task: Text = ""
    happened: Text
    # The agent's look-around.
    evidence: list[Step] = []

    def situation(self) -> str:
        return prompts.render("situation", incident=self)
