"""Every text that goes to a model, as a template file."""

from reward_model.support.templates import templates
from reward_model.support.text import clip_middle


def render(name: str, **values: object) -> str:
    template = templates("recovery", "prompts").get_template(f"{name}.txt")
    return template.render(clip=clip_middle, **values).strip()
