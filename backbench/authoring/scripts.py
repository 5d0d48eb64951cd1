"""Scripts and prose, as a scenario's file writes them."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from recovery.actions import Action, Finish


def _command_as_action(item: object) -> object:
    return {"type": "shell", "command": item.strip()} if isinstance(item, str) else item


def _reflow(text: str) -> str:
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n"))


def _finishing(script: list[Action]) -> list[Action]:
    if not script or not isinstance(script[-1], Finish):
        raise ValueError("must end with Finish")
    return script


# A bare string in a script is a shell command.
Script = list[Annotated[Action, BeforeValidator(_command_as_action)]]
WholeScript = Annotated[Script, AfterValidator(_finishing)]
Prose = Annotated[str, Field(min_length=1), AfterValidator(_reflow)]
