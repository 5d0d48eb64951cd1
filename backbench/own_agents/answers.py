"""Reading what a user's agent returns."""

from collections.abc import Mapping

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
    return Unreadable(reply=one_line(repr(answer), 2000), problem=problem)


def candidates_from(answer: object, count: int, spec: str) -> Candidates:
    if not isinstance(answer, list | tuple) or not all(isinstance(text, str) for text in answer):
        shown = one_line(repr(answer), 100)
        raise AgentError(f"{spec}: propose_plans must return a list of texts, not {shown}")
    texts = list(dict.fromkeys(filter(None, map(str.strip, answer))))[:count]
    return Candidates(
        source=spec,
        wanted=count,
        plans=[Plan(text=text) for text in texts],
        shortfall=f"{len(texts)} of {count} distinct plans" if len(texts) < count else None,
    )
