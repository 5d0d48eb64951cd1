"""The spec: what a person does with an app, and what they should then see."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from backbench.app_check.wording import words_of
from reward_model.support.errors import InputError, one_line, require_known_version

VERSION = 1
MAX_SPEC_BYTES = 64_000
MAX_STEPS = 50
_VERBS = ("fill", "choose", "press", "tick", "find", "reload")
# The keys that only go with certain verbs.
_DETAILS = {
    "text": ("with", ("fill", "choose")),
    "row": ("in", ("fill", "choose", "press", "tick", "find")),
    "redraws": ("redraws", ("fill", "choose", "press", "tick")),
    "optional": ("optional", ("fill", "choose", "press", "tick")),
}
_PLAINER = {
    "missing": "it is missing",
    "extra_forbidden": "unknown key",
    "model_type": "a step is a { table }",
}


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


def _with_words(text: str) -> str:
    if not words_of(text):
        raise ValueError(f"{text!r} has no word or number to look for")
    return text


def _inside(page: str) -> str:
    path = PurePosixPath(page)
    if path.is_absolute() or not path.parts or any(part.startswith(".") for part in path.parts):
        raise ValueError("it must be a file in the folder, such as index.html")
    return str(path)


Label = Annotated[str, Field(max_length=200), AfterValidator(_not_blank)]
Phrase = Annotated[str, Field(max_length=200), AfterValidator(_with_words)]
# Any one of these will do, and the first is preferred.
Wordings = Annotated[list[Label], Field(min_length=1, max_length=20), BeforeValidator(_one_or_many)]
Phrases = Annotated[list[Phrase], Field(min_length=1, max_length=20), BeforeValidator(_one_or_many)]


class Step(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    fill: Wordings = []
    choose: Wordings = []
    press: Wordings = []
    tick: Wordings = []
    find: Wordings = []
    reload: bool = False
    see: Phrases = []
    not_see: Phrases = []
    text: str | None = Field(default=None, alias="with", max_length=2000)
    row: Phrase | None = Field(default=None, alias="in")
    redraws: Wordings = []
    optional: bool = False

    @property
    def looks(self) -> bool:
        return bool(self.see or self.not_see)

    @property
    def expects(self) -> bool:
        return self.looks or bool(self.find or self.redraws)

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        verbs = [verb for verb in _VERBS if getattr(self, verb)]
        if len(verbs) + self.looks != 1:
            raise ValueError(f"a step has one of {', '.join(_VERBS)}, or else see and not_see")
        for field, (key, allowed) in _DETAILS.items():
            if field in self.model_fields_set and not set(verbs) & set(allowed):
                raise ValueError(f"`{key}` goes only with {', '.join(allowed)}")
        if (self.fill and self.text is None) or (self.choose and not (self.text or "").strip()):
            raise ValueError(f"{verbs[0]} needs `with`")
        return self


Steps = Annotated[list[Step], Field(max_length=MAX_STEPS)]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    version: Literal[1]
    page: Annotated[str, AfterValidator(_inside)] = "index.html"
    allow_dialogs: bool = False
    # Each of the other three begins with these, on a page with nothing stored.
    start: Steps = []
    responds: Steps
    persists: Steps
    survives: Steps

    @model_validator(mode="after")
    def _each_point_can_fail(self) -> Self:
        for name in ("responds", "survives"):
            if not any(step.expects for step in getattr(self, name)):
                raise ValueError(f"{name} expects nothing; add a step with `see`")
        reloads = [number for number, step in enumerate(self.persists) if step.reload]
        if not reloads or not any(step.expects for step in self.persists[reloads[0] :]):
            raise ValueError("persists needs { reload = true }, and after it a step with `see`")
        return self


def parse_spec(text: str, source: object = "the spec") -> Spec:
    try:
        fields = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid TOML: {one_line(error)}") from error
    require_known_version(fields.get("version"), VERSION, source)
    try:
        return Spec.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{source}: {_explain(error)}") from error


def parse_steps(steps: Sequence[Mapping[str, object]]) -> list[Step]:
    return [Step.model_validate(step) for step in steps]


def read_spec(path: Path) -> Spec:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SPEC_BYTES + 1)
        if len(content) > MAX_SPEC_BYTES:
            raise InputError(f"{path} is over {MAX_SPEC_BYTES:,} bytes, the limit for a spec")
        return parse_spec(content.decode("utf-8-sig"), path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text") from error


def _explain(error: ValidationError) -> str:
    """Steps are counted from 1, as they are in a verdict."""
    problems = []
    for problem in error.errors()[:3]:
        place = [
            f"step {part + 1}" if isinstance(part, int) else part for part in problem["loc"][:3]
        ]
        message = _PLAINER.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        problems.append(f"{', '.join(place)}: {message}" if place else message)
    return one_line("; ".join(problems))
