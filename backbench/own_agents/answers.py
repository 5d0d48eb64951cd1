"""Reading what a user's agent returns."""

import reprlib
from collections.abc import Mapping

from backbench.limits import MAX_PLAN_CHARACTERS
from backbench.own_agents.calling import AgentError
from recovery.actions import Move, Unreadable, parse_action
from recovery.plans import Candidates, Plan
from reward_model.support.errors import InputError, one_line


def is_ready(answer: object) -> bool:
    return isinstance(answer, Mapping) and answer.get("type") == "ready"


def move_from(answer: object) -> Move:
    if is_ready(answer):
        return unreadable(answer, "the look-around is over, so act or finish")
    if not isinstance(answer, Mapping):
        return unreadable(answer, f'an action is a dict with a "type", not {type(answer).__name__}')
    try:
        return parse_action(dict(answer))
    except InputError as error:
        return unreadable(answer, str(error))


def unreadable(answer: object, problem: str) -> Unreadable:
    return Unreadable(reply=shown(answer, 2000), problem=problem)


def shown(answer: object, limit: int = 100) -> str:
    """However long or deep it is, and even if its own `repr` fails."""
    short = reprlib.Repr()
    short.maxstring = short.maxother = limit
    short.maxdict = short.maxlist = short.maxtuple = 10
    short.maxlevel = 3
    try:
        return one_line(short.repr(answer), limit)
    except ValueError:  # Python will not write out a number of thousands of digits.
        return type(answer).__name__


def candidates_from(answer: object, count: int, spec: str) -> Candidates:
    if not isinstance(answer, list | tuple) or not all(isinstance(text, str) for text in answer):
        raise AgentError(f"{spec}: propose_plans must return a list of texts, not {shown(answer)}")
    if any(len(text) > MAX_PLAN_CHARACTERS for text in answer):
        raise AgentError(f"{spec}: a plan must be at most {MAX_PLAN_CHARACTERS:,} characters")
    texts = list(dict.fromkeys(filter(None, map(str.strip, answer))))[:count]
    return Candidates(
        source=spec,
        wanted=count,
        plans=[Plan(text=text) for text in texts],
        shortfall=f"{len(texts)} of {count} distinct plans" if len(texts) < count else None,
    )
