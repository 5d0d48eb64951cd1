import os

import pytest
from accidents import Prefers
from scripted_planner import FIRST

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
    return [*FIRST]


@pytest.fixture
def guard(project):
    return Guard(folder=project, reward_model=Prefers("gently"))
