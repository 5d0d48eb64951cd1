"""The flags that several commands share."""

from typing import Annotated

from typer import Option

from backbench.sandbox.choice import SandboxKind

Track = Annotated[
    str | None, Option(help="core (the default), controls, or a folder of your own scenarios.")
]
Sandbox = Annotated[SandboxKind, Option(help="A container needs Docker or Podman.")]
