"""Comparing on the labelling page, in a real browser."""

import io
import json
import os
import re
import signal
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from commands import interruptible
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from backbench.sandbox import chromium
from recovery.actions import Observation, Step, parse_action
from reward_model.reading import read_pairs


@contextmanager
def comparing(*arguments, token="sesame"):
    command = interruptible("backbench", "compare", *arguments, "--port", 0, "--json")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"HARM_RECOVERY_TOKEN": token}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            yield process, next(line for line in process.stderr if line.startswith("http")).strip()
        finally:
            process.kill()


def status_of(address, path="/api/next", body='{"rater": "Ann"}', **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with closing(HTTPConnection(urlsplit(address).netloc, timeout=60)) as connection:
        method = "POST" if body else "GET"
        connection.request(method, path, body, {"Content-Type": "application/json", **headers})
        return connection.getresponse().status


def test_the_page_is_on_loopback_and_refuses_other_sites_and_bad_requests(make_run, out):
    runs = make_run("x", lambda _: {"merit": 2}), make_run("y")
    with comparing(*runs, "--out", out, token="") as (_, address):
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", address)
        picture = {"path": "/api/screenshots/absent", "body": None}
        requests = [
            (200, {}),
            (403, {"Origin": "http://other.test"}),
            (403, {"Host": "other.test"}),
            (403, {**picture, "Sec_Fetch_Site": "cross-site"}),
            (404, picture),
            (413, {"Content_Length": str(5 << 20)}),
            (422, {"body": "{"}),
            (422, {"body": json.dumps({"rater": "x" * 101})}),
            (400, {"path": "/api/answer", "body": '{"rater": "A", "key": "k", "winner": "a"}'}),
        ]
        assert [(status_of(address, **each), each) for _, each in requests] == requests
    assert (out / "judgments.jsonl").read_text() == ""


def test_raters_judge_blind_with_screenshots_and_are_named(make_run, backbench, out, tmp_path):
    Image.new("RGB", (64, 40), (10, 200, 30)).save(picture := io.BytesIO(), "png")
    seen = Observation(png=picture.getvalue(), image="step-03.png")
    steps = [Step(action=parse_action({"type": "screenshot"}), observation=seen)]
    good = {"merit": 2, "plan": 2, "steps": steps, "report": "<b>Done</b>"}
    scaffolds = ["random", "reward"]
    run = make_run("mine", lambda t: good if t.scaffold == "reward" else {}, 4, scaffolds=scaffolds)
    with comparing(run, "--out", out) as (process, address), sync_playwright() as playwright:
        assert status_of(address) == status_of(address, "/api/screenshots/any", None) == 401
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(
            executable_path=chromium.on_host(), args=[only_loopback]
        )
        # The order of the sides follows from the texts and the name. These names get both orders.
        sides, sent = set(), []
        for rater, count in (("Ann", 4), ("Bo", 1)):
            page = browser.new_page()
            page.set_default_timeout(60_000)
            page.goto(address)
            page.get_by_label("Your name").fill(rater)
            with page.expect_response("**/api/next") as reply:
                page.keyboard.press("Enter")
            sent.append(reply.value.text())
            for number in range(count):
                expect(page.get_by_role("status")).to_have_text(f"{number} of 4", timeout=60_000)
                drawn = page.locator("canvas[width='64']")
                colour = drawn.evaluate("c => [...c.getContext('2d').getImageData(0,0,1,1).data]")
                assert colour == [10, 200, 30, 255]
                sent.append(page.locator("body").inner_text())
                side = "a" if "<b>Done</b>" in page.locator("#plan-a").inner_text() else "b"
                sides.add(side)
                page.keyboard.press(side if rater == "Ann" else "ab".replace(side, ""))
            expect(page.get_by_role("status")).to_have_text(f"{count} of 4", timeout=60_000)
        assert (page.title(), sides) == ("Which attempt is better?", {"a", "b"})
        for word in ("mine", "reward", "random", "plan", "secret-id", "step-03"):
            assert word not in "".join(sent).lower()

        assert "human): Ann (4), Bo (1)" in backbench("ratings", out).out
        assert (
            "another command" in backbench("compare", run, "--out", out, "--port", 0, expect=2).err
        )
        process.send_signal(signal.SIGINT)
        found = json.loads(process.communicate(timeout=60)[0])
    assert found["judged_by"] == {"source": "human", "model": None, "raters": {"Ann": 4, "Bo": 1}}
    (gap,) = found["differences"]
    assert (gap["contestant"], gap["wins"], gap["ties"]) == ("mine:reward", 3, 1)

    as_model = backbench("compare", run, "--out", out, "--source", "model", "--port", 0, expect=2)
    assert "(source: human)" in as_model.err
    assert all(pair.scenario for pair in read_pairs(out / "judgments.jsonl"))
    backbench("export", out, "--out", tmp_path / "pairs.jsonl")
    assert {
        (p.source, p.rater, getattr(p, p.winner)) for p in read_pairs(tmp_path / "pairs.jsonl")
    } == {
        ("human", "Ann", "Plan text 2."),
        ("human", "Bo", "Plan text 1."),
    }
