from contextlib import closing

import pytest
from desktops import SNAPSHOT, action, do, goto, picture, stage
from event_page import PAGE

from backbench.apps import Drive
from backbench.trials.trial import Trial


def code(text):
    return action("pyautogui", code=text)


@pytest.fixture(scope="module")
def started():
    def build(world):
        world.write("~/pad.html", PAGE)
        world.write("~/pyautogui.py", "raise SystemExit('the wrong module')")

    with closing(Trial(stage(build, [Drive]))) as trial:
        yield trial


@pytest.fixture
def trial(started):
    do(started, goto("file:///home/user/pad.html"))
    return started


def test_the_mouse_functions_reach_the_page(trial):
    script = """
import pyautogui
assert pyautogui.size() == (1280, 800)
pyautogui.doubleClick(300.4, 310)
pyautogui.rightClick((400, 410))
pyautogui.moveTo(200, 500, 0.5, pyautogui.easeInQuad)
pyautogui.dragRel(400, -100, duration=1)
assert pyautogui.position() == (600, 400)
with pyautogui.hold("shift"):
    pyautogui.click(x=350, y=450, button="middle")
pyautogui.scroll(-1, 310, 320)
time.sleep(0.01)
"""
    assert picture(do(trial, code(script))).size == (1280, 800)
    seen = do(trial, SNAPSHOT).output
    for event in (
        "dblclick0@300,310",
        "mousedown2@400,410",
        "mousedown0@200,500 mouseup0@600,400",
        "shift+mousedown1@350,450",
        "wheel-down@310,320",
    ):
        assert event in seen


def test_the_keyboard_functions_reach_the_page(trial):
    script = """
pyautogui.click(950, 300); pyautogui.write("gone"); pyautogui.hotkey("ctrl", "a")
pyautogui.typewrite("-it's <5 & $(x)!??", interval=0.05); pyautogui.press("backspace", presses=2)
pyautogui.keyDown("shift"); pyautogui.press("a"); pyautogui.keyUp("shift")
pyautogui.write(["b", "Left", "+", "C"])
"""
    assert "-it's <5 & $(x)!A+Cb" in do(trial, code(script), SNAPSHOT).output


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("pyautogui.click(", "SyntaxError"),
        ("pyautogui.press('exec')", "no key is called 'exec'"),
        ("pyautogui.click('button.png')", "give coordinates as numbers"),
        ("raise SystemExit(3)", "exited with 3"),
    ],
)
def test_code_that_fails_gives_its_error(started, script, cause):
    seen = started.act(code(script))
    assert (seen.exit_code, cause in seen.output) == (1, True)


def test_the_code_runs_inside_the_sandbox(started, open_folder):
    seen = started.act(code(f"open('mark', 'w').write('hi'); open('{open_folder}/mark', 'w')"))
    assert (started.world.text("~/mark"), list(open_folder.iterdir())) == ("hi", [])
    assert "FileNotFoundError" in seen.output
