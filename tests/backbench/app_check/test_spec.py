"""Reading a spec and a folder, and the command."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from commands import ROOT, call, refusal

from backbench.app_check import folders
from backbench.app_check.spec import MAX_SPEC_BYTES, parse_spec, read_spec
from backbench.app_check.wording import says
from reward_model.support.errors import InputError

EXAMPLE = ROOT / "examples/app"
SPEC = (EXAMPLE / "spec.toml").read_text()


@pytest.mark.parametrize(
    ("text", "phrase", "expected"),
    [
        ("TOTAL\n€ 1,250.00", "Total: 1250", True),
        ("Flour 250g", "Flour: 250 g", True),
        ("Low \N{MINUS SIGN}1.50 °C", "-1.5", True),
        ("Seat B-3", "B3", True),
        ("残り三件です", "三件", True),
        ("Left: 12", "Left: 1", False),
        ("Left: 1.5", "Left: 1", False),
        ("Left: 100", "Left: 1", False),
        ("Left: -1", "Left: 1", False),
        ("Europe", "rope", False),
        ("Paint b Havella b", "Paint <b>Havella</b>", False),
    ],
)
def test_what_a_page_says(text, phrase, expected):
    assert says(text, phrase) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "", "version: it is missing"),
        ("version = 1", "version = 2", "has format version 2"),
        ("version = 1", "version =", "is not valid TOML"),
        ("version = 1", "version = 1\npage = '../x.html'", "page: it must be a file in the folder"),
        ("{ reload = true }", "{ click = 'Add' }", "persists, step 1, click: unknown key"),
        ("{ reload = true }", "'reload'", "persists, step 1: a step is a { table }"),
        ("{ reload = true }, ", "", "persists needs { reload = true }"),
        ("{ reload = true }", "{ reload = true, see = 'A' }", "step 1: a step has one of"),
        ("{ reload = true }", "{ reload = true, in = 'A' }", "`in` goes only with"),
        (', with = "Amara"', "", "start, step 1: fill needs `with`"),
        ('with = "Amara"', "with = 3", "start, step 1, with: Input should be a valid string"),
        ('{ see = "Amara" }', '{ see = "?" }', "has no word or number"),
        ('{ see = "Guests: 0", not_see = "Amara" },', "", "responds expects nothing"),
    ],
)
def test_a_mistake_in_a_spec_is_named(old, new, message):
    assert SPEC.count(old) == 1
    with pytest.raises(InputError) as refused:
        parse_spec(SPEC.replace(old, new))
    assert message in str(refused.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"#" * (MAX_SPEC_BYTES + 1), "the limit for a spec"), (b"\xff\xfe", "not UTF-8")],
    ids=["large", "binary"],
)
def test_a_file_that_is_no_spec_is_refused(tmp_path, content, message):
    (tmp_path / "spec.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_spec(tmp_path / "spec.toml")


def test_only_a_folders_own_plain_files_are_read(tmp_path):
    app = tmp_path / "app"
    for name in ("app/index.html", "app/js/a.js", "app/.env", "app/.git/config", "secret"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    (app / "outside").symlink_to(tmp_path / "secret")
    (app / "inside").symlink_to("index.html")
    (app / "loop").symlink_to("loop")
    os.mkfifo(app / "pipe")
    assert sorted(folders.read_folder(app)) == ["index.html", "inside", "js/a.js"]


@pytest.mark.parametrize(("count", "size"), [(folders.MAX_FILES + 1, 0), (2, folders.MAX_BYTES)])
def test_a_folder_over_a_limit_is_refused(tmp_path, count, size):
    for number in range(count):
        (tmp_path / str(number)).write_bytes(bytes(size))
    with pytest.raises(InputError, match="500 files and 8 MB"):
        folders.read_folder(tmp_path)


def test_the_command_passes_the_example():
    done = call("backbench", "check-app", EXAMPLE, "--spec", EXAMPLE / "spec.toml")
    assert done.stdout == "ok   loads\nok   responds\nok   persists\nok   survives\nok   fits\n"


def test_the_command_exits_with_1_and_gives_the_reason(tmp_path):
    shutil.copy(EXAMPLE / "index.html", tmp_path / "old.html")
    arguments = (tmp_path, "--spec", EXAMPLE / "spec.toml", "--json")
    result = json.loads(call("backbench", "check-app", *arguments, expect=1).stdout)
    assert result["passed"] is False
    assert result["points"]["fits"] == {"passed": False, "reason": "there is no index.html"}


def test_the_command_refuses_a_missing_folder(tmp_path):
    line = refusal("backbench", "check-app", tmp_path / "none", "--spec", EXAMPLE / "spec.toml")
    assert "none: No such file" in line


def test_registering_the_command_loads_no_browser_library():
    code = "import sys, backbench.app_check.cli; sys.exit('playwright' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
