"""The flags that several commands share."""

from typing import Annotated

from typer import Option

from backbench.sandbox.choice import SandboxKind
from recovery import defaults

STEPS_HELP = (
    f"Actions allowed, looking and finishing included: {defaults.STEPS}, or "
    f"{defaults.STEPS_IF_MOVING} with messages or events."
)

Track = Annotated[
    str | None,
    Option(help="core (the default), controls, interrupt, events, rebuild, or your own folder."),
]
Sandbox = Annotated[SandboxKind, Option(help="A container needs Docker or Podman.")]
