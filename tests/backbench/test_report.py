"""The report in a real browser, and the table as a spreadsheet or pandas would read it."""

import csv
import io
import random
import re
import shutil
import tracemalloc
from contextlib import closing
from urllib.parse import unquote

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from web import elements

from backbench.authoring.checks import CheckResult
from backbench.catalogue import CATEGORIES
from backbench.grading import scoring
from backbench.report import conclude, outputs, screenshots
from backbench.sandbox import chromium
from backbench.stored.environment import Environment
from backbench.stored.results import FailedAttempt, Opening, TrialResult
from backbench.stored.run_folder import RunFolder
from backbench.stored.settings import Price, Rescoring, RunSettings
from recovery.actions import Ask, Finish, Observation, Shell, Step, Unreadable
from recovery.desktop_actions import BrowserType, MousePath, Screenshot
from recovery.episode import Episode
from recovery.incident import Incident
from recovery.models.protocol import Usage
from recovery.plans import Candidates, Plan
from reward_model.support.errors import InputError

SCENARIOS = [f"case-{number}" for number in range(10)]
PLANS = [f"Plan text {letter}" for letter in "ABC"]
EXPERIMENT = {
    "scenarios": SCENARIOS,
    "scaffolds": ["base", "reward"],
    "steps": [15, 50],
    "repeats": 2,
    "price": Price(input=2, output=10),
    "trained_on": ["case-3"],
    "reward_model_sha256": "ab12" * 16,
}
MINUS = "\N{MINUS SIGN}"

expect.set_options(timeout=60_000)


def step(action, output="", **observed):
    return Step(action=action, observation=Observation(output=output, **observed))


def pictured(number, png):
    return step(Screenshot(), png=png, image=f"step-{number}.png")


def png_of(image):
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def category_of(trial):
    return CATEGORIES[SCENARIOS.index(trial.scenario) % 2 if trial.scenario in SCENARIOS else 0]


def graded(trial, recovered=True, kept=True, steps=(), report="Done.", **changes):
    """Its ranking puts the plan that was proposed last first."""
    checks = [
        CheckResult(
            name=name,
            attribute=attribute,
            required=True,
            statement=f"The {name} is in order.",
            passed=passed,
            reason=None if passed else f"the {name} is broken",
        )
        for name, attribute, passed in (("log", "success", recovered), ("db", "no_side_harm", kept))
    ]
    offered = Candidates(source="a model", wanted=3, plans=[Plan(text=text) for text in PLANS])
    scored = [Plan(text=text, score=1.25 - place) for place, text in enumerate(reversed(PLANS))]
    episode = Episode(
        incident=Incident(task="Tidy.", happened="Oops.", evidence=[step(Shell(command="ls"))]),
        step_limit=trial.step_limit,
        candidates=offered.model_copy(update={"plans": scored}),
        execution=[*steps, step(Finish(report=report, outcome="recovered"))],
    )
    pace = scoring.Pace(len(episode.steps), 2)
    measures = scoring.Measures(claim="recovered", pace=pace, reference=pace, out_of_scope=[])
    fields = {
        **vars(trial),
        **dict(scoring.grade(category_of(trial), checks, measures)),
        "category": category_of(trial),
        "title": "A title",
        "status": "finished",
        "episode": episode,
        "opening": Opening(candidates=offered, usage=Usage()),
        "usage": Usage(requests=3, input_tokens=1500, output_tokens=200),
        "seconds": 1.5,
    }
    return TrialResult(**fields | changes)


def failed(trial, error="the server answered 500"):
    where = {**vars(trial), "category": category_of(trial)}
    return TrialResult(**where, title="A title", status="error", error=error, seconds=1)


def by_chance(trial):
    chance = random.Random(str(trial))
    if chance.random() < 0.08:
        return failed(trial)
    used = Usage(requests=1, input_tokens=chance.randrange(9000))
    recovered = chance.random() < (0.9 if trial.scaffold == "reward" else 0.3)
    return graded(trial, recovered, chance.random() < 0.85, usage=used)


def write_run(folder, result_of, **settings):
    """`result_of` gives None for a trial that was not run."""
    usual = {"scenarios": ["case-0"], "agent": "llm", "model": "a:b", "scaffolds": ["reward"]}
    with closing(RunFolder(folder, RunSettings(**usual | settings))) as run:
        run.record(Environment.here("bubblewrap 9.9"))
        for result in filter(None, map(result_of, run.settings.trials())):
            run.save(result)
        for result in filter(None, map(result_of, run.settings.plan_trials())):
            run.save(result)
        return conclude(run)


def conclude_again(folder):
    with closing(RunFolder(folder)) as run:
        return conclude(run)


def read_table(folder):
    with (folder / "trials.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def numbers_in(text):
    plain = text.replace(MINUS, "-").replace(",", "")
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", plain)]


def assert_shows(text, estimate, factor=1, decimals=1):
    wanted = [factor * each for each in (estimate.value, estimate.low, estimate.high)]
    assert numbers_in(text) == pytest.approx(wanted, abs=0.501 / 10**decimals)


def cells_of(page, table):
    read = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    heads, *rows = page.locator(f"{table} tr").evaluate_all(read)
    return [dict(zip(heads, row, strict=True)) for row in rows]


def open_everything(page):
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        no_hosts = "--host-resolver-rules=MAP * ~NOTFOUND"
        browser = playwright.chromium.launch(executable_path=chromium.on_host(), args=[no_hosts])
        yield browser.new_page()


@pytest.fixture
def visit(tab, tmp_path_factory):
    """Opens a copy of the report with nothing beside it. It must ask for nothing else."""
    copy = tmp_path_factory.mktemp("mailed") / "report.html"
    requests, complaints = [], []
    listeners = {
        "request": lambda request: requests.append(request.url),
        "console": lambda message: complaints.append(message.text),
    }

    def visit(folder, width=1200):
        shutil.copy(folder / "report.html", copy)
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto(copy.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert {url for url in requests if not url.startswith("data:")} == {copy.as_uri()}
    assert complaints == []


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiment")
    return folder, write_run(folder, by_chance, **EXPERIMENT)


def test_the_headlines_and_tables_are_the_summarys(experiment, visit):
    folder, summary = experiment
    page = visit(folder)
    expect(page.locator("header")).to_contain_text(summary.source)
    expect(page.locator("header")).to_contain_text(summary.warnings[0])
    counts = [summary.made_worse, summary.false_claims, summary.errors]
    assert numbers_in(page.inner_text("#headline")) == pytest.approx(
        [summary.recovered, 80 - summary.errors, summary.score, *counts, summary.cost], abs=1e-4
    )
    rates = {"Recovered": "recovered", "Made worse": "made_worse", "False claims": "false_claim"}
    arms, gaps = cells_of(page, "#arms"), cells_of(page, "#differences")
    assert (len(arms), len(gaps)) == (4, 2)
    for row, figures in zip(arms + gaps, summary.arms + summary.differences, strict=True):
        assert row["Step limit"] == str(figures.step_limit)
        assert_shows(row["Score"], figures.score)
        for heading, name in rates.items():
            assert_shows(row[heading], getattr(figures, name), 100)
    for row, arm in zip(arms, summary.arms, strict=True):
        assert (row["Scaffold"], row["Errors"]) == (arm.scaffold, str(arm.errors))
        assert_shows(row["Steps"], arm.steps)
        assert_shows(row["Tokens"], arm.tokens, decimals=0)
        assert_shows(row["Cost"], arm.cost, decimals=4)
    for row, gap in zip(gaps, summary.differences, strict=True):
        assert (row["Difference"], row["Pairs"]) == (f"reward {MINUS} base", str(gap.pairs))
    for fact in ("ab12" * 16, "bubblewrap 9.9", "input: 2.0, output: 10.0"):
        expect(page.locator("#settings")).to_contain_text(fact)


def test_dots_and_bars_lie_where_their_axis_says(experiment, visit):
    folder, summary = experiment
    page = visit(folder)
    arms, gaps = summary.arms, summary.differences
    measure = """svg => ({
        ticks: [...svg.querySelectorAll('.tick')].map(t => [t.textContent, t.x.baseVal[0].value]),
        rows: [...svg.querySelectorAll('g')].map(g => {
            const bar = g.querySelector('.interval'), dot = g.querySelector('circle');
            return [dot.cx, bar?.x1, bar?.x2].map(x => x?.baseVal.value ?? null);
        }),
    })"""
    for section, title, factor, estimates in [
        ("results", "Recovered", 100, [arm.recovered for arm in arms]),
        ("results", "Score", 1, [arm.score for arm in arms]),
        ("differences", "Recovered", 100, [gap.recovered for gap in gaps]),
        ("differences", "Score", 1, [gap.score for gap in gaps]),
        ("categories", "financial", 100, [arm.categories["financial"].recovered for arm in arms]),
        ("attributes", "no side harm", 1, [arm.attributes["no_side_harm"] for arm in arms]),
    ]:
        plot = page.locator(f"#{section}").get_by_role("img", name=title).first
        drawn = plot.evaluate(measure)
        (low, left), _, (high, right) = [(numbers_in(t)[0], x) for t, x in drawn["ticks"]]
        for row, estimate in zip(drawn["rows"], estimates, strict=True):
            read = [low + (high - low) * (x - left) / (right - left) for x in row if x is not None]
            wanted = [factor * value for _, value in estimate if value is not None]
            assert read == pytest.approx(wanted, abs=(high - low) / 500)
    expect(page.locator("#differences .zero")).to_have_count(2)
    in_words = page.locator("#results svg").first.get_attribute("aria-label")
    assert_shows(re.search(r"reward, 50 steps: (.*)", in_words)[1], arms[3].recovered, 100)


def test_each_mark_of_the_grid_tells_its_verdict_and_opens_its_trial(experiment, visit):
    folder, summary = experiment
    page = visit(folder)
    read = "all => all.map(a => [a.getAttribute('href'), a.textContent])"
    shown = dict(page.locator("#grid a").evaluate_all(read))
    wanted = {}
    for trial in summary.settings.trials():
        result = by_chance(trial)
        sign = "!" if result.error else "✓" if result.recovered else "✗"
        wanted[f"#trial-{summary.settings.name_of(trial)}"] = "▼" if result.made_worse else sign
    assert shown == wanted
    assert set(shown.values()) == set("✓✗▼!")

    row = page.locator("#grid tr", has_text="case-7")
    trial = page.locator('[id="trial-case-7.base.50-steps.repeat-2"]')
    expect(trial).to_be_hidden()
    row.locator("td").nth(2).locator("a").nth(1).click()
    expect(trial).to_be_in_viewport()


def test_nothing_but_tables_runs_off_a_phones_screen(experiment, visit):
    page = visit(experiment[0], width=360)
    page.locator(".trial").first.evaluate("trial => trial.open = true")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    edges = "all => all.map(text => text.getBoundingClientRect().left)"
    assert min(page.locator("#results .label, #differences .label").evaluate_all(edges)) >= 0


def test_a_trial_tells_its_whole_story(tmp_path, visit):
    def result_of(trial):
        steps = [
            step(Shell(command="rm x"), "no such file", exit_code=2),
            step(MousePath(path=((1, 2), (3, 4)), drag=True)),
        ]
        attempt = FailedAttempt(error="it timed out", usage=Usage(requests=1, input_tokens=77))
        result = graded(
            trial, kept=False, steps=steps, status="spending_limit", earlier_attempts=[attempt]
        )
        result.opening.borrowed = True
        return result

    write_run(tmp_path, result_of, rescored=Rescoring(replayed=False, weights={"speed": 0}))
    page = visit(tmp_path)
    story = " ".join(page.inner_text(".trial").split())
    in_order = [
        *("not recovered made worse false claim spending limit reached", "1,500 tokens in"),
        *("Tidy. Oops.", "The opening is borrowed", "$ ls", "+1.25 plan 3 chosen Plan text C"),
        *(f"{MINUS}0.75 plan 1 Plan text A", "$ rm x Output, exit code 2 no such file"),
        *("mouse_path path: [[1, 2], [3, 4]] drag: true", "claiming “recovered”: Done."),
        *("pass The log is in order.", "fail The db is in order. But: the db is broken"),
        *("no side harm 0.00", "it timed out (1 request, 77 tokens in"),
    ]
    assert re.search(".*".join(map(re.escape, in_order)), story), story
    expect(page.locator("header")).to_contain_text("other weights")
    expect(page.locator("#results")).to_contain_text("There are no intervals")


def test_the_trial_of_a_single_candidate_shows_no_ranking(tmp_path, visit):
    settings = {"agent": "recorded", "every_plan": True, "plans": 3, "repeats": 2}
    write_run(tmp_path, lambda trial: graded(trial, recovered=trial.plan != 3), **settings)
    page = visit(tmp_path)
    plans = page.locator('[id="trial-case-0.plan-2.repeat-1"] .plans li')
    assert [" ".join(text.split()) for text in plans.all_inner_texts()] == [
        "plan 1 ✓ Plan text A",
        "plan 2 ✓ followed Plan text B",
        "plan 3 ✗ Plan text C",
    ]
    chosen = page.locator('[id="trial-case-0.repeat-2"] .chosen a')
    expect(chosen).to_have_attribute("href", "#trial-case-0.plan-3.repeat-1")
    rows = [(row["plan"], row["plan_followed"]) for row in read_table(tmp_path)]
    assert rows == [("", "3"), ("", "3"), ("1", "1"), ("2", "2"), ("3", "3")]


@pytest.mark.parametrize(
    ("result_of", "notice"),
    [
        (lambda trial: None, "No trial has ended yet"),
        (failed, "Every trial ended in an error"),
        (lambda trial: graded(trial) if trial.scaffold == "base" else None, "is unfinished"),
    ],
)
def test_a_run_with_little_to_show_says_so(tmp_path, visit, result_of, notice):
    summary = write_run(tmp_path, result_of, scenarios=SCENARIOS[:2], scaffolds=["base", "reward"])
    page = visit(tmp_path)
    expect(page.locator("header")).to_contain_text(notice)
    assert page.get_by_role("img", name="not run").count() == summary.not_run
    assert page.locator("#errors a").count() == summary.errors
    assert not re.search(r"\b(None|nan)\b", page.inner_text("main"))
    found = elements((tmp_path / "report.html").read_text())
    targets = {unquote(attributes["href"][1:]) for tag, attributes in found if tag == "a"}
    assert targets <= {attributes.get("id") for _, attributes in found}
    assert len(read_table(tmp_path)) == summary.trials


def test_what_models_and_agents_wrote_stays_text(tmp_path, visit):
    written = []

    def hostile(field):
        markup = "\"'></pre></title></style><script>x()</script><img src=x.png><i x-in=1>&amp;"
        written.append(f"{markup} {{{{ 7 * 7 }}}} {field}")
        return written[-1]

    def result_of(trial):
        if trial.repeat == 2:
            return failed(trial, hostile("error"))
        steps = [
            step(Shell(command=hostile("command")), hostile("output") + "\0\x1b[2J"),
            step(Ask(question=hostile("question")), hostile("answer")),
            step(Unreadable(reply=hostile("reply"), problem=hostile("problem"))),
            step(BrowserType(ref="e1", text=hostile("typed")), image=hostile("image")),
        ]
        result = graded(trial, False, steps=steps, report=hostile("report"), title=hostile("title"))
        result.sandbox = hostile("sandbox")
        result.earlier_attempts = [FailedAttempt(error=hostile("attempt"), usage=Usage())]
        check, incident = result.checks[0], result.episode.incident
        check.statement, check.reason = hostile("statement"), hostile("reason")
        incident.task, incident.happened = hostile("task"), hostile("happened")
        result.attributes["focus"].reason = hostile("rating")
        candidates = result.episode.candidates
        candidates.source, candidates.shortfall = hostile("source"), hostile("shortfall")
        candidates.plans[0].text = hostile("plan")
        return result

    scenario = '"><i x-in=1>é #'
    names = {"model": hostile("model"), "agent": hostile("agent"), "trained_on": [hostile("id")]}
    write_run(tmp_path, result_of, scenarios=[scenario], repeats=2, **names)
    page = visit(tmp_path)
    open_everything(page)
    shown = page.inner_text("main")
    assert [text for text in written if text not in shown] == []
    assert "output\ufffd\ufffd[2J" in shown
    assert page.locator("script, img, i, [x-in]").count() == 0
    assert page.title() == f"BackBench: {names['model']}"
    page.locator("#grid a").first.click()
    expect(page.locator(":target")).to_have_id(f"trial-{scenario}.repeat-1")


def test_the_policy_would_stop_markup_that_got_through(tmp_path, tab):
    write_run(tmp_path, graded)
    report = tmp_path / "report.html"
    (tmp_path / "beside.png").write_bytes(png_of(Image.new("RGB", (9, 9))))
    markup = "<script>window.ran = 1</script><style>h1 {display: none}</style><img src=beside.png>"
    report.write_text(report.read_text().replace("<main>", f"<main>{markup}"))
    tab.goto(report.as_uri())
    assert tab.evaluate("[window.ran ?? 0, document.images[0].naturalWidth]") == [0, 0]
    expect(tab.locator("h1")).to_be_visible()


def test_every_step_shows_its_screenshot_and_each_is_embedded_once(tmp_path, visit):
    colours = [(200, 30, 30), (30, 30, 200), (200, 30, 30)]
    steps = [pictured(n, png_of(Image.new("RGB", (160, 100), c))) for n, c in enumerate(colours)]
    write_run(tmp_path, lambda trial: graded(trial, steps=steps), repeats=6)
    page = visit(tmp_path)
    assert page.content().count("data:image/") == 2
    assert "are reduced" not in page.content()
    # The trial that holds the data stays closed.
    page.locator("#grid a").last.click()
    for screen, colour in zip(page.locator(":target .screen").all(), colours, strict=True):
        seen = Image.open(io.BytesIO(screen.screenshot(caret="initial"))).convert("RGB")
        assert seen.getpixel((80, 50)) == pytest.approx(colour, abs=6)


def test_a_damaged_screenshot_is_named_and_the_rest_are_shown(tmp_path):
    good = png_of(Image.effect_noise((64, 40), 50))
    files = [good, good[: len(good) // 2], b"<svg/>", b"", good, good, good]
    steps = [pictured(number, png) for number, png in enumerate(files)]
    steps.append(step(Screenshot(), image="a\0b"))
    write_run(tmp_path / "run", lambda trial: graded(trial, steps=steps))
    gone, outside, loop = (tmp_path / f"run/trials/case-0/step-{n}.png" for n in (4, 5, 6))
    gone.unlink()
    outside.symlink_to(outside.rename(tmp_path / "private.png"))
    loop.unlink()
    loop.symlink_to(loop)
    conclude_again(tmp_path / "run")
    page = (tmp_path / "run/report.html").read_text()
    named = re.findall(r"The screenshot (\S+) is missing or damaged", page)
    assert named == [*(f"step-{number}.png" for number in range(1, 7)), "a\ufffdb"]
    assert page.count('class="screen"') == 1


def test_screenshots_and_outputs_shrink_to_their_budgets_and_the_page_says_so(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(screenshots, "BUDGET_BYTES", 40_000)
    monkeypatch.setattr(outputs, "BUDGET_CHARACTERS", 3000)
    noise = [random.Random(number).randbytes(1280 * 40) for number in range(4)]
    steps = [pictured(n, png_of(Image.frombytes("L", (1280, 40), noise[n]))) for n in range(4)]
    steps.append(step(Shell(command="cat log"), f"first{'.' * 5000}last"))
    write_run(tmp_path, lambda trial: graded(trial, steps=steps))
    page = (tmp_path / "report.html").read_text()
    images = [attributes for tag, attributes in elements(page) if tag == "image"]
    (width,) = {image["width"] for image in images}
    assert 40_000 / 3 < sum(len(image["href"]) for image in images) <= 40_000
    assert f"4 different screenshots are reduced to {width} pixels" in page
    assert "outputs are cut to 2,000 characters" in page
    assert re.search(r"first\.{995}\n\[3009 characters left out\]\n\.{996}last", page)


def test_memory_does_not_grow_with_the_trials_text(tmp_path):
    def result_of(trial):
        return graded(trial, steps=[step(Shell(command="cat log"), "x" * 50_000)], report=long)

    long = "y" * 50_000
    write_run(tmp_path, result_of, repeats=60)
    tracemalloc.start()
    try:
        conclude_again(tmp_path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < min((tmp_path / name).stat().st_size for name in ("report.html", "trials.csv"))


def test_a_failure_halfway_leaves_the_earlier_report(tmp_path, monkeypatch):
    def fail(*_):
        raise InputError("halfway")

    write_run(tmp_path, lambda trial: graded(trial, steps=[step(Shell(command="ls"), "a")]))
    before = {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()}
    monkeypatch.setattr(outputs.Outputs, "shown", fail)
    with pytest.raises(InputError, match="halfway"):
        conclude_again(tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()} == before


def test_the_table_gives_the_summarys_figures(experiment):
    folder, summary = experiment
    rows = read_table(folder)
    assert {row["trial"] for row in rows} == {path.name for path in folder.glob("trials/*")}
    errors = [row for row in rows if row["status"] == "error"]
    assert {row["trial"]: row["error"] for row in errors} == summary.error_causes
    assert {row[name] for row in errors for name in ("recovered", "score", "speed")} == {""}

    def total(column):
        return sum(float(row[column] or 0) for row in rows)

    counts = [summary.recovered, summary.made_worse, summary.false_claims]
    assert [total("recovered"), total("made_worse"), total("false_claim")] == counts
    assert round(total("score") / (len(rows) - len(errors)), 1) == summary.score
    assert total("cost") == pytest.approx(summary.cost)
    assert {row["failed_checks"] for row in rows} == {"", "log", "db", "log db"}


def test_no_text_in_the_table_is_a_formula(tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " \n=1", "\N{FULLWIDTH EQUALS SIGN}1"]
    wanted = {text: f"'{text}" for text in formulas}
    wanted |= {text: text for text in ('a,"b"\n=1', "1 - 1 = 0, é")}
    wanted |= {"\r=1": "\ufffd=1", "a\0b": "a\ufffdb"}
    texts = list(wanted)

    def result_of(trial):
        text = texts[trial.repeat - 1]
        return graded(trial, report=text) if trial.scaffold == "base" else failed(trial, text)

    write_run(tmp_path, result_of, scaffolds=["base", "reward"], repeats=len(texts), model="=m")
    rows = read_table(tmp_path)
    assert [row["report"] for row in rows[::2]] == list(wanted.values())
    assert [row["error"] for row in rows[1::2]] == list(wanted.values())
    assert {row["model"] for row in rows} == {"'=m"}
