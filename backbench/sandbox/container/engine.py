"""The connection to Docker, or to anything else that serves its API."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import time
from typing import Any

from backbench.sandbox.protocol import Mendable, SandboxUnavailable
from reward_model.support.errors import needing_extra, one_line

with needing_extra("docker"):
    import docker
    from docker.errors import APIError, DockerException, NotFound

ANSWER_SECONDS = 120
LABELS = {"backbench": "sandbox"}
# The errors of the SDK's HTTP library are OSErrors.
FAILURES = (DockerException, OSError)
_OLDEST_API = "1.41"
_ABANDONED_AFTER_SECONDS = 600


class Engine:
    def __init__(self) -> None:
        try:
            # The SDK would ask for /version, which takes Podman longer than starting a container.
            with _client(_OLDEST_API) as first:
                greeting = first.get(f"{first.base_url}/_ping", timeout=ANSWER_SECONDS)
            greeting.raise_for_status()
            self.api = _client(greeting.headers.get("Api-Version", _OLDEST_API))
        except (*FAILURES, ValueError) as error:  # The last is for an address that is none.
            place = os.environ.get("DOCKER_HOST") or "the socket of Docker's context"
            raise Mendable(
                f"no container engine answers at {place} ({_root_cause(error)})",
                "start Docker, or run `export DOCKER_HOST=unix://$HOME/podman.sock; "
                "podman system service --time 0 $DOCKER_HOST &`",
            ) from error
        self.is_podman = "Libpod-Api-Version" in greeting.headers
        self.command = "podman" if self.is_podman else "docker"

    def describe(self) -> str:
        return f"{self.command.capitalize()} {self.api.version()['Version']}"

    def find_image(self, name: str) -> Any:
        try:
            return self.api.inspect_image(name)  # type: ignore[no-untyped-call]
        except NotFound:
            return None

    def create(self, settings: dict[str, Any]) -> str:
        created = self.api.create_container_from_config(settings)  # type: ignore[no-untyped-call]
        return str(created["Id"])

    def remove(self, container: str) -> None:
        with suppress(*FAILURES):  # It may be removing itself.
            self.api.remove_container(container, force=True, v=True)

    def remove_abandoned(self) -> None:
        """A container removes itself only once started, and its maker may have died before that."""
        ours = {"label": [f"{name}={value}" for name, value in LABELS.items()]}
        for container in self.api.containers(all=True, filters=ours):
            is_old = time() - container["Created"] > _ABANDONED_AFTER_SECONDS
            if is_old and container["State"] not in ("running", "paused"):
                self.remove(container["Id"])

    def close(self) -> None:
        self.api.close()


@contextmanager
def refusing(what_failed: str) -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        raise SandboxUnavailable(f"{what_failed} ({_root_cause(error)})") from error


def _client(version: str) -> "docker.APIClient":
    api = docker.from_env(version=version, timeout=ANSWER_SECONDS).api
    # On macOS, looking up the system's proxies crashes a forked process.
    api.trust_env = False
    return api


def _root_cause(error: BaseException) -> str:
    if isinstance(error, APIError):
        return one_line(error.explanation or error)
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return one_line(getattr(error, "strerror", None) or error)
