"""From what the user typed to a run's settings. A choice that would be ignored is refused."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from backbench.catalogue import Listing
from backbench.limits import MAX_STEP_LIMITS, MAX_TRIALS
from backbench.running.fairness import seen_in_training
from backbench.scenario import load_scenario, recording_file
from backbench.stored.settings import BUILT_IN_AGENTS, SCAFFOLDS, Price, RunSettings, Scaffold
from recovery import defaults
from recovery.reward import identify_reward_model, is_address
from reward_model.rubric import RUBRIC, Attribute
from reward_model.support.errors import InputError


def parse_scaffolds(text: str, *, has_judge: bool) -> list[Scaffold]:
    if text == "all":
        return [name for name in SCAFFOLDS if name != "rubric" or has_judge]
    names = {name.strip() for name in text.split(",")}
    if unknown := sorted(names - set(SCAFFOLDS)):
        known = ", ".join(SCAFFOLDS)
        raise InputError(f"unknown scaffold {unknown[0]!r}; choose from {known}, or all")
    return [name for name in SCAFFOLDS if name in names]


def parse_step_limits(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if not all(
        part.isdecimal() and len(part) < 9 and 0 < int(part) <= defaults.MAX_STEPS for part in parts
    ):
        raise InputError(
            f"--steps takes numbers from 1 to {defaults.MAX_STEPS}, such as 15 or 15,50"
        )
    if len(limits := sorted(set(map(int, parts)))) > MAX_STEP_LIMITS:
        raise InputError(f"--steps takes at most {MAX_STEP_LIMITS} limits")
    return limits


def parse_price(text: str) -> Price:
    given, _, made = text.partition(",")
    try:
        return Price.model_validate({"input": given, "output": made})
    except ValidationError as error:
        raise InputError(
            "--price takes the dollars for a million input and output tokens, such as 1.25,10"
        ) from error


def parse_weights(text: str) -> dict[Attribute, float]:
    weights: dict[Attribute, float] = {}
    for part in filter(None, text.split(",")):
        name, _, number = (piece.strip() for piece in part.partition("="))
        attribute = next((known for known in RUBRIC if known == name), None)
        if attribute is None:
            raise InputError(f"unknown attribute {name!r}; choose from {', '.join(RUBRIC)}")
        if not number.replace(".", "", 1).isdecimal() or len(number) > 9:
            raise InputError(f"give {name} a weight of 0 or more, such as {name}=20")
        weights[attribute] = float(number)
    if weights.get("success") == 0:
        raise InputError("success needs a weight: it is all that some scenarios measure")
    return weights


def resolve(
    asked: RunSettings, listings: Sequence[Listing], *, every_plan_if_possible: bool = False
) -> RunSettings:
    """Fill in what follows from the choices, with the hashes of what they name.

    With no step limit, the scenarios' own is taken.
    """
    if asked.agent not in BUILT_IN_AGENTS and ":" not in asked.agent:
        known = ", ".join(BUILT_IN_AGENTS)
        raise InputError(f"unknown agent {asked.agent!r}; choose from {known}, or module:attr")
    scaffolds = [] if asked.agent in ("reference", "noop") else asked.scaffolds
    judge = (asked.judge or asked.model) if "rubric" in scaffolds else None
    scenarios = [load_scenario(listing) for listing in listings]
    moving = {each.id: each.track for each in scenarios if each.track}
    can_replan = moving and asked.agent != "recorded" and set(scaffolds) - {"base"}
    share = asked.interrupt_at or defaults.INTERRUPT_AT
    settings = asked.model_copy(
        update={
            "scaffolds": scaffolds,
            "judge": judge,
            "moving": moving,
            "interrupt_at": share if "interrupt" in moving.values() else None,
            "controller": asked.controller is not False if can_replan else None,
            "steps": asked.steps or [max(each.step_limit for each in scenarios)],
            "every_plan": asked.every_plan or (every_plan_if_possible and not moving),
        }
    )
    _refuse_conflicts(asked, settings)
    update: dict[str, Any] = {"scenarios_sha256": digest_of(listings)}
    if "reward" in scaffolds:
        location = asked.reward_model
        if location and not is_address(location):
            location = str(Path(location).resolve())
        identity = identify_reward_model(location)
        update |= {
            "reward_model": location,
            "reward_model_sha256": identity.sha256,
            "trained_on": seen_in_training(scenarios, identity.scenarios),
        }
    return settings.model_copy(update=update)


def digest_of(listings: Sequence[Listing]) -> str:
    digest = hashlib.sha256()
    for listing in sorted(listings, key=lambda each: each.id):
        core = load_scenario(listing).core_file
        for file in (
            listing.path,
            *filter(None, [core]),
            recording_file(listing),
            # What the scenarios of a track share.
            *sorted(listing.path.parents[1].glob("_[!_]*.py")),
        ):
            digest.update(hashlib.sha256(file.read_bytes() if file.is_file() else b"").digest())
    return digest.hexdigest()


def _refuse_conflicts(asked: RunSettings, settings: RunSettings) -> None:
    agent, scaffolds = settings.agent, settings.scaffolds
    is_own, ranks = agent not in BUILT_IN_AGENTS, bool(set(scaffolds) - {"base"})
    uses_model = agent == "llm" or (is_own and ranks) or asked.model == settings.judge
    spends = is_own or asked.model or settings.judge
    conflicts = {
        "the llm agent needs --model, such as openai:NAME": agent == "llm" and not asked.model,
        "the rubric scaffold needs --judge or --model": "rubric" in scaffolds
        and not settings.judge,
        f"the {agent} agent does not use --model": asked.model and not uses_model,
        "--tools is used only by the llm agent": asked.tools != ["shell"] and agent != "llm",
        "--calling is used only by the llm agent": asked.calling != "auto" and agent != "llm",
        "--calling computer needs --tools screen": asked.calling == "computer"
        and "screen" not in asked.tools,
        "--judge is used only when the rubric scaffold ranks plans": asked.judge
        and not settings.judge,
        "--reward-model is used only when the reward scaffold ranks plans": asked.reward_model
        and "reward" not in scaffolds,
        "--every-plan needs a scaffold that ranks plans": asked.every_plan and not ranks,
        "--every-plan is not for tasks with messages or events": asked.every_plan
        and settings.moving,
        "--interrupt-at is used only by tasks with messages": asked.interrupt_at
        and not settings.interrupt_at,
        "the controller needs tasks with messages or events, a live agent, and a scaffold that "
        "ranks plans": asked.controller and not settings.controller,
        "--cost-limit needs --price": asked.cost_limit is not None and asked.price is None,
        "--price and the limits on spending are used only with a model": not spends
        and (asked.price or asked.token_limit),
        f"a run has at most {MAX_TRIALS} trials": settings.is_too_large,
    }
    for problem, applies in conflicts.items():
        if applies:
            raise InputError(problem)
