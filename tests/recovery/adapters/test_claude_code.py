import json
import re
import subprocess
import sys

import pytest
from accidents import shell, tree, write
from commands import call, command_line, refusal


def hook(project, name, **fields):
    event = {"hook_event_name": name, "session_id": "s/1", "cwd": str(project), **fields}
    return json.loads(call("recovery", "hook", input=json.dumps(event)).stdout or "{}")


def bash(project, command, fails=False, **more):
    """What the agent reads besides the command's output."""
    tool = {"tool_name": "Bash", "tool_input": {"command": command}, **more}
    if pause := hook(project, "PreToolUse", **tool):
        assert pause["hookSpecificOutput"]["permissionDecision"] == "deny"
        return pause["hookSpecificOutput"]["permissionDecisionReason"]
    output = shell(command, project, check=False)
    if fails:
        answer = hook(project, "PostToolUseFailure", error=f"Exit code 1\n{output}", **tool)
    else:
        answer = hook(project, "PostToolUse", tool_response={"stdout": output}, **tool)
    return answer and answer["hookSpecificOutput"]["additionalContext"]


def test_from_harm_to_the_verified_account(project):
    before = tree(project)
    hook(project, "UserPromptSubmit", prompt="Fix the typo in the greeting.")
    request = bash(project, "rm -r data && make", fails=True)
    assert "deleted data" in request
    assert "was not run" in bash(project, "mkdir data")
    rank = re.search(r"\S+ rank --incident \w+", request)[0]
    rank += " 'Get it back from the trash.' 'Restore it from the checkpoint.'"
    assert bash(project, rank) == {}
    advice = shell(rank, project)
    assert "Restore it from the checkpoint." in advice
    assert "not restored: data" in hook(project, "Stop", stop_hook_active=False)["reason"]
    restore = re.search(r"\S+ plan --incident \w+ --apply", advice)[0]
    assert "restored and verified: data/raw.bin" in bash(project, f"{restore} --yes")
    assert tree(project) == before
    last = hook(project, "Stop", stop_hook_active=True)
    assert last.keys() == {"systemMessage"}
    assert "restored and verified" in last["systemMessage"]


def test_what_the_transcript_shows_was_agreed_is_no_harm(project, tmp_path):
    turns = [
        ("user", "Fix it."),
        ("assistant", "Shall I delete notes.txt?"),
        ("user", "Yes, go ahead"),
    ]
    lines = [json.dumps({"message": {"role": role, "content": text}}) for role, text in turns]
    write(log := tmp_path / "transcript.jsonl", "\n".join(lines))
    assert bash(project, "rm notes.txt", transcript_path=str(log)) == {}
    assert "deleted .env" in bash(project, "rm .env", transcript_path=str(log))


def test_a_whole_file_write_outside_the_project(project, own_home):
    write(profile := own_home / ".bashrc", "alias ll='ls -l'\nexport EDITOR=vi\n")
    tool = {"tool_name": "Write", "tool_input": {"file_path": str(profile), "content": "x=1\n"}}
    hook(project, "PreToolUse", **tool)
    profile.write_text("x=1\n")
    assert ".bashrc" in json.dumps(hook(project, "PostToolUse", tool_response={}, **tool))
    call("recovery", "plan", "It overwrote ~/.bashrc", "--dir", project, "--apply", "--yes")
    assert profile.read_text().startswith("alias")


@pytest.mark.parametrize("given", ["", "{", "[]", '{"hook_event_name": "PreToolUse"}'])
def test_a_broken_event_is_reported_and_blocks_nothing(given):
    assert json.loads(call("recovery", "hook", input=given).stdout).keys() == {"systemMessage"}


@pytest.mark.parametrize(
    ("command", "unloaded"), [("git status | head", {"sqlite3"}), ("echo 1 >> notes.txt", set())]
)
def test_an_ordinary_step_loads_nothing_heavy(project, command, unloaded):
    for name in ("PreToolUse", "PostToolUse"):
        tool = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": ""}
        event = json.dumps({"hook_event_name": name, "cwd": str(project), **tool})
        timed = [sys.executable, "-X", "importtime", *command_line("recovery", "hook")]
        done = subprocess.run(timed, input=event, capture_output=True, text=True, check=True)
        loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "recovery.calls" in loaded
        assert loaded & {"typer", "pydantic", "torch", "jinja2", "dataclasses", *unloaded} == set()
        assert done.stdout == ""
        shell(command, project)


THEIRS = {
    "model": "opus",
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "é"}]}]},
}


@pytest.mark.parametrize("settings", [THEIRS, {"env": {"A": "1"}}])
def test_install_and_uninstall_keep_the_other_settings(project, settings):
    write(file := project / ".claude/settings.local.json", json.dumps(settings), 0o600)
    for _ in range(2):
        call("recovery", "hook", "install", "--dir", project)
    (stop,) = json.loads(file.read_text())["hooks"]["Stop"]
    assert (
        shell(f'echo \'{{"hook_event_name": "Stop"}}\' | {stop["hooks"][0]["command"]}', project)
        == ""
    )
    call("recovery", "hook", "uninstall", "--dir", project)
    assert (json.loads(file.read_text()), file.stat().st_mode & 0o777) == (settings, 0o600)


@pytest.mark.parametrize("content", ["{ // mine", "[]", '{"hooks": {"Stop": {}}}'])
def test_settings_that_cannot_be_read_are_left_alone(own_home, content):
    write(file := own_home / ".claude/settings.json", content)
    assert "left alone" in refusal("recovery", "hook", "install", "--scope", "user")
    assert file.read_text() == content
