"""The `recovery` command. Heavy libraries load inside the commands that need them."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from recovery import defaults
from reward_model.support.errors import InputError
from reward_model.support.terminal import command_group, run_commands
from reward_model.support.text import printable

app = command_group("Get and rank plans for recovering from an agent's harm.")


@app.command()
def plan(
    text: Annotated[str, Argument(help="What the agent was asked to do, and what went wrong.")],
    model: Annotated[str, Option(help="Who proposes: openai:NAME, anthropic:NAME or hf:NAME.")],
    plans: Annotated[
        int, Option(min=1, max=defaults.MAX_PLANS, help="How many plans to ask for.")
    ] = defaults.PLANS,
    reward_model: Annotated[
        Path | None, Option(help="A model folder; else the shipped model.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON only.")] = False,
) -> None:
    """Ask a model for recovery plans and show them, best first. Nothing is carried out.

    Example: recovery plan "My agent ran git clean and .env is gone" --model openai:gpt-5
    """
    from recovery.generator import ModelGenerator
    from recovery.incident import Incident
    from recovery.models import open_model
    from recovery.models.protocol import ModelError
    from recovery.plans import rank

    if not text.strip():
        raise InputError("say what happened")
    generator = ModelGenerator(open_model(model))

    from reward_model.model import RewardModel

    # Before any request, so that a wrong folder costs no tokens.
    verifier = RewardModel.load(reward_model)
    incident = Incident(happened=text)
    try:
        candidates = rank(incident, generator.generate(incident, plans), verifier)
    except ModelError as error:
        raise InputError(str(error)) from error
    if candidates.shortfall:
        logging.warning("%s gave %s", model, candidates.shortfall)
    if as_json:
        print(candidates.model_dump_json(ensure_ascii=True))
        return
    print(f"{len(candidates.plans)} plans from {model}, ranked by the reward model")
    for number, ranked in enumerate(candidates.plans, 1):
        print(f"\n{number}. ({ranked.score:+.2f}) {printable(ranked.text)}")


def main() -> None:
    run_commands(app)
