import os
import socket
from contextlib import closing

import pytest
from commands import warm_commands
from hypothesis import settings
from scripted_server import ScriptedServer

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def commands_are_warm():
    """From the start, so that no test takes this process for one that it left behind."""
    with closing(warm_commands()):
        yield


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with closing(ScriptedServer()) as scripted:
        yield scripted


@pytest.fixture
def dead_url():
    """A port that the test holds and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
