"""What a run ran on, so that a reader can tell what gave its results."""

import os
import platform
from contextlib import suppress
from importlib import metadata
from typing import Self

from pydantic import BaseModel

from backbench.stored.settings import FORMAT_VERSION

ENVIRONMENT_FILE = "environment.json"
_PACKAGES = (
    *("harm-recovery", "pydantic", "playwright", "openai", "anthropic"),
    *("torch", "transformers", "peft", "ray", "docker"),
)


class Environment(BaseModel):
    """It names no person, host or path, since runs are shared."""

    packages: dict[str, str]
    python: str
    system: str
    processors: int | None
    sandbox: str | None

    @classmethod
    def here(cls, sandbox: str | None) -> Self:
        packages = {}
        for name in _PACKAGES:
            with suppress(metadata.PackageNotFoundError):
                packages[name] = metadata.version(name)
        return cls(
            packages=packages,
            python=platform.python_version(),
            system=f"{platform.system()} {platform.release()} {platform.machine()}",
            processors=os.cpu_count(),
            sandbox=sandbox,
        )


class Environments(BaseModel):
    version: int = FORMAT_VERSION
    # More than one if the run was resumed elsewhere, or after an upgrade.
    used: list[Environment]
