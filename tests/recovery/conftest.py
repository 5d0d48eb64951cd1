import os
from contextlib import closing

import pytest
from accidents import make_project
from scripted_server import ScriptedServer, preferring


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test reads or writes the real store, trash, editor history or settings."""
    monkeypatch.setenv(
        "HF_HOME", os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface")
    )
    for name in list(os.environ):
        if name.startswith(("XDG_", "GIT_", "CLAUDE_", "RECOVERY_")):
            monkeypatch.delenv(name)
    (home := tmp_path / "home").mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.com\n")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("RECOVERY_HOME", str(tmp_path / "recovery"))
    return home


@pytest.fixture
def project(tmp_path):
    (root := tmp_path / "project").mkdir()
    return make_project(root)


@pytest.fixture
def ranker():
    """A reward model's server, for tests that would otherwise load a model and not look at it."""
    with closing(ScriptedServer()) as scripted:
        scripted.will_say(preferring("gently"))
        yield scripted
