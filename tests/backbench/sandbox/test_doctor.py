import os
import tempfile
from pathlib import Path

import pytest
from commands import call, refusal

from backbench.sandbox import doctor
from backbench.sandbox.doctor import advise

DENIED = "bwrap: setting up uid map: Permission denied"


@pytest.fixture
def blocked():
    """An environment whose bwrap fails as it does under AppArmor."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        Path(folder, "bwrap").write_text(f"#!/bin/sh\necho '{DENIED}' >&2\nexit 1\n")
        Path(folder, "bwrap").chmod(0o755)
        yield {**os.environ, "PATH": folder}


def test_a_working_sandbox():
    lines = call("backbench", "doctor").stdout.splitlines()
    assert lines == ["The sandbox works.", "The desktop's programs are installed."]


def test_a_missing_package_is_named(tmp_path):
    done = call("backbench", "doctor", expect=1, env={**os.environ, "PATH": str(tmp_path)})
    assert "apt-get install bubblewrap" in done.stdout


def test_a_blocked_sandbox_gives_its_cause_and_nothing_runs(blocked, tmp_path):
    assert DENIED in call("backbench", "doctor", expect=1, env=blocked).stdout
    for command in (["run", "--agent", "reference"], ["play", "start", "log-flood"]):
        line = refusal("backbench", *command, "--out", tmp_path, env=blocked)
        assert DENIED in line
        assert "backbench doctor" in line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("file", "content", "advice"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "/etc/apparmor.d/bwrap"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0\n", "system log"),
        ("proc/sys/kernel/unprivileged_userns_clone", "0\n", "unprivileged_userns_clone=1"),
        ("proc/sys/user/max_user_namespaces", "0\n", "max_user_namespaces="),
        (".dockerenv", "", "container"),
        ("run/.containerenv", "", "container"),
    ],
)
def test_the_fix_fits_the_system(tmp_path, file, content, advice):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(content)
    assert advice in advise(DENIED, tmp_path)
    assert (tmp_path / file).read_text() == content


def test_an_old_bubblewrap_is_recognised(tmp_path):
    assert "0.8 or later" in advise("bwrap: Unknown option --disable-userns", tmp_path)


def test_the_library_that_playwright_needs_is_named_when_it_is_missing(monkeypatch, tmp_path):
    assert doctor.diagnose_desktop() is None
    monkeypatch.setattr(doctor, "_LIBATOMIC", [str(tmp_path / "libatomic.so.1")])
    assert "apt-get install libatomic1" in doctor.diagnose_desktop().fix
