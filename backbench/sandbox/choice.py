"""The kinds of sandbox. Commands import this for their options, so it loads nothing else."""

from typing import Literal

SandboxKind = Literal["bubblewrap", "container"]

IMAGE_SETTING = "BACKBENCH_IMAGE"
# The variables that choose a container's engine and image.
CONTAINER_SETTINGS = (
    *("DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "DOCKER_CONFIG", "DOCKER_CONTEXT"),
    IMAGE_SETTING,
)
