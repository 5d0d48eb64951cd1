from contextlib import closing

import pytest
from desktops import SCREENSHOT, SNAPSHOT, action, do, goto, keys, mouse, picture, press, stage
from hypothesis import given
from hypothesis import strategies as st

from backbench.apps import Drive
from backbench.desktop.errors import ActionFailed
from backbench.desktop.keys import chords, typeable_parts
from backbench.trials.trial import Trial

FOREIGN = "É é £5 €7 Łódź \"'<|>~ 日本語 " + "".join(map(chr, range(0x410, 0x450)))
PAGE = """
<body style="margin: 0; height: 5000px; background: #00f; user-select: none">
<p id="log" style="position: fixed"></p>
<textarea id="text" aria-label="Text" style="position: fixed; left: 900px; height: 300px">
</textarea>
<script>
for (const kind of ["dblclick", "contextmenu", "mousedown", "mouseup"]) {
  addEventListener(kind, (e) => {
    log.textContent += ` ${kind}@${e.screenX},${e.screenY}`;
    if (kind == "contextmenu") e.preventDefault();
  });
}
onscroll = () => { document.body.style.background = "#f00"; };
</script>
"""


@pytest.fixture(scope="module")
def started():
    with closing(Trial(stage(lambda world: world.write("~/pad.html", PAGE), [Drive]))) as trial:
        yield trial


@pytest.fixture
def trial(started):
    do(started, goto("file:///home/user/pad.html"))
    return started


def test_the_screenshot_after_an_action_shows_its_effect(trial):
    before = picture(do(trial, SCREENSHOT))
    after = picture(do(trial, action("mouse_scroll", x=300, y=300, direction="down")))
    assert (before.format, before.size) == ("PNG", (1280, 800))
    assert (before.getpixel((500, 600)), after.getpixel((500, 600))) == ((0, 0, 255), (255, 0, 0))


def test_clicks_and_drags_land_where_they_are_aimed(trial):
    drag = action("mouse_drag", x=200, y=500, to_x=600, to_y=400)
    seen = do(trial, mouse(300, 310, count=2), mouse(400, 410, button="right"), drag, SNAPSHOT)
    for event in ("dblclick@300,310", "contextmenu@400,410", "mousedown@200,500 mouseup@600,400"):
        assert event in seen.output


def test_any_character_can_be_typed_in_the_browser(trial):
    seen = do(trial, mouse(950, 300), keys("gone"), press("Ctrl+A"), keys(FOREIGN), SNAPSHOT)
    assert f": {FOREIGN}" in seen.output.replace('\\"', '"').replace(': "É', ": É")


def test_a_terminal_story_opens_on_a_terminal_that_works():
    with closing(Trial(stage(on_screen="$ rm -r work"))) as trial:
        seen = do(trial, keys(f"cat > typed <<'END'\n{FOREIGN}\nEND\n"))
        assert trial.world.text("~/typed") == f"{FOREIGN}\n"
        assert picture(seen).getpixel((900, 600)) == (0x1D, 0x21, 0x29)
        do(trial, keys("exit\n"), mouse(45, 785), keys("touch again\n"))
        assert trial.world.read("~/again") == b""


def test_keys_go_by_their_usual_names():
    assert chords("Control+L ENTER Page_Down ArrowUp A ctrl++ /") == [
        *("ctrl+l", "Return", "Next", "Up", "A", "ctrl+0x2b", "0x2f")
    ]
    with pytest.raises(ActionFailed, match="no key is called 'exec'"):
        chords("a exec id")
    with pytest.raises(ActionFailed, match="a key must follow"):
        chords("ctrl+")


@given(st.text(st.characters(codec="utf-8"), max_size=200))
def test_no_character_is_lost_between_key_maps(text):
    assert "".join(part for part, _ in typeable_parts(text)) == text
