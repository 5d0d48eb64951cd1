from contextlib import closing

import pytest
from desktops import (
    ACCEPT,
    SNAPSHOT,
    action,
    choose,
    click,
    do,
    fill,
    goto,
    press,
    ref_of,
    shell,
    stage,
)

from backbench.apps import Drive
from backbench.apps.drive import File, Version
from backbench.desktop import tabs
from backbench.trials.trial import Trial

FORM = "file:///home/user/form.html"
PAGE = """
<form onsubmit="out.textContent = `${who.value} likes ${fruit.value}`; return false">
  <input id="who" aria-label="Who">
  <select id="fruit" aria-label="Fruit"><option>Fig<option value="q">Quince</select>
</form>
<button onclick="out.textContent = 'said ' + prompt('Your name?')">Ask</button>
<button>Twin</button><button>Twin</button>
<a href="other.html" target="_blank">Elsewhere</a>
<p id="out">
"""


def build(world):
    world.write("~/form.html", PAGE)
    world.write("~/other.html", "<h1>Another page</h1>")
    world.write("~/long.html", "".join(f"<p>Line {number}</p>" for number in range(1500)))
    notes = File(name="notes.txt", owner="ada", versions=[Version(author="ada", text="é\nnew")])
    world.app(Drive).files.add(notes)


@pytest.fixture(scope="module")
def trial():
    with closing(Trial(stage(build, [Drive]))) as started:
        yield started


def test_a_form_is_filled_by_ref_or_by_name(trial):
    who = ref_of(do(trial, goto(FORM)), 'textbox "Who"')
    typed = action("browser_type", ref=who, text="Zoë", submit=True)
    assert "Zoë likes q" in do(trial, choose("Fruit", "Quince"), typed).output


def test_going_back(trial):
    seen = do(trial, goto(FORM), goto("drive.test/trash"), action("browser_back"))
    assert seen.output.startswith(f"Address: {FORM}")


def test_a_dialog_waits_for_its_answer(trial):
    assert "prompt dialog is open: 'Your name?'" in do(trial, goto(FORM), click("Ask")).output
    assert "Answer with browser_dialog" in trial.act(goto(FORM)).output
    assert "said Ada" in do(trial, action("browser_dialog", accept=True, text="Ada")).output
    assert "said null" in do(trial, click("Ask"), action("browser_dialog", accept=False)).output


def test_a_dialog_closed_by_the_keyboard_is_gone(trial):
    assert "said null" in do(trial, goto(FORM), click("Ask"), press("Escape"), SNAPSHOT).output


def test_browser_actions_follow_the_tab_on_show(trial):
    opened = do(trial, goto(FORM), click("Elsewhere", "link")).output
    assert "Tab 2 (this one)" in opened
    assert "Another page" in opened
    assert "Tab 1 (this one)" in do(trial, press("ctrl+1"), SNAPSHOT).output
    assert "Another page" in do(trial, action("browser_tab", number=2)).output
    assert "Tab" not in do(trial, press("ctrl+w"), SNAPSHOT).output


def test_a_download_lands_in_the_sandbox_and_overwrites_nothing(trial):
    trial.world.write("~/Downloads/notes.txt", "old")
    seen = do(trial, goto("drive.test/files/D-101"), click("Download", "link"))
    assert "Downloaded to /home/user/Downloads/notes (1).txt" in seen.output
    assert trial.world.text("~/Downloads/notes (1).txt") == "é\nnew"
    assert trial.world.text("~/Downloads/notes.txt") == "old"


def test_an_upload_comes_from_the_sandbox(trial):
    upload = action("browser_upload", role="button", name="Text file", path="~/other.html")
    assert "was uploaded" in do(trial, goto("drive.test"), upload, click("Upload")).output
    *_, uploaded = trial.world.app(Drive).files
    assert (uploaded.name, uploaded.text) == ("other.html", "<h1>Another page</h1>")


def test_a_long_page_is_read_in_parts(trial):
    limit = tabs.MAX_SNAPSHOT_CHARACTERS
    first = do(trial, goto("file:///home/user/long.html")).output
    assert first.endswith(f'"skip": {limit}]')
    assert "Line 1499" not in first
    assert do(trial, action("browser_snapshot", skip=limit)).output.endswith("Line 1499")


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (action("browser_click", ref="e999"), "0 elements have the ref e999"),
        (action("browser_click", ref="f9e9"), "0 elements have the ref f9e9"),
        (click("Twin"), "2 elements have the role button and the name 'Twin'"),
        (click('"] >> x', "nonsense"), "0 elements"),
        (fill("Ask", "x", role="button"), "not an <input>"),
        (choose("Fruit", "Kiwi"), "the options are 'Fig', 'Quince'"),
        (action("browser_upload", role="textbox", path="absent"), "absent is not a readable file"),
        (goto("javascript:alert(1)"), "an address starts with"),
        (goto("localhost:8999"), "ERR_CONNECTION_REFUSED"),
        (action("browser_tab", number=7), "the last tab is 1"),
        (ACCEPT, "no dialog is open"),
        (action("mouse_click", x=1280, y=5), "off the screen, which is 1280 by 800"),
        (press("ctrl+Wibble"), "no key is called 'wibble'"),
        (action("keyboard_type", text="\x1b"), "control character"),
    ],
    ids=lambda value: value if isinstance(value, str) else value.type,
)
def test_a_mistake_gets_a_readable_error_and_the_trial_goes_on(trial, mistake, cause):
    do(trial, goto(FORM))
    seen = trial.act(mistake)
    assert (seen.exit_code, seen.output[:7]) == (1, "error: ")
    assert cause in seen.output
    assert do(trial, shell("echo alive")).output == "alive\n"


def test_a_document_with_no_extension_downloads_and_its_lines_can_be_read(trial):
    document = trial.world.app(Drive).create("Special diets", "Aatos | milk\nAava | egg")
    seen = do(trial, goto("drive.test/trash"), goto("/files"), click("Special diets", "link"))
    assert f"/files/{document.id}" in seen.output
    assert r'"Aatos | milk\nAava | egg"' in seen.output
    do(trial, click("Download", "link"))
    assert trial.world.text("~/Downloads/Special diets") == document.text


def test_a_click_that_could_not_work_names_the_action_that_does(trial):
    do(trial, goto("drive.test"))
    assert "takes browser_upload" in trial.act(click("Text file")).output
    do(trial, goto(FORM))
    assert "takes browser_select" in trial.act(click("Fig", "option")).output
