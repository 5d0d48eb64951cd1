import os
import shutil
from contextlib import closing

import pytest
from commands import descendants, is_alive, wait_for
from desktops import SCREENSHOT, SNAPSHOT, click, do, goto, press, shell, stage

from backbench.apps import Feed
from backbench.desktop import browser
from backbench.sandbox import chromium
from backbench.sandbox.doctor import diagnose_desktop
from backbench.sandbox.protocol import SandboxUnavailable
from backbench.trials.trial import Trial

OPENS_ON = "http://feed.test/scheduled"


@pytest.fixture(scope="module")
def trial():
    with closing(Trial(stage(apps=[Feed], on_screen=OPENS_ON))) as started:
        yield started


def test_it_starts_at_first_use_touches_no_file_and_ends_with_the_trial():
    before = set(descendants(os.getpid()))
    with closing(Trial(stage(apps=[Feed], on_screen=OPENS_ON))) as trial:
        do(trial, shell("true"))
        assert trial.world.processes() == []
        assert do(trial, SNAPSHOT).output.startswith(f"Address: {OPENS_ON}")
        do(trial, press("ctrl+alt+t"), SCREENSHOT)
        assert all(trial.world.processes(name) for name in ("Xvfb", "jwm", "xterm", "chrom"))
        assert trial.world.files() == trial.world.files_at_start
        started = set(descendants(os.getpid())) - before
    wait_for(lambda: not any(map(is_alive, started)))


@pytest.mark.parametrize(
    ("damage", "restarted"),
    [
        (shell("pkill -9 -f remote-debugging-pipe"), "browser"),
        (shell("pkill -9 -f type=renderer"), "browser"),
        (press("ctrl+shift+w"), "browser"),
        (shell("pkill Xvfb"), "desktop"),
        (shell("pkill -STOP Xvfb"), "desktop"),
        (shell("pkill jwm"), "desktop"),
        (shell("kill -9 -1; rm -rf /tmp/.* /run/desktop/*; chmod 0 /run/desktop"), "desktop"),
    ],
    ids=["browser", "tab", "window", "display", "frozen display", "manager", "everything"],
)
def test_what_the_agent_kills_is_started_again(trial, damage, restarted):
    do(trial, SNAPSHOT, damage)
    seen = do(trial, SNAPSHOT)
    assert seen.output.startswith(f"[the {restarted} was started again]\nAddress: {OPENS_ON}")
    assert do(trial, SCREENSHOT).png


def test_a_page_that_hangs_is_given_up(trial, monkeypatch):
    trial.world.write("~/spin.html", '<button onclick="setTimeout(() => { for (;;); })">Spin')
    do(trial, goto("file:///home/user/spin.html"))
    with monkeypatch.context() as patch:
        patch.setattr(browser, "ANSWER_SECONDS", 5)
        assert "the browser stopped answering" in trial.act(click("Spin")).output
    assert OPENS_ON in do(trial, SNAPSHOT).output


def test_a_display_that_cannot_start_is_explained_and_can_be_mended(trial):
    do(trial, shell("kill -9 -1; chmod 0 /tmp"))
    seen = trial.act(SCREENSHOT)
    assert (seen.exit_code, seen.png) == (1, None)
    assert "the display is not working" in seen.output
    assert do(trial, shell("chmod 755 /tmp"), SCREENSHOT).png


def test_a_browser_from_another_folder_can_be_named(monkeypatch, open_folder):
    program = chromium.on_host()
    copy = shutil.copytree(program.parent, open_folder / "browser")
    monkeypatch.setenv(chromium.SETTING, str(copy / program.name))
    with closing(Trial(stage(apps=[Feed]))) as trial:
        assert "New post" in do(trial, SNAPSHOT).output
        assert trial.world.processes(chromium.MOUNT)


def test_without_a_browser_the_shell_still_works_and_the_cause_is_named(monkeypatch):
    monkeypatch.setenv(chromium.SETTING, "/usr/bin/true")
    assert "/usr/bin/true, which is no Chromium" in diagnose_desktop().cause
    with closing(Trial(stage())) as trial:
        assert do(trial, shell("echo hi")).output == "hi\n"
        with pytest.raises(SandboxUnavailable, match="backbench doctor"):
            trial.act(SCREENSHOT)


@pytest.mark.parametrize("is_up", [True, False])
def test_it_opens_on_a_local_site_even_if_that_is_down(is_up):
    def build(world):
        world.write("/srv/site/index.html", "<h1>Open today</h1>")
        if is_up:
            world.service("site", "python3 -m http.server -b 127.0.0.1 -d /srv/site 8123")

    with closing(Trial(stage(build, on_screen="http://localhost:8123/"))) as trial:
        assert do(trial, SCREENSHOT).png
        assert ("Open today" in do(trial, SNAPSHOT).output) == is_up
