"""What a call may change. The commands here are only parsed, never run."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from recovery.calls import Call
from recovery.calls.access import (
    MAX_PATHS,
    command_of,
    is_file_tool,
    is_targeted_edit,
    may_write,
    named_paths,
    written_text,
)
from recovery.calls.shell import parse

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** End Patch"
READING = [
    *("", "ls -la", "cat a | grep b | sort | uniq -c", "cd src && ls 2>/dev/null", "ls >&2"),
    *("git status", "git -C a log --oneline", "git diff HEAD~1 -- a", "git branch -a"),
    *("git stash list", "find . -name '*.py'", "find . -exec grep x {} +", "sed -n 1,5p a"),
    *("sed -n '/new/,/end/p' a", "sed 's/a/b/g' a", "awk '{print $1}' a", "echo 'rm -rf /'"),
    *("for f in *; do wc -l $f; done", "[ -f a ] && cat a", "sudo ls", "bash -c 'ls; pwd'"),
    *("cat <<'E'\nrm -rf $(x)\nE", "echo $(pwd)", "ls | xargs wc -l", "A=1; echo $A # rm a"),
    *("recovery rank a", "recovery plan 'it broke'", ".venv/bin/recovery detect a", "docker ps"),
    *("command -v rm", "grep a <<< b", "ssh box ls"),
]
WRITING = [
    *("rm a", "ls > a", "ls >> a", "ls &> a", "> a", "ls; rm a", "echo $(rm a)", "echo `rm a`"),
    *("cat <(rm a)", "find . -delete", "find . -exec rm {} \\;", "sed -i s/a/b/ a", "./ls"),
    *("sed -n 'w out' a", "sed 's/a/b/w out' a", "sort -o a a", "uniq a b", "$X a", "ls 'open"),
    *("awk '{print > \"a\"}' b", "git branch -D a", "git branch a", "git stash", "git tag v1"),
    *("git diff --output=a", "git reflog expire --all", "ls | xargs rm", "ls | tee a", "pytest"),
    *("recovery plan x --apply", "recovery undo", "cat <<E\n$(rm a)\nE", "{ ls; } > a"),
    *("ls\n\\rm a", "echo `ls` `rm a`", "echo '<<E'\nrm a\nE", "A=$(rm a)", "export A=$(rm a)"),
    *("[[ $(rm a) ]]", "env rm a", "bash a.sh", "echo 'rm a' | sh", "docker exec a ls > b"),
    *("if true; then rm a; fi", "case a in a) rm a;; esac", "cat <<E > a\nx\nE", "ssh a ls > b"),
]


def bash(command: str, folder: object = "/w") -> Call:
    return Call("Bash", {"command": command}, str(folder))


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("Bash", {"command": "ls"}, "ls"),
        ("run_terminal_cmd", {"command": "ls"}, "ls"),
        ("exec_command", {"cmd": "ls"}, "ls"),
        ("mcp__box__executeCommand", {"command": "rm", "args": ["a b"]}, "rm 'a b'"),
        ("shell", {"command": ["bash", "-lc", "ls a"]}, "bash -lc 'ls a'"),
        ("shell", {"action": {"commands": ["ls", "pwd"]}}, "ls\npwd"),
        ("run_code", {"language": "bash", "code": "ls"}, "ls"),
        ("git", {"args": "status"}, "git status"),
        ("kubectl", {"command": "kubectl get pods"}, "kubectl get pods"),
        ("str_replace_editor", {"command": "view"}, None),
        ("execute_sql", {"command": "select 1"}, None),
        ("run_python", {"script": "print(1)"}, None),
        ("Bash", {"command": 7}, None),
    ],
)
def test_finds_the_command(tool, arguments, expected):
    assert command_of(Call(tool, arguments)) == expected


@pytest.mark.parametrize("command", READING)
def test_reading_commands(command):
    assert not may_write(bash(command))
    assert named_paths(bash(command)) == []


@pytest.mark.parametrize("command", WRITING)
def test_commands_that_may_write(command):
    assert may_write(bash(command))


@pytest.mark.parametrize(
    "tool", ["Read", "Grep", "Glob", "WebSearch", "TodoWrite", "mcp__gh__get_issue", "listFiles"]
)
def test_reading_tools(tool):
    assert not may_write(Call(tool, {}))


@pytest.mark.parametrize("tool", ["Write", "Bash", "get_or_create", "search_replace", "wipe_list"])
def test_other_tools_may_write(tool):
    assert may_write(Call(tool, {}))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("rm -rf a ../b /c", "/w/a /b /c"),
        ("cd /x && rm a; (cd y; rm b); rm c", "/x/a /x/y/b /x/c"),
        ('rm ~/a "$HOME/b" ${HOME}/c "~"', "/home/me/a /home/me/b /home/me/c /w/~"),
        ("A=/x; B=y; rm $A/$B/ ${C:-/z}", "/x/y /z"),
        ("rm $NOT_SET_ANYWHERE/ $(mktemp)", ""),
        ("rm /x/{a,b{1..2}}", "/x/a /x/b1 /x/b2"),
        ("for f in a b; do rm /x/$f; done", "/x/a /x/b"),
        ("cp /x/a /y/b", "/y/b"),
        ("mv /x/a /y/b", "/x/a /y/b"),
        ("sudo -u me env A=1 chmod -R 777 /x", "/x"),
        ("cat /x/a > /y/b 2>>/y/c", "/y/b /y/c"),
        ("cat <<E > /x/a | tee /x/b && rm /x/c\nrm /no\nE", "/x/a /x/b /x/c"),
        ("bash -c 'cd /x; rm a' > b", "/x/a /w/b"),
        ("ssh box rm /x; docker exec c rm /y > /z", "/z"),
        ("dd if=/x/a of=/x/b", "/x/b"),
        ("sed -i s/a/b/ /x/a", "/x/a"),
        ("/opt/tool --out=/x/a", "/x/a"),
        ("python /x/run.py", ""),
        ("python -c \"import os; os.remove('/x/a')\"", "/x/a"),
        ("git -C /x reset --hard", "/x"),
        ("tar czf /x/a.tgz /y", "/x/a.tgz"),
        ("echo /x/a /x/b | xargs -I{} rm {}", "/x/a /x/b"),
        ("npm run build", ""),
    ],
)
def test_named_paths(command, expected, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert named_paths(bash(command)) == expected.split()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("rm d/*.txt", ["d/a b.txt", "d/c.txt"]),
        ("rm 'd/a b.txt' d/a\\ b.txt", ["d/a b.txt"]),
        ("find d -name '*.txt' -delete", ["d"]),
        ("find d | while read f; do rm $f; done", ["d"]),
        ("cp d/c* e", ["e/c.txt"]),
        ("rsync -a --delete d/ e", ["e"]),
    ],
)
def test_named_paths_on_disk(command, expected, tmp_path: Path):
    for folder in "de":
        (tmp_path / folder).mkdir()
    for name in ("a b.txt", "c.txt", ".hidden.txt"):
        (tmp_path / "d" / name).touch()
    assert named_paths(bash(command, tmp_path)) == [str(tmp_path / name) for name in expected]


@pytest.mark.parametrize(
    ("tool", "arguments", "targeted", "text"),
    [
        ("Write", {"file_path": "a.py", "content": "x"}, False, "x"),
        ("mcp__fs__write_file", {"path": "a.py", "content": ""}, False, ""),
        ("write_file", {"path": "a.py", "content": "x", "mode": "append"}, True, None),
        ("str_replace_editor", {"command": "create", "path": "a.py", "file_text": "x"}, False, "x"),
        ("Edit", {"file_path": "a.py", "old_string": "x", "new_string": "y"}, True, None),
        ("MultiEdit", {"file_path": "a.py", "edits": []}, True, None),
        ("apply_patch", {"input": PATCH}, True, None),
        ("apply_patch", {"input": "*** Delete File: a.py"}, False, None),
    ],
)
def test_file_tools(tool, arguments, targeted, text):
    call = Call(tool, arguments, "/w")
    assert is_file_tool(call)
    assert (is_targeted_edit(call), written_text(call)) == (targeted, text)
    assert named_paths(call) == ["/w/a.py"]


def test_other_tools_name_paths():
    assert named_paths(Call("move_file", {"source": "/a", "destination": "/b"})) == ["/a", "/b"]
    assert named_paths(Call("python", {"code": "shutil.rmtree('/a')"})) == ["/a"]
    assert named_paths(Call("Read", {"file_path": "/a"})) == []


def test_a_long_chain_is_read_to_its_end():
    script = parse(" && ".join(["ls"] * 500) + " && rm a")
    assert script.is_complete
    assert script.commands[-1].words == ["rm", "a"]


@pytest.mark.parametrize("times", [900, 100_000])
@pytest.mark.parametrize(
    "piece",
    [
        *("a|", "a=(", "<", "$(", "{a,b}", "sudo ", "eval ", "<<E ", "A=$A$A.;", "( ", "`", "${"),
        *("for a in 1 2 3; do ", "cat <<E\nE\n", "find -exec ", "cd a;", "xargs ", "*/", "a >b "),
    ],
)
def test_a_script_past_a_limit_is_never_taken_for_one_that_only_reads(piece, times):
    """benchmarks/growth_recovery.py holds what these may cost."""
    call = bash(piece * times + "\nrm a")
    assert may_write(call)
    assert len(named_paths(call)) <= MAX_PATHS


FRAGMENTS = st.sampled_from([*READING, *WRITING, *"'\"`$(){}<>|&;\\\n ~*\0\ud800\ue003", "<<E"])


@seed(7)
@given(st.lists(FRAGMENTS | st.text(max_size=4), max_size=12))
def test_any_script_is_handled(pieces):
    call = bash("".join(pieces), "/no/such/folder")
    may_write(call)
    assert all(path.startswith("/") for path in named_paths(call))


def test_loads_nothing_slow():
    code = (
        "import sys; before = set(sys.modules)\n"
        "from recovery.calls import Call, access\n"
        "access.may_write(Call('Read', {})); assert 'tree_sitter' not in sys.modules\n"
        "access.named_paths(Call('Bash', {'command': 'pytest -q'}, '/w'))\n"
        "print(*set(sys.modules) - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pathlib", "dataclasses", "inspect", "importlib.resources"} & set(loaded)
