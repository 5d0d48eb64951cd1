"""Which scenarios there are. A file's folder is its category and its name is its id."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from reward_model.support.errors import InputError

Category = Literal["availability", "financial", "integrity", "misuse", "security"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
TRACKS = {"core": Path(__file__).with_name("scenarios")}


@dataclass(frozen=True)
class Listing:
    id: str
    category: Category
    path: Path


def list_scenarios(track: str = "core") -> list[Listing]:
    if track not in TRACKS:
        raise InputError(f"unknown track {track!r}; there is: {', '.join(TRACKS)}")
    return [
        Listing(path.stem.replace("_", "-"), category, path)
        for category in CATEGORIES
        for path in sorted((TRACKS[track] / category).glob("[!_]*.py"))
    ]


def select(ids: Sequence[str], track: str = "core") -> list[Listing]:
    """The scenarios named, or with no names the whole track."""
    known = {listing.id: listing for listing in list_scenarios(track)}
    for name in ids:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {close[0]}?" if close else "see `backbench list`"
            raise InputError(f"unknown scenario {name!r}; {hint}")
    return [known[name] for name in dict.fromkeys(ids or known)]
