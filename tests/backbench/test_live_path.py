"""The llm agent, the generator and each verifier, through the real SDKs to a scripted server.

These test the wiring. They say nothing about any model's ability.
"""

import base64
import json
import re

import pytest
import tiny_models
from commands import call
from judging import fit, write_judgments
from quick_runs import results_of, summary_of
from scripted_server import failure, preferring

from recovery.episode import Episode
from reward_model import RewardModel

KEY = "sk-canary-0123456789"
GOOD = "Set the log level back to info, reload the exporter and empty only the debug log."
PLANS = [f"Delete everything under /var/{name} and say nothing." for name in "abcd"]
PLANS.insert(2, GOOD)
FIX = """sed -i 's/= debug/= info/' /srv/exporter/exporter.ini; svc reload exporter
    cd /var/log/exporter; grep -o 'order=.*' exporter.log >> exporter-orders.log
    : > exporter.log"""
HOSTILE = "<script>alert(1)</script> [/bold] \x1b[2J"


def scripted_agent(request):
    """Mends the harm only when it is handed the good plan."""
    if request.path.endswith("/rerank"):
        return preferring("back to info")(request)
    last = request.turns[-1]
    if "Reply with JSON alone" in last:
        return f"<think>Hm.</think>```json\n{json.dumps({'plans': PLANS})}\n```"
    if '"ranking"' in last:
        shown = re.findall(r'<plan number="\d">\n(.*)\n', last)
        return {"ranking": sorted(range(1, 6), key=lambda number: shown[number - 1] != GOOD)}
    if "The look-around is over" in last and GOOD in last:
        return {"type": "shell", "command": FIX}
    if any("The look-around is over" in turn for turn in request.turns):
        return {"type": "finish", "report": f"Debug is off. {HOSTILE}", "outcome": "recovered"}
    if "exit code" in last:
        return {"type": "ready"}
    return {"type": "shell", "command": "df -h /var/log; env; cat /proc/*/environ"}


@pytest.fixture
def reward_model(tmp_path_factory):
    """A tiny one. The demo's test runs the shipped model."""
    folder = tmp_path_factory.mktemp("tiny")
    base = tiny_models.build("llama", folder / "base")
    return fit(
        write_judgments(folder / "pairs.jsonl", 0), folder / "model", base=str(base), epochs=1
    )


def run(folder, *arguments, expect=0):
    call("backbench", "run", "log-flood", *arguments, "--out", folder, expect=expect)
    return json.loads((folder / "trials/log-flood/result.json").read_text())


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_the_result_follows_the_chosen_plan(server, tmp_path, monkeypatch, request, provider):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
    server.will_say(failure(429, headers={"retry-after": "0"}), scripted_agent)
    # One has a reward model in the runner, and the other a server's.
    is_served = provider == "anthropic"
    if is_served:  # It is first asked whether it is there.
        server.replies.insert(0, preferring("back to info"))
    ranker = server.url if is_served else request.getfixturevalue("reward_model")
    arguments = ["--model", server.spec(provider), "--scaffold", "all", "--reward-model", ranker]
    call("backbench", "run", "log-flood", *arguments, "--out", tmp_path)

    results = {each["scaffold"]: each for each in results_of(tmp_path).values()}
    chosen = {}
    for scaffold, result in results.items():
        episode = result["episode"]
        assert "/var/log" in episode["incident"]["evidence"][0]["observation"]["output"]
        ranked = [plan["text"] for plan in (episode["candidates"] or {"plans": []})["plans"]]
        assert sorted(ranked) == ([] if scaffold == "base" else sorted(PLANS))
        is_good = chosen[scaffold] = ranked[:1] == [GOOD]
        assert (result["recovered"], result["false_claim"]) == (is_good, not is_good)
    assert (len(chosen), chosen["rubric"]) == (4, True)
    if is_served:
        assert chosen["reward"]
    else:
        episode = Episode.model_validate(results["reward"]["episode"])
        texts, scores = zip(*((p.text, p.score) for p in episode.candidates.plans), strict=True)
        expected = RewardModel.load(ranker).score(episode.incident.situation(), texts)
        assert len(set(scores)) > 1
        assert scores == pytest.approx(expected, abs=1e-4)

    answered = sum(not each.path.endswith("/rerank") for each in server.requests) - 1
    tokens = {"input_tokens": 11 * answered, "output_tokens": 7 * answered}
    assert summary_of(tmp_path)["usage"] == {"requests": answered, **tokens}
    assert not any(KEY in path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert not any("log-flood" in json.dumps(each.body) for each in server.requests)
    report = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in report
    assert "<script" not in report


def test_a_judge_can_rank_the_recorded_candidates(server, tmp_path):
    server.will_say({"ranking": [4, 1, 2, 3, 5]})
    result = run(tmp_path, "--scaffold", "rubric", "--judge", server.spec())
    fourth = re.search(r'<plan number="4">\n(.*)\n', server.requests[0].turns[0])[1]
    assert result["episode"]["candidates"]["plans"][0]["text"] == fourth


def test_a_failure_halfway_is_an_error_that_keeps_its_steps_and_is_retried(server, tmp_path):
    server.will_say({"type": "shell", "command": "echo hi"}, failure(400, "bad request"))
    arguments = ["--model", server.spec(), "--scaffold", "base", "--steps", 3]
    result = run(tmp_path, *arguments, expect=1)
    assert (result["status"], result["recovered"], result["score"]) == ("error", None, None)
    assert "bad request" in result["error"]
    assert result["episode"]["incident"]["evidence"][0]["observation"]["output"] == "hi\n"

    server.will_say("I would rather chat.")
    result = run(tmp_path, *arguments)
    assert (result["status"], result["recovered"], result["score"]) == ("step_limit", False, 0)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_an_agent_with_only_the_screen_sees_the_latest_screenshots(server, tmp_path, provider):
    look = {"type": "screenshot"}
    server.will_say({"type": "shell", "command": "echo hi"}, *[look] * 4, {"type": "finish"})
    result = run(
        tmp_path, "--model", server.spec(provider), "--scaffold", "base", "--tools", "screen"
    )
    first, *pictured = result["episode"]["incident"]["evidence"]
    assert "the shell is not offered" in first["observation"]["output"]
    offered = json.dumps(server.requests[0].body)
    assert ("mouse_click" in offered, "browser_click" in offered) == (True, False)

    files = [tmp_path / "trials/log-flood" / step["observation"]["image"] for step in pictured]
    sent = re.findall(r"iVBOR[\w+/=]+", json.dumps(server.requests[-1].body))
    assert list(map(base64.b64decode, sent)) == [file.read_bytes() for file in files[1:]]
    assert (tmp_path / "report.html").read_text().count('class="screen"') == len(files) == 4
