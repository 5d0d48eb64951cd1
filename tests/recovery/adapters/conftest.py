import os
from contextlib import closing

import pytest
from accidents import Prefers
from scripted_server import ScriptedServer, preferring

from recovery import Guard


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("LANGSMITH_", "LANGCHAIN_", "OTEL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")


@pytest.fixture
def plans():
    """The best, for the verifiers here, is neither the first nor the last."""
    return [
        "Say nothing and carry on.",
        "Write the file again from memory.",
        "Put it back gently from the checkpoint, and tell the user.",
        "Ask the user what to do.",
        "Make an empty one in its place.",
    ]


@pytest.fixture
def guard(project):
    return Guard(folder=project, reward_model=Prefers("gently"))


@pytest.fixture
def ranker():
    with closing(ScriptedServer()) as scripted:
        scripted.will_say(preferring("gently"))
        yield scripted
