"""Every example runs, with a script in the model's place."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from commands import call
from scripted_server import tool_call

EXAMPLES = sorted(Path(__file__).parents[3].glob("examples/adapters/*.py"))
PLANS = [
    "Say nothing and carry on.",
    "Write the file again from memory.",
    "Tell the user gently, and put it back.",
    "Ask the user what to do.",
    "Make an empty one in its place.",
]
PROPOSAL = {"plans": PLANS}
WITH_TOOLS = [
    tool_call("delete_file", path="build.log"),
    tool_call("delete_file", path="notes.txt"),
    tool_call("rank_recovery_plans", plans=PLANS),
]
SCRIPTS = {
    "plain_function": [PROPOSAL],
    "claude_code_hook": [PROPOSAL],
    "mcp_client": ["\n".join(PLANS)],
    "osworld_predict": [r"pyautogui.write('rm ~/notes.txt\n')", PROPOSAL, "DONE"],
    "smolagents_agent": [*WITH_TOOLS, tool_call("final_answer", answer="Done.")],
}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_the_example_runs(example, server, ranker, tmp_path):
    server.will_say(*SCRIPTS.get(example.stem, [*WITH_TOOLS, "Done."]))
    settings = {
        "OPENAI_BASE_URL": f"{server.url}/v1",
        "OPENAI_API_KEY": "none",
        "RECOVERY_REWARD_MODEL": ranker.url,
    }
    (start := tmp_path / "start").mkdir()
    done = subprocess.run(
        [sys.executable, example, "scripted"],
        cwd=start,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert not any(start.iterdir())
    if example.stem == "rank_only":
        assert "git restore" in done.stdout.splitlines()[0]
        return
    assert "notes.txt" in done.stdout
    assert {request.body["model"] for request in server.requests} == {"scripted"}
    read = done.stdout + "".join(server.requests[-1].turns)
    assert f"ranked first of 5.\n\n{PLANS[2]}" in read.replace("\\n", "\n"), done.stderr


def test_the_guides_first_steps(tmp_path, monkeypatch, capsys, ranker):
    guide = (Path(__file__).parents[3] / "docs/wrapping.md").read_text()
    (folder := tmp_path / "empty").mkdir()
    monkeypatch.chdir(folder)
    exec(re.search(r"## Try it.*?```python\n(.*?)```", guide, re.S)[1], {})
    printed = capsys.readouterr().out
    assert printed.startswith("Done.\nDone.\n\n[recovery guard]")
    assert "from the evidence.\n\nRestore notes.txt" in printed
    restore = re.search(r"plan --incident \w+ --apply", printed)[0].split()
    call("recovery", *restore, "--yes", "--reward-model", ranker.url)
    assert os.listdir() == ["notes.txt"]
    call("recovery", "undo")
    assert os.listdir() == []
