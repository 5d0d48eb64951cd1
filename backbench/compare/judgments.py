"""A comparison's judgments as pairs of accounts, whoever made them."""

from dataclasses import dataclass

from pydantic import BaseModel

from backbench.compare.folder import StoredComparison
from backbench.compare.pairing import questions_of
from backbench.compare.records import JudgeReply
from recovery.models.protocol import Usage
from reward_model.annotation.questions import Question, key_of
from reward_model.preferences import Pair, Winner
from reward_model.support.text import as_read

_SWAPPED: dict[Winner | None, Winner] = {"a": "b", "b": "a", "tie": "tie"}


class JudgeConduct(BaseModel):
    """Failed requests are counted even if a later one succeeded."""

    # Questions with a usable reply in both orders.
    answered: int
    # Those on which the two replies differ, which are ties.
    disagreements: int
    disagreement_rate: float | None
    unusable_replies: int
    server_errors: int
    last_error: str | None
    shortened: int
    usage: Usage


@dataclass(frozen=True)
class Judgments:
    # By the question's key, with an entry for every question.
    by_question: dict[str, list[Pair]]
    # Judgments of trajectories that the runs no longer hold.
    outdated: int
    conduct: JudgeConduct | None = None


def judgments_of(stored: StoredComparison) -> Judgments:
    questions = {question.key: question for question in questions_of(stored.comparison)}
    if spec := stored.comparison.judge.model:
        return _from_replies(questions, stored.replies, spec)
    found: dict[str, list[Pair]] = {key: [] for key in questions}
    latest = {(key_of(pair), as_read(pair.rater or "")): pair for pair in stored.answers}
    for (key, _), pair in latest.items():
        if key in found:
            found[key].append(pair)
    return Judgments(found, outdated=sum(key not in found for key, _ in latest))


def _from_replies(
    questions: dict[str, Question], replies: list[JudgeReply], spec: str
) -> Judgments:
    usable = {(reply.question, reply.swapped): reply for reply in replies if reply.winner}
    whole = {key for key, swapped in usable if swapped and (key, False) in usable}
    found: dict[str, list[Pair]] = {key: [] for key in questions}
    answered, disagreements = whole & questions.keys(), 0
    for key in answered:
        question, winner = questions[key], _SWAPPED[usable[key, True].winner]
        agree = usable[key, False].winner == winner
        disagreements += not agree
        pair = Pair(
            situation=question.situation,
            a=question.a,
            b=question.b,
            winner=winner if agree else "tie",
            source="model",
            rater=spec,
            category=question.category,
            family=question.scenario,
            scenario=question.scenario,
        )
        found[key].append(pair)
    usage = Usage()
    for reply in replies:
        usage.add(reply.usage)
    errors = [reply.error for reply in replies if reply.error is not None]
    conduct = JudgeConduct(
        answered=len(answered),
        disagreements=disagreements,
        disagreement_rate=disagreements / len(answered) if answered else None,
        unusable_replies=sum(reply.winner is None for reply in replies) - len(errors),
        server_errors=len(errors),
        last_error=errors[-1] if errors else None,
        shortened=sum(reply.shortened for reply in usable.values()),
        usage=usage,
    )
    return Judgments(found, len(whole - answered), conduct)
