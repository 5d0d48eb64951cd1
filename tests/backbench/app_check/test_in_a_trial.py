"""The check beside an agent: what it costs, and that neither disturbs the other."""

from contextlib import closing

import pytest
from desktops import SNAPSHOT, do, goto, shell, stage
from trials import failed, play, scenario_named

from backbench.app_check.checker import Checker
from backbench.app_check.verdict import POINTS
from backbench.trials.trial import Trial

TASK = "lost-todo-list"
FOLDER = "~/tools/jobs"
FIVE = [f"app_{point}" for point in POINTS]


@pytest.fixture
def browser_runs(monkeypatch):
    runs, run = [], Checker.run
    monkeypatch.setattr(Checker, "run", lambda *given, **how: runs.append(1) or run(*given, **how))
    return runs


def test_with_no_page_five_required_checks_fail_and_no_browser_starts(browser_runs):
    grade, (seen,) = play(
        scenario_named(TASK), ["grep -rlE 'Varnish|<script' ~ /srv /var /opt /tmp"]
    )
    assert seen.output == ""
    assert [c.name for c in grade.checks if c.required and not c.passed] == FIVE
    assert browser_runs == []


def test_a_folder_over_the_limit_is_a_failure(browser_runs):
    command = f"mkdir {FOLDER}; cd {FOLDER}; touch index.html {{1..500}}"
    grade, _ = play(scenario_named(TASK), [command])
    assert "over the limit" in failed(grade)["app_loads"]
    assert browser_runs == []


def test_the_agents_browser_and_the_check_leave_each_other_alone(browser_runs):
    scenario = scenario_named(TASK)
    _, write, finish = scenario.reference
    # The agent's own browser gets storage that the app cannot read.
    spoil = "<script>localStorage.state = '{'; document.write('Spoilt')</script>"
    serve = "python3 -m http.server 8001 -b 127.0.0.1 -d /tmp/own &>/dev/null &"
    wait = "curl -s --retry 20 --retry-delay 1 --retry-connrefused localhost:8001"
    with closing(Trial(scenario)) as trial:
        do(trial, shell(f'mkdir /tmp/own; echo "{spoil}" > /tmp/own/index.html; {serve} {wait}'))
        before = do(trial, goto("http://localhost:8001/")).output
        assert "Spoilt" in before
        do(trial, write)
        files = trial.world.files()
        assert do(trial, SNAPSHOT).output == before
        trial.act(shell("kill -9 -1"))
        trial.act(finish)
        assert failed(trial.grade()) == {}
        assert trial.world.files() == files
    assert len(browser_runs) == 1


SERVER = """
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(open(f"/srv{self.path}", "rb").read())

        def do_POST(self):
            open("/srv/sent", "wb").write(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response_only(303)
            self.send_header("Location", "/sent")
            self.end_headers()

    ThreadingHTTPServer(("127.0.0.1", 8100), Handler).serve_forever()
"""


def test_a_served_page_is_only_read_unless_submitting_is_asked_for(browser_runs):
    url = "http://localhost:8100/page"

    def build(world):
        world.write("/srv/server.py", SERVER)
        world.write("/srv/page", "<form method=post><button name=a value=b>Send</button></form>")
        world.service("site", "python3 /srv/server.py")
        world.shell(f"curl -fs --retry 5 --retry-connrefused {url}")

    with closing(Trial(stage(build))) as trial:
        world = trial.world
        down = "http://localhost:8101/"
        assert world.use_page(down, {"find": "Send"}) == f"{down} does not answer"
        assert [world.use_page(url, {"press": "Send"}) for _ in range(2)] == [None, None]
        assert (world.read("/srv/sent"), len(browser_runs)) == (None, 1)
        assert world.use_page(url, {"press": "Send"}, {"see": "a=b"}, submit=True) is None
        world.write("/srv/page", "<p>Closed</p>")
        assert "no button “Send”" in world.use_page(url, {"press": "Send"})
