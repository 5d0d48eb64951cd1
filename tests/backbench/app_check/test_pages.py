"""Pages that are built unusually, and pages that misbehave."""

import socket

import pytest
from commands import ROOT

from backbench.app_check import visit
from backbench.app_check.browser import CheckBrowser
from backbench.app_check.checker import Checker
from backbench.app_check.spec import parse_spec, read_spec
from backbench.app_check.verdict import POINTS
from backbench.desktop.errors import Broken

PAGE = (ROOT / "examples/app/index.html").read_text()
SPEC = read_spec(ROOT / "examples/app/spec.toml")
REMOVING = "guests.splice(place, 1);"


def failures(checker, page, spec=SPEC):
    verdict = checker.check({"index.html": page.encode()}, spec)
    assert tuple(verdict) == POINTS
    return {point: reason for point, reason in verdict.items() if reason}


def changed(old, new):
    assert PAGE.count(old) == 1
    return PAGE.replace(old, new)


def test_an_absent_page_fails_with_no_browser(monkeypatch):
    monkeypatch.delattr(Checker, "run")
    verdict = Checker("bubblewrap").check({"other.html": b"<p>Hello"}, SPEC)
    assert verdict == dict.fromkeys(POINTS, "there is no index.html")


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ("", "the page is blank"),
        ("<p>Hello<script>for (;;) alert('Hi')</script>", "it opened a dialog, “Hi”"),
        ("<p>" + "word " * 40_001, "over 200,000 characters"),
        ("<p>Hello<script>for (;;);</script>", "stopped answering"),
        ("<p>Hello<script>location.reload()</script>", "stopped answering"),
    ],
    ids=["blank", "endless dialogs", "huge", "endless loop", "endless reloads"],
)
def test_a_page_that_never_gets_going_fails_everything(checker, monkeypatch, page, reason):
    if reason == "stopped answering":
        monkeypatch.setattr(visit, "STEP_SECONDS", 2)
    found = failures(checker, page)
    assert tuple(found) == POINTS
    assert all(reason in each for each in found.values()), found


def test_a_hang_in_one_point_leaves_the_others_to_be_judged(checker, monkeypatch):
    take, usual = visit.Visit.take, visit.STEP_SECONDS

    async def impatient_where_it_hangs(self, part, steps, **options):
        monkeypatch.setattr(visit, "STEP_SECONDS", 2 if part == "responds" else usual)
        try:
            await take(self, part, steps, **options)
        finally:
            monkeypatch.setattr(visit, "STEP_SECONDS", usual)

    monkeypatch.setattr(visit.Visit, "take", impatient_where_it_hangs)
    found = failures(checker, changed(REMOVING, "for (;;);"))
    assert found == {"responds": "responds, step 1: the page stopped answering"}


def test_a_dialog_fails_unless_the_spec_allows_it(checker):
    page = changed(REMOVING, f"if (confirm('Sure?')) {REMOVING}")
    assert failures(checker, page) == {"responds": "responds, step 1: it opened a dialog, “Sure?”"}
    assert failures(checker, page, SPEC.model_copy(update={"allow_dialogs": True})) == {}


def test_a_page_cannot_reach_this_machine(checker, tmp_path):
    secret = tmp_path / "secret.js"
    secret.write_text("document.body.remove()")
    with socket.create_server(("127.0.0.1", 0)) as server:
        place = f"127.0.0.1:{server.getsockname()[1]}"
        reach = f"""<script src="{secret.as_uri()}"></script><script src="{secret}"></script>
        <script>fetch("http://{place}/"); new WebSocket("ws://{place}/")</script>"""
        assert list(failures(checker, PAGE + reach)) == ["loads"]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


UNUSUAL = """<!doctype html><meta name="viewport" content="width=device-width">
<div id="host"></div>
<script type="module">
const root = host.attachShadow({mode: "open"});
root.innerHTML = `<input placeholder="Guest's name…"><span role="button">+ Add guest</span>
  <label><input type="radio" name="meal" value="fish">Fish</label>
  <label><input type="checkbox" style="opacity: 0; position: absolute">Paid</label>
  <input type="date" aria-label="Day"><div style="display: grid"></div><p></p>
  <canvas aria-label="Seating" width="9" height="9"></canvas>`;
const [name, add, meal, paid, day, rows, count] = root.querySelectorAll("input, span, div, p");
const done = request => new Promise(wake => request.onsuccess = () => wake(request.result));
const opening = indexedDB.open("guests");
opening.onupgradeneeded = () => opening.result.createObjectStore("all");
const db = await done(opening);
const all = () => db.transaction("all", "readwrite").objectStore("all");
const guests = await done(all().get(0)) ?? [];
function draw() {
  rows.innerHTML = guests.map(each => `<b>${each}</b><a href="#">Delete</a>`).join("");
  rows.querySelectorAll("a").forEach((link, n) => link.onclick = () => {
    guests.splice(n, 1);
    draw();
  });
  count.innerHTML = `<i>GUESTS</i><br><b>${guests.length}.0</b>`;
  root.querySelector("canvas").getContext("2d").fillRect(guests.length, 0, 1, 9);
  requestAnimationFrame(() => setTimeout(() => all().put(guests, 0), 100));
}
let typed = "";
name.onkeyup = () => typed = name.value;
add.onclick = () => {
  if (typed) guests.push([typed, meal.checked, paid.checked, day.value].join(" "));
  draw();
};
draw();
</script>"""
UNUSUAL_SPEC = read_spec(ROOT / "tests/samples/app-spec-v1/spec.toml")


def test_markup_storage_and_timing_are_the_pages_own_business(checker):
    assert failures(checker, UNUSUAL, UNUSUAL_SPEC) == {}


@pytest.mark.parametrize(
    ("attributes", "problem"),
    [
        ('style="opacity: 0"', "hidden"),
        ('style="position: absolute; left: -999px"', "off the screen"),
        ("disabled", "disabled"),
    ],
)
def test_a_button_that_a_person_cannot_press_is_not_pressed(checker, attributes, problem):
    found = failures(checker, changed("<button>Add", f"<button {attributes}>Add"))
    assert found == dict.fromkeys(POINTS[1:], f"start, step 2: the button “Add” is {problem}")


def test_hidden_text_is_not_seen(checker):
    found = failures(checker, changed("<p></p>", '<p style="height: 0; overflow: hidden"></p>'))
    assert "“Guests: 1” is not on the page" in found["responds"]


def spec_of(steps):
    return parse_spec(
        f"responds = [{steps}]\npersists = [{{ reload = true }}, {{ see = 'Form' }}]\n"
        "survives = [{ see = 'Form' }]\nversion = 1"
    )


def test_a_label_decides_among_controls_that_offer_the_same_words(checker):
    def question(name):
        answers = (f"<label><input type=radio name={name} value={a}>{a}</label>" for a in "YN")
        return f"<fieldset><legend>{name}</legend>{''.join(answers)}</fieldset>"

    page = f"""<meta name=viewport content="width=device-width"><h1>Form</h1>
    <form onchange="said.append(` ${{event.target.name}} ${{event.target.value}}`)">
    {question("Vegan")}{question("Staying")}<button type=button>Mark done</button>
    <label>Filter <select name=Filter><option>All<option>Done</select></label></form>
    <button>Удалить все</button><button onclick="said.append(' one')">Удалить</button><p id=said>"""
    steps = "{ choose = 'Staying', with = 'Y' }, { choose = 'Filter', with = 'Done' }, "
    steps += "{ press = 'Удалить' }, { see = 'Staying Y Filter Done one' }"
    assert failures(checker, page, spec_of(steps)) == {}


def test_a_browser_that_goes_down_once_is_not_held_against_the_page(checker, monkeypatch):
    run, falls = CheckBrowser.run, [Broken("it was killed")]

    def falling(*arguments):
        if falls:
            raise falls.pop()
        return run(*arguments)

    monkeypatch.setattr(CheckBrowser, "run", falling)
    assert failures(checker, PAGE) == {}
    assert not falls
