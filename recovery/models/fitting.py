"""Fitting a request into a context whose size only the model knows."""

import sys
from contextlib import suppress

from recovery import prompts
from recovery.models.protocol import ContextOverflow, LanguageModel, Message, Reply
from reward_model.support.text import clip_middle

# Characters allowed for each long text, in the order in which they are tried.
_ALLOWANCES = (sys.maxsize, 2000, 500, 100)
_TEXTS_IN_A_SITUATION = 6


def ask_about(model: LanguageModel, prompt: str, situation: str, **values: object) -> Reply:
    """Put one prompt to a model, with as much of the situation as fits."""

    def build(allowance: int) -> list[Message]:
        shown = clip_middle(situation, _TEXTS_IN_A_SITUATION * allowance)
        return [Message(role="user", text=prompts.render(prompt, situation=shown, **values))]

    for allowance in _ALLOWANCES[:-1]:
        with suppress(ContextOverflow):
            return model.complete(build(allowance))
    return model.complete(build(_ALLOWANCES[-1]))
