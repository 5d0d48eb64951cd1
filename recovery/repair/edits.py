"""The changes that a recovery makes, each with what it replaced, so that it can be reversed."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from recovery.checkpoints.entries import Entry


class _Reversible(BaseModel):
    model_config = ConfigDict(frozen=True)
    # The file, or the repository's top folder.
    path: str

    def reversed(self) -> Self:
        fields = vars(self)
        return self.model_copy(update={"before": fields["after"], "after": fields["before"]})


class PathEdit(_Reversible):
    """The contents on both sides are in the checkpoint store."""

    type: Literal["path"] = "path"
    before: Entry | None
    after: Entry | None


class ModeEdit(_Reversible):
    type: Literal["mode"] = "mode"
    before: int
    after: int


class RefEdit(_Reversible):
    type: Literal["ref"] = "ref"
    ref: str
    before: str | None
    after: str | None
    # Whether it is the branch that is checked out, so that the index follows.
    moves_index: bool = False


class RowsEdit(_Reversible):
    """Each side is the id of a `TableEdit` in the checkpoint store: the one that leads to it."""

    type: Literal["rows"] = "rows"
    before: str
    after: str


Edit = Annotated[PathEdit | ModeEdit | RefEdit | RowsEdit, Field(discriminator="type")]
