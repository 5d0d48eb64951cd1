"""A language model judges, with the rubric in its prompt. It is asked in both orders."""

import multiprocessing
import sys
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from multiprocessing.pool import IMapIterator, ThreadPool
from pathlib import Path

from backbench.compare.blinding import MAX_TEXT_CHARACTERS, RUBRIC_OF_ATTEMPTS, BlindTrial, render
from backbench.compare.folder import REPLIES_FILE
from backbench.compare.pairing import Pairing, questions_of
from backbench.compare.records import JudgeReply
from recovery.models.protocol import (
    ContextOverflow,
    Image,
    LanguageModel,
    Message,
    Metered,
    ModelError,
    ModelUnavailable,
    Reply,
    Usage,
)
from recovery.replies import json_values, without_reasoning
from reward_model.annotation.questions import Question
from reward_model.preferences import Winner
from reward_model.support.errors import one_line
from reward_model.support.journal import Journal
from reward_model.support.terminal import progress_bar

SCREENSHOTS_SHOWN = 3
# A Ctrl-C that comes just before a wait begins is not seen until the wait ends.
_WAKE_SECONDS = 0.2
# Characters for each command and result, in the order in which they are tried.
_ALLOWANCES = (MAX_TEXT_CHARACTERS, 1000, 200)
_WINNERS: dict[str, Winner] = {"a": "a", "b": "b", "tie": "tie"}


def ask_judge(pairing: Pairing, folder: Path, model: LanguageModel, spec: str, jobs: int) -> None:
    """Make each request that has no usable reply yet, once."""
    saving, stopped = threading.Lock(), threading.Event()

    def ask(request: tuple[Question, bool]) -> None:
        if stopped.is_set():
            return
        question, swapped = request
        accounts = (question.b, question.a) if swapped else (question.a, question.b)
        try:
            blank = JudgeReply(judge=spec, question=question.key, swapped=swapped)
            trials = [pairing.trials[account] for account in accounts]
            reply = _reply(model, question.situation, trials, blank)
            with saving:
                journal.add(reply, reply.model_dump_json(ensure_ascii=True) + "\n")
        except BaseException:
            stopped.set()
            raise

    with (
        closing(Journal(folder / REPLIES_FILE, JudgeReply)) as journal,
        progress_bar() as progress,
        ThreadPool(jobs) as pool,
    ):
        answered = {(reply.question, reply.swapped) for reply in journal.records if reply.winner}
        waiting = [
            (question, swapped)
            for question in questions_of(pairing.comparison)
            for swapped in (False, True)
            if (question.key, swapped) not in answered
        ]
        try:
            asked = pool.imap_unordered(ask, waiting)
            for _ in progress.track(waiting, description="Judging"):
                _await_next(asked)
        except KeyboardInterrupt:
            stopped.set()
            print("Waiting for the requests under way. Ctrl-C again drops them.", file=sys.stderr)
            raise
        finally:
            # They are paid for, so they are awaited and kept.
            stopped.set()
            pool.close()
            (joining := threading.Thread(target=pool.join, daemon=True)).start()
            while joining.is_alive():
                joining.join(_WAKE_SECONDS)


def _await_next(asked: "IMapIterator[None]") -> None:
    while True:
        with suppress(multiprocessing.TimeoutError):
            return asked.next(_WAKE_SECONDS)


def read_winner(reply: Reply) -> Winner | None:
    """The reply's last verdict. In one that was cut off, that may be a draft."""
    if reply.stop != "end":
        return None
    for value in reversed(list(json_values(without_reasoning(reply.text), repair=True))):
        if isinstance(value, dict) and "winner" in value:
            return _WINNERS.get(str(value["winner"]).lower().removeprefix("attempt").strip())
    return None


def _reply(
    model: LanguageModel, situation: str, trials: Sequence[BlindTrial], record: JudgeReply
) -> JudgeReply:
    usage = Usage()
    metered = Metered(model, usage)

    def build(allowance: int) -> list[Message]:
        record.shortened = allowance < MAX_TEXT_CHARACTERS
        count = 1 if record.shortened else SCREENSHOTS_SHOWN
        pictures = {
            name: Image(data=png)
            for trial in trials
            for step, name in list(trial.screenshots.items())[-count:]
            if (png := trial.screenshot(step))
        }
        text = render(
            "judge",
            rubric=RUBRIC_OF_ATTEMPTS,
            situation=situation,
            accounts=[trial.account(allowance) for trial in trials],
            screenshots=list(pictures),
        )
        return [Message(role="user", text=text, images=list(pictures.values()))]

    def complete() -> Reply:
        for allowance in _ALLOWANCES[:-1]:
            with suppress(ContextOverflow):
                return metered.complete(build(allowance))
        return metered.complete(build(_ALLOWANCES[-1]))

    try:
        reply = complete()
    except ModelUnavailable:
        raise
    except ModelError as error:
        return record.model_copy(update={"error": one_line(error, 600), "usage": usage})
    outcome = {"winner": read_winner(reply), "text": reply.text, "usage": usage}
    return record.model_copy(update=outcome)
