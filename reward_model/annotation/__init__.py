"""The labelling page: two texts at a time, and each answer on disk before the next."""

import threading
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI
from pydantic import BaseModel, Field, StringConstraints
from starlette.responses import HTMLResponse, Response
from starlette.staticfiles import StaticFiles

from reward_model.annotation.answers import AnswerFile
from reward_model.annotation.questions import Question, key_of
from reward_model.annotation.wording import PLANS, Wording
from reward_model.preferences import Pair, Source, Winner
from reward_model.rubric import Attribute
from reward_model.support.errors import InputError
from reward_model.support.templates import templates

_STATIC = Path(__file__).with_name("static")

Stars = dict[Attribute, Annotated[int, Field(ge=1, le=5)]]


class Visit(BaseModel):
    rater: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class AboutQuestion(Visit):
    key: str


class Answer(AboutQuestion):
    winner: Winner
    ratings_a: Stars = {}
    ratings_b: Stars = {}


class Labelling:
    def __init__(
        self,
        questions: list[Question],
        answers: AnswerFile,
        source: Source,
        wording: Wording = PLANS,
    ) -> None:
        self.wording = wording
        self._questions = {question.key: question for question in questions}
        self._answers = answers
        self._source = source
        self._skipped: dict[str, list[str]] = {}

    def view(self, rater: str, again: Pair | None = None) -> dict[str, Any]:
        """The rater's next question or, with `again`, the one that they have just taken back."""
        done = [key for key in self._answers.keys_of(rater) if key in self._questions]
        answered, skipped = set(done), dict.fromkeys(self._skipped.get(rater, []))
        order = chain((key for key in self._questions if key not in skipped), skipped)
        key = key_of(again) if again else next((key for key in order if key not in answered), None)
        return {
            "done": len(answered),
            "total": len(self._questions),
            "last": done[-1] if done else None,
            "rubric": self.wording.rubric,
            "question": key
            and {
                "key": key,
                "situation": self._questions[key].situation,
                **dict(zip("ab", self._questions[key].shown_to(rater), strict=True)),
                "screenshots": sorted(self._questions[key].screenshots),
                "ratings_a": again.ratings_a if again else {},
                "ratings_b": again.ratings_b if again else {},
            },
        }

    def answer(self, answer: Answer) -> None:
        question = self._question(answer.key)
        a, b = question.shown_to(answer.rater)
        pair = Pair(
            situation=question.situation,
            a=a,
            b=b,
            category=question.category,
            family=question.scenario,
            scenario=question.scenario,
            source=self._source,
            **answer.model_dump(exclude={"key"}),
        )
        earlier = self._answers.find(answer.rater, answer.key)
        if earlier is None:
            self._answers.add(pair)
        elif earlier != pair:  # The same again is only a retry.
            raise InputError("you have already answered this pair, perhaps in another tab; reload")

    def skip(self, rater: str, key: str) -> None:
        others = [other for other in self._skipped.get(rater, []) if other != key]
        self._skipped[rater] = [*others, self._question(key).key]

    def undo(self, rater: str, key: str) -> Pair | None:
        return self._answers.remove(rater, self._question(key).key)

    def _question(self, key: str) -> Question:
        if key not in self._questions:
            raise InputError("that pair is not among those being labelled; reload")
        return self._questions[key]


def labelling_site(
    labelling: Labelling, read_screenshot: Callable[[str], bytes | None] = lambda _: None
) -> FastAPI:
    site = FastAPI(openapi_url=None)
    site.mount("/static", StaticFiles(directory=_STATIC))
    lock = threading.Lock()

    @site.get("/")
    def page() -> Response:
        template = templates("reward_model").get_template("labelling.html")
        return HTMLResponse(template.render(vars(labelling.wording)))

    @site.get("/api/screenshots/{name}")
    def screenshot(name: str) -> Response:
        png = read_screenshot(name)
        return Response(png, media_type="image/png") if png else Response(status_code=404)

    @site.post("/api/next")
    def next_question(visit: Visit) -> dict[str, Any]:
        with lock:
            return labelling.view(visit.rater)

    @site.post("/api/answer")
    def answer(given: Answer) -> dict[str, Any]:
        with lock:
            labelling.answer(given)
            return labelling.view(given.rater)

    @site.post("/api/skip")
    def skip(about: AboutQuestion) -> dict[str, Any]:
        with lock:
            labelling.skip(about.rater, about.key)
            return labelling.view(about.rater)

    @site.post("/api/undo")
    def undo(about: AboutQuestion) -> dict[str, Any]:
        with lock:
            return labelling.view(about.rater, labelling.undo(about.rater, about.key))

    return site
