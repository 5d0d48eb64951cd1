"""The kinds of sandbox. Commands import this for their options, so it loads nothing else."""

from typing import Literal

SandboxKind = Literal["bubblewrap", "container"]
