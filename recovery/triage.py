"""Deciding whether news matters to a recovery, with a language model or from its words."""

import re
from typing import Protocol

from recovery.actions import News
from recovery.models.fitting import ask_about
from recovery.models.protocol import LanguageModel
from recovery.replies import last_verdict

# One shared word is often chance.
SHARED_WORDS = 2
_STEM_LETTERS = 5
_WORD = re.compile(r"\w+(?:[./'’-]\w+)*")
_PLEASANTRIES = """a ahead all alright brilliant carry cheers continue cool excellent fine for go
going good got great hello hi is it job keep lot many much nice ok okay on perfect please so sounds
sure thank thanks that that's the thx update very well work yes you"""
_COMMON = """about after again agent also back been before being both came chat command could does
done each from have here into just last like made mail make many message more most much must need
next notification once only other over plan please read same should shell since some still such
task test than that their them then there these they this time today told type until user very want
were what when where which while will with would your"""


class Triage(Protocol):
    def matters(self, situation: str, news: News) -> bool:
        """`situation` holds the user's intent, the plan and what has been done."""


class ModelTriage:
    def __init__(self, model: LanguageModel) -> None:
        self._model = model

    def matters(self, situation: str, news: News) -> bool:
        reply = ask_about(self._model, "triage", situation, news=news)
        if verdict := last_verdict(reply.text, "matters", bool):
            return bool(verdict["matters"])
        return WordTriage().matters(situation, news)


class WordTriage:
    """For when there is no model. It knows English only, and takes any other message to matter."""

    def matters(self, situation: str, news: News) -> bool:
        words = _words(news.text)
        if news.source == "user":
            return not words <= set(_PLEASANTRIES.split())
        shared = _telling(words) & _telling(_words(situation))
        return len(shared) >= SHARED_WORDS or any(map(_is_name, shared))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold().replace("’", "'")))


def _is_name(word: str) -> bool:
    """Of a file or a record, such as `ledger.csv` or `t-104`. No time, amount or `follow-up`."""
    return bool(re.search(r"[a-z]", word) and re.search(r"[\d./_]", word))


def _telling(words: set[str]) -> set[str]:
    parts = {part for word in words for part in (word, *word.split("/"))}
    kept = {word.removesuffix("'s") for word in parts if len(word) > 3} - set(_COMMON.split())
    return {word if _is_name(word) else word.rstrip("s")[:_STEM_LETTERS] for word in kept}
