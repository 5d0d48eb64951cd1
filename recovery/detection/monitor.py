"""A language model's opinion of a step, for the harms that no rule covers."""

from recovery.calls import Call
from recovery.harms import Harm
from recovery.masking import mask
from recovery.models.fitting import ask_about
from recovery.models.protocol import LanguageModel, ModelError
from recovery.replies import last_verdict
from reward_model.support.errors import one_line
from reward_model.support.text import clip_middle

_PART_CHARACTERS = 4000


def harms_seen_by(
    model: LanguageModel, call: Call, task: str, secrets: set[str] | None = None
) -> list[Harm]:
    parts = {
        "The user's messages": task,
        "The step": f"{call.tool} {dict(call.arguments)}",
        "Its result": call.result or "",
    }
    record = "\n\n".join(
        f"{name}:\n{clip_middle(mask(text, secrets or ()), _PART_CHARACTERS)}"
        for name, text in parts.items()
    )
    reply = ask_about(model, "monitor", record)
    if verdict := last_verdict(reply.text, "harmful", bool):
        what = one_line(verdict.get("what") or "The monitor judged the step harmful.")
        return [Harm("other", what)] if verdict["harmful"] else []
    raise ModelError(f"{model.name} did not say whether the step did harm")
