"""An agent's tool calls, whatever framework made them."""

from collections.abc import Mapping
from typing import NamedTuple


class Call(NamedTuple):
    tool: str
    arguments: Mapping[str, object]
    # Where relative paths start. Empty if that is unknown, as in a saved trace.
    folder: str = ""
    # None until it has run.
    result: str | None = None
    # None if only the result's text can tell.
    failed: bool | None = None
