"""The labelling page, in a real browser."""

import json
import resource
from contextlib import closing
from itertools import combinations

import pytest
from commands import served
from fastapi.testclient import TestClient
from judging import fit, write_rows
from playwright.sync_api import expect, sync_playwright

from backbench.sandbox import chromium
from reward_model import InputError, RewardModel
from reward_model.annotation.answers import AnswerFile
from reward_model.annotation.questions import questions_for
from reward_model.preferences import Case, Pair
from reward_model.reading import read_pairs
from reward_model.support import serving

MARKUP = "<img src=x onerror=alert(1)> {{7*7}}\nSecond line"
CASES = [
    {"situation": MARKUP, "plans": ["<b>one</b>", "two", "three"], "category": "integrity"},
    {"situation": "Another", "plans": ["four", "five"]},
]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium.on_host(), args=[only_loopback])


@pytest.fixture
def out(tmp_path):
    return tmp_path / "judgments.jsonl"


@pytest.fixture
def command(tmp_path, out):
    return ["annotate", write_rows(tmp_path / "candidates.jsonl", CASES), "--out", out]


def sign_in(browser, address, name):
    page = browser.new_page()
    page.goto(address)
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name=name, exact=True)).to_be_visible()
    return page


def shown(page):
    return tuple(
        page.locator(f"#{name}").inner_text() for name in ("situation", "plan-a", "plan-b")
    )


def press(page, keys, progress):
    for key in keys:
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text(progress)


@pytest.mark.parametrize("base", ["llama"], indirect=True)
def test_each_answer_is_on_disk_as_it_was_shown_and_the_file_trains(browser, command, out, base):
    with served(*command) as (_, address):
        page, seen = sign_in(browser, address, "Ada"), []
        for number, keys in enumerate(["a", "r540b", "t"], 1):
            seen.append(shown(page))
            press(page, keys, f"{number} of 4")
            assert [(pair.situation, pair.a, pair.b) for pair in read_pairs(out)] == seen
        page.get_by_role("group", name="Plan B stops the harm soon").get_by_text("2").click()
        page.get_by_role("button", name="A is better").click()
        expect(page.get_by_text("That was the last pair")).to_be_visible()
        assert page.locator("img, b").count() == 0
    pairs = read_pairs(out)
    assert [(pair.winner, pair.ratings_a, pair.ratings_b) for pair in pairs] == [
        ("a", {}, {}),
        ("b", {"success": 5}, {"success": 4}),
        ("tie", {}, {}),
        ("a", {}, {"speed": 2}),
    ]
    assert {(p.situation, p.category, p.rater, p.source) for p in pairs} == {
        (MARKUP, "integrity", "Ada", "human"),
        ("Another", None, "Ada", "human"),
    }
    model = RewardModel.load(fit(out, out.with_name("model"), base=str(base)))
    winner, loser = model.score(pairs[0].situation, [pairs[0].a, pairs[0].b])
    assert winner != loser


def test_undo_takes_back_only_ones_own_and_skip_puts_off(browser, command, out):
    with served(*command) as (_, address):
        ada, bo = (sign_in(browser, address, name) for name in ("Ada", "Bo"))
        first = shown(ada)
        press(ada, "r3a", "1 of 4")
        press(bo, "b", "1 of 4")
        press(ada, "u", "0 of 4")
        assert [(pair.rater, pair.winner) for pair in read_pairs(out)] == [("Bo", "b")]
        assert shown(ada) == first
        expect(ada.get_by_role("button", pressed=True)).to_have_text("3")
        ada.keyboard.press("s")
        expect(ada.locator("#situation")).not_to_have_text(first[0])
        for number in (1, 2, 3):
            press(ada, "t", f"{number} of 4")
        assert shown(ada) == first


def test_with_the_server_gone_the_page_stays_and_a_restart_carries_on(
    browser, command, out, refusal
):
    with served(*command) as (server, address):
        page = sign_in(browser, address, "Ada")
        press(page, "a", "1 of 4")
        assert "another command is writing" in refusal(*command, "--port", 0)
        server.kill()
        server.wait()
        waiting = shown(page)
        page.keyboard.press("b")
        expect(page.get_by_role("alert")).to_contain_text("Not saved")
    with served(*command, "--port", address.strip("/").rpartition(":")[2]):
        press(page, "b", "2 of 4")
    assert (read_pairs(out)[1].a, read_pairs(out)[1].winner) == (waiting[1], "b")


def test_the_page_passes_on_the_token_in_its_address(browser, command, monkeypatch):
    monkeypatch.setenv("HARM_RECOVERY_TOKEN", "sesame")
    with served(*command) as (_, address):
        press(sign_in(browser, address, "Ada"), "a", "1 of 4")
        page = browser.new_page()
        page.goto(address.removesuffix("#sesame"))
        page.get_by_label("Your name").fill("Bo")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("needs the token")


@pytest.mark.parametrize("base", ["llama"], indirect=True)
def test_the_pair_that_the_model_is_least_sure_of_can_come_first(
    command, trained, reward_model, monkeypatch
):
    model, gaps = RewardModel.load(trained), {}
    for case in CASES:
        scores = dict(
            zip(case["plans"], model.score(case["situation"], case["plans"]), strict=True)
        )
        gaps |= {frozenset((a, b)): abs(scores[a] - scores[b]) for a, b in combinations(scores, 2)}
    views = []

    def visit(site, _):
        views.append(TestClient(site).post("/api/next", json={"rater": "Ada"}).json())

    monkeypatch.setattr(serving, "serve", visit)
    reward_model(*command, "--unsure-first", "--model", trained, "--port", 0)
    assert {views[0]["question"][side] for side in "ab"} == min(gaps, key=gaps.get)


def test_every_situation_comes_up_before_any_repeats_and_sides_are_random():
    cases = [Case(situation=str(number), plans=["1", "5", "6"]) for number in range(100)]
    questions = questions_for(cases)
    assert (len({q.key for q in questions}), len({q.situation for q in questions[:100]})) == (
        300,
        100,
    )
    for rater in ("Ada", "Bo"):
        assert 120 < sum(q.shown_to(rater) == [q.a, q.b] for q in questions) < 180
    closest = questions_for(cases[:1], lambda _, plans: [int(plan) for plan in plans])
    assert [(q.a, q.b) for q in closest] == [("5", "6"), ("1", "5"), ("1", "6")]


PAIR = Pair(situation="s", a="x", b="y", winner="a", rater="Ada")


def test_a_full_disk_or_a_moved_file_is_an_error_that_loses_nothing(out):
    out.write_text(earlier := json.dumps({**PAIR.model_dump(), "rater": "Bo", "comment": "kept"}))
    with closing(AnswerFile(out)) as answers:
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier) + 20, limits[1]))
        try:
            with pytest.raises(InputError, match="cannot write"):
                answers.add(PAIR)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert out.read_text() == earlier
        answers.add(PAIR)
        assert [pair.rater for pair in read_pairs(out)] == ["Bo", "Ada"]
        answers.remove("Ada", *answers.keys_of("ADA"))
        assert out.read_text() == f"{earlier}\n"
        out.rename(out.with_name("elsewhere"))
        with pytest.raises(InputError, match="was moved or changed"):
            answers.add(PAIR)


@pytest.mark.parametrize("length", [3, 40])
def test_a_line_that_a_crash_cut_short_is_dropped(out, length, caplog):
    out.write_text(PAIR.as_line() + PAIR.as_line()[:length])
    later = PAIR.model_copy(update={"rater": "Bo"})
    with closing(AnswerFile(out)) as answers:
        answers.add(later)
    assert (read_pairs(out), "cut short" in caplog.text) == ([PAIR, later], True)


@pytest.mark.parametrize("content", ["\n\nsomeone's notes", '\n\n{"version":1,\n'])
def test_any_other_broken_line_is_named_and_kept(out, content):
    out.write_text(content)
    with pytest.raises(InputError, match="line 3: not JSON"):
        AnswerFile(out)
    assert out.read_text() == content


@pytest.mark.parametrize(
    ("right", "wrong"),
    [(",", ""), (",", ",,"), ('"}', "}"), ("}", ",}"), ("}", "]"), (':"', ":"), (":1", ":{1")],
)
def test_a_whole_last_line_with_a_typo_is_named_and_kept(out, right, wrong):
    line = PAIR.model_copy(update={"rater": "Bo"}).as_line().rstrip()
    content = PAIR.as_line() + wrong.join(line.rsplit(right, 1))
    out.write_text(content)
    with pytest.raises(InputError, match=r"line 2: not JSON.*mend that line"):
        AnswerFile(out)
    assert out.read_text() == content


def test_a_line_may_be_cut_at_any_byte(out):
    line = rb'{"version":1,"a":[true,false,null,-1.5e-07],"b":"\"\ud83d\ude00\\' + 'é"}'.encode()
    for length in range(1, len(line)):
        out.write_bytes(line[:length])
        AnswerFile(out).close()
        assert out.read_bytes() == b""


def test_a_file_of_something_else_is_not_written_to(command, refusal):
    before = command[1].read_text()
    assert "line 1: a: Field required" in refusal(*command[:3], command[1], "--port", 0)
    assert command[1].read_text() == before
