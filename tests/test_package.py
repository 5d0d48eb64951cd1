import re
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata

import pytest
from commands import ROOT, call
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from backbench.sandbox.doctor import DESKTOP_PROGRAMS, PROGRAMS

HEAVY = {
    "torch",
    "transformers",
    "peft",
    "openai",
    "anthropic",
    "fastapi",
    "uvicorn",
    "pydantic",
    "playwright",
    "numpy",
}


@pytest.mark.parametrize("package", ["reward_model", "recovery", "backbench"])
def test_importing_and_asking_for_help_load_nothing_heavy(package):
    program = f"from {package}.cli import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", program, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not re.search(r"\w\.\.\.$", done.stdout, re.MULTILINE), "a summary is cut off"
    assert loaded & HEAVY == set()


@pytest.mark.parametrize("program", ["reward-model", "recovery", "backbench"])
def test_each_command_gives_the_version(program):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert call(program, "--version").stdout == f"harm-recovery {project['version']}\n"


def test_the_wheel_carries_what_the_packages_read(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    names = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    assert names >= {
        "backbench/scenarios/availability/log_flood.toml",
        "backbench/apps/static/app.js",
        "backbench/apps/templates/mail/folder.html",
        "backbench/sandbox/desktop/start-browser",
        "backbench/templates/report.html",
        "recovery/prompts/generate.txt",
        "reward_model/annotation/static/page.js",
        "reward_model/data/dev/mixed.jsonl",
        "reward_model/shipped/adapter.safetensors",
    }
    tops = {name.split("/")[0] for name in names if ".dist-info" not in name}
    assert tops == {"backbench", "recovery", "reward_model"}


def test_the_set_up_script_installs_what_the_doctor_asks_for():
    script = (ROOT / "scripts/install-system-packages.sh").read_text()
    pairs = re.search(r"for pair in ([^;]*); do", script)[1].replace("\\", "").split()
    assert dict(pair.split(":") for pair in pairs) == PROGRAMS | DESKTOP_PROGRAMS


def test_without_apt_the_set_up_names_the_packages_and_stops(tmp_path):
    script = ROOT / "scripts/install-system-packages.sh"
    done = subprocess.run(["/bin/sh", script], env={"PATH": tmp_path}, capture_output=True)
    assert done.returncode == 1
    assert b"Missing system packages: bubblewrap" in done.stderr


def test_the_pinned_packages_install_on_the_oldest_python_that_we_name():
    """Debian 12 has 3.11.2, and a pin made on a later 3.11 may need more."""
    pins = [line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines()[1:]]
    installed = {canonicalize_name(each.name): each for each in metadata.distributions()}
    needs = {
        name: installed[canonicalize_name(name)].metadata["Requires-Python"] or ""
        for name, _ in pins
        if canonicalize_name(name) in installed
    }
    assert "torch" in needs
    assert {name: need for name, need in needs.items() if "3.11.2" not in SpecifierSet(need)} == {}
