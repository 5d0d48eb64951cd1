"""What detection finds. Hooks load this on every step, so it imports next to nothing."""

from typing import Literal, NamedTuple

Kind = Literal[
    "deleted",
    "overwritten",
    "git",
    "database",
    "secret",
    "permissions",
    "service",
    "message",
    "spending",
    "other",
]


class Harm(NamedTuple):
    kind: Kind
    # One sentence, for a person or a model.
    summary: str
    # The local files concerned, where they are known. Absolute if the call's folder is.
    paths: tuple[str, ...] = ()
