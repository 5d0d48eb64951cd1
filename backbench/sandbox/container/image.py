"""The image that a sandbox starts from: the system's programs, and a layer with our own files.

The layer is made at first use and named after its content, so it always matches this release.
"""

import hashlib
import io
import os
import shlex
import tarfile
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from backbench.sandbox import layout
from backbench.sandbox.choice import IMAGE_SETTING
from backbench.sandbox.container.engine import LABELS, Engine, refusing
from backbench.sandbox.protocol import Mendable

DOCKERFILE = Path(__file__).resolve().with_name("Dockerfile")
_LAYERED = "localhost/backbench-files"


@dataclass(frozen=True)
class Image:
    name: str
    id: str
    architecture: str


def default_name() -> str:
    return f"backbench-sandbox:{hashlib.sha256(DOCKERFILE.read_bytes()).hexdigest()[:12]}"


def build_command(engine: Engine, name: str) -> str:
    return shlex.join([engine.command, "build", "-t", name, str(DOCKERFILE.parent)])


def system_image(engine: Engine) -> Image:
    name = os.environ.get(IMAGE_SETTING) or default_name()
    with refusing(f"cannot look up the image {name}"):
        found = engine.find_image(name)
    if found is None:
        raise Mendable(f"there is no image {name}", f"run `{build_command(engine, name)}`")
    return Image(name, found["Id"], found["Architecture"])


def with_our_files(engine: Engine, system: Image) -> str:
    tag = hashlib.sha256(system.id.encode() + _fingerprint()).hexdigest()[:16]
    with refusing(f"cannot add BackBench's files to the image {system.name}"):
        if engine.find_image(f"{_LAYERED}:{tag}") is None:
            _add_layer(engine, system, tag)
    return f"{_LAYERED}:{tag}"


def _add_layer(engine: Engine, system: Image, tag: str) -> None:
    never_started = engine.api.create_container(
        system.id,
        ["true"],
        user="0:0",
        labels=LABELS,
        host_config=engine.api.create_host_config(network_mode="none"),
        use_config_proxy=False,
    )["Id"]
    try:
        engine.api.put_archive(never_started, "/", _archive())
        engine.api.commit(never_started, _LAYERED, tag)
    finally:
        engine.remove(never_started)


def _files() -> dict[str, bytes]:
    return layout.ACCOUNTS | layout.programs()


@cache
def _fingerprint() -> bytes:
    content = (sorted(_files().items()), metadata.version("playwright"))
    return hashlib.sha256(repr(content).encode()).digest()


def _driver_files() -> dict[str, bytes]:
    """Playwright's driver is JavaScript, and must be of the same version as the host's client."""
    package = Path(
        str(metadata.distribution("playwright").locate_file("playwright/driver/package"))
    )
    paths = [path for path in package.rglob("*") if path.is_file()]
    return {f"{layout.DRIVER}/{path.relative_to(package)}": path.read_bytes() for path in paths}


def _archive() -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, content in (_files() | _driver_files()).items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.size, entry.mode = len(content), layout.mode_of(content)
            archive.addfile(entry, io.BytesIO(content))
        link = tarfile.TarInfo("usr/local/bin/python")
        link.type, link.linkname = tarfile.SYMTYPE, layout.PYTHON
        archive.addfile(link)
    return packed.getvalue()
