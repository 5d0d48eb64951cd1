from typing import get_args

import pytest
from podman_service import IMAGE, running_podman

from backbench.sandbox.choice import CONTAINER_SETTINGS, IMAGE_SETTING, SandboxKind


@pytest.fixture(scope="session")
def podman():
    with running_podman() as started:
        yield started


@pytest.fixture(scope="module")
def engine(podman):
    """Points this process, and those that it starts, at the tests' own Podman."""
    with pytest.MonkeyPatch.context() as patch:
        for name in CONTAINER_SETTINGS:
            patch.delenv(name, raising=False)
        patch.setenv("DOCKER_HOST", podman.address)
        patch.setenv(IMAGE_SETTING, IMAGE)
        yield podman


@pytest.fixture(scope="module", params=get_args(SandboxKind))
def kind(request):
    if request.param == "container":
        request.getfixturevalue("engine")
    return request.param
