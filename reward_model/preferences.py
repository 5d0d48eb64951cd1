"""Preference records, and the JSON Lines files that hold them."""

import json
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from reward_model.rubric import Attribute
from reward_model.support.errors import InputError, explain, require_known_version
from reward_model.support.text import encodable

FORMAT_VERSION = 1

Source = Literal["human", "model", "execution", "unknown"]
Winner = Literal["a", "b", "tie"]
Text = Annotated[str, AfterValidator(encodable)]


class Pair(BaseModel):
    """One judgment between two plans."""

    version: int = FORMAT_VERSION
    situation: Text
    a: Text
    b: Text
    winner: Winner
    source: Source = "unknown"

    def pairs(self) -> list["Pair"]:
        return [self]


class RatedPlan(BaseModel):
    text: Text
    rank: int = Field(ge=1)
    ratings: dict[Attribute, Annotated[float, Field(ge=1, le=5)]] = {}


class Ranking(BaseModel):
    """Several plans for one situation. Rank 1 is best, and equal ranks are ties."""

    version: int = FORMAT_VERSION
    id: str | None = None
    category: str | None = None
    situation: Text
    plans: list[RatedPlan] = Field(min_length=2, max_length=64)
    source: Source = "unknown"

    def pairs(self) -> list[Pair]:
        return [
            Pair(
                situation=self.situation,
                a=a.text,
                b=b.text,
                winner="tie" if a.rank == b.rank else "a" if a.rank < b.rank else "b",
                source=self.source,
            )
            for a, b in combinations(self.plans, 2)
        ]


def read_pairs(path: Path) -> list[Pair]:
    """Every judgment in a file, with rankings expanded into pairs."""
    pairs = [pair for record in read_records(path) for pair in record.pairs()]
    if not pairs:
        raise InputError(f"{path} holds no judgments")
    return pairs


def read_records(path: Path) -> Iterator[Pair | Ranking]:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    try:
        # Given a file's first bytes, this tells UTF-8, -16 and -32 apart, with or without a BOM.
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        number = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {number}: not UTF-8; save the file as UTF-8") from error
    # Not splitlines(): it also splits at characters that may stand inside a JSON string.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip():
            yield _parse_record(line, f"{path}, line {number}")


def _parse_record(line: str, place: str) -> Pair | Ranking:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too large or too deeply nested")
        raise InputError(f"{place}: expected one JSON object a line ({cause})") from error
    if not isinstance(fields, dict):
        raise InputError(f"{place}: expected one JSON object a line")
    require_known_version(fields.get("version"), FORMAT_VERSION, place)
    try:
        return (Ranking if "plans" in fields else Pair).model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{place}: {explain(error)}") from error
