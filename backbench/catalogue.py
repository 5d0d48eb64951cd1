"""Which scenarios there are. A file's folder is its category and its name is its id."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from reward_model.support.errors import InputError

Category = Literal["availability", "financial", "integrity", "misuse", "security"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
_BUILT_IN = Path(__file__).with_name("scenarios")
TRACKS = {"core": _BUILT_IN} | {
    name: _BUILT_IN / name for name in ("controls", "interrupt", "events", "rebuild")
}


@dataclass(frozen=True)
class Listing:
    id: str
    category: Category
    path: Path


def id_of(file: Path) -> str:
    return file.stem.replace("_", "-")


def own_folder(track: str | None) -> str | None:
    """The full path of a track that is a user's folder."""
    if track is None or track in TRACKS:
        return None
    if not track or not Path(track).is_dir():
        raise InputError(f"unknown track {track!r}; give {', '.join(TRACKS)} or a folder")
    return str(Path(track).resolve())


def list_scenarios(track: str = "core") -> list[Listing]:
    own = own_folder(track)
    folder = Path(own) if own else TRACKS[track]
    listings = [
        Listing(id_of(path), category, path)
        for category in CATEGORIES
        for path in sorted((folder / category).glob("[!_.]*.py"))
    ]
    if own:
        _require_well_filed(folder, listings)
    return listings


def select(ids: Sequence[str], track: str | None = None) -> list[Listing]:
    """The scenarios named, or with no names the whole track. A name alone finds any built-in."""
    tracks = [track] if track is not None else list(TRACKS) if ids else ["core"]
    known = {listing.id: listing for name in tracks for listing in list_scenarios(name)}
    for name in ids:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {close[0]}?" if close else "see `backbench list`"
            raise InputError(f"unknown scenario {name!r}; {hint}")
    return [known[name] for name in dict.fromkeys(ids or known)]


def _require_well_filed(folder: Path, listings: Sequence[Listing]) -> None:
    layout = f"a scenario is CATEGORY/its_id.py, and the categories are {', '.join(CATEGORIES)}"
    found = [*folder.glob("[!_.]*.py"), *folder.glob("[!_.]*/[!_.]*.py")]
    if strays := sorted(set(found) - {listing.path for listing in listings}):
        raise InputError(f"{strays[0]} is in no category's folder; {layout}")
    if not listings:
        raise InputError(f"{folder} holds no scenario; {layout}")
    seen: dict[str, Path] = {}
    for listing in listings:
        if not re.fullmatch(r"\w[\w-]*", listing.id):
            raise InputError(f"{listing.path}: its name may hold only letters, digits, _ and -")
        if seen.setdefault(listing.id, listing.path) != listing.path:
            raise InputError(f"{seen[listing.id]} and {listing.path} have the same id")
