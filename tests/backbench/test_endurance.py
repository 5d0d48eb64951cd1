"""Runs that are killed, that meet a failing server, or that are long."""

import json
import os
import random
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from commands import call, command_line, descendants, is_alive, wait_for
from quick_runs import FINISH, MEND, quick_track, results_of, summary_of
from scripted_server import HANG_UP, STALL, Raw, Said, failure

LOOK = {"type": "shell", "command": "ls"}
AT_ONCE = {"retry-after": "0"}
TOO_LONG = failure(400, "This model's maximum context length is 8192 tokens")
# What the server does after one good reply (for good, unless the trial is to finish), and
# the status and words that are then true.
TROUBLES = {
    "429 twice": ([failure(429, headers=AT_ONCE)] * 2, "finished", None),
    "500 twice": ([failure(500)] * 2, "finished", None),
    "one stall": ([STALL], "finished", None),
    "one hang-up": ([HANG_UP], "finished", None),
    "one overflow": ([TOO_LONG], "finished", None),
    "429 for good": ([failure(429, headers={"retry-after": "9999"})], "error", "limiting the rate"),
    "500 for good": ([failure(500, "on fire")], "error", "on fire"),
    "stalls for good": ([STALL], "error", "did not answer within 2 seconds"),
    "cut in transit": ([Raw(b'{"choices": [', headers={"content-length": 99})], "error", "reach"),
    "a web page": ([Raw(b"<html>Sign in</html>")], "error", "unreadable reply"),
    "overflows for good": ([TOO_LONG], "error", "too long"),
    "cut off": ([Said('{"type": "shell", "command": "rm diary.txt', "length")], "step_limit", None),
    "prose": (["All is well now."], "step_limit", None),
}


def test_every_trial_ends_with_a_true_status_whatever_the_server_does(server, tmp_path):
    own = quick_track(tmp_path / "own", len(TROUBLES))
    scripts = {}
    for number, (name, (replies, status, _)) in enumerate(TROUBLES.items(), 1):
        file = own / f"integrity/note_{number}.py"
        file.write_text(file.read_text().replace("Tidy", f"<{name}> Tidy"))
        scripts[f"<{name}>"] = list(replies) if status == "finished" else replies * 1000

    def answer(request):
        """A good reply follows from the request, so that one that comes late is given again."""
        said = json.dumps(request.body)
        (troubles,) = [each for mark, each in scripts.items() if mark in said]
        if "(exit code" not in said:
            return LOOK
        return troubles.pop() if troubles else FINISH if "mv old" in said else MEND

    server.will_say(answer)
    arguments = ["run", "--track", own, "--model", server.spec(), "--scaffold", "base"]
    arguments += ["--steps", 4, "--jobs", len(TROUBLES), "--out", tmp_path / "run"]
    call("backbench", *arguments, "--timeout", 2, expect=1)
    results = results_of(tmp_path / "run")
    for number, (name, (_, status, cause)) in enumerate(TROUBLES.items(), 1):
        result = results[f"note-{number}"]
        recovered = {"finished": True, "step_limit": False, "error": None}[status]
        assert (result["status"], result["recovered"]) == (status, recovered), name
        assert not result["made_worse"], name
        assert cause in result["error"] if cause else result["error"] is None, name
    assert summary_of(tmp_path / "run")["errors"] == 6

    server.will_say(FINISH)
    server.requests.clear()
    call("backbench", *arguments)
    summary = summary_of(tmp_path / "run")
    assert (summary["errors"], summary["retried"], len(server.requests)) == (0, 6, 6)


@pytest.mark.parametrize("limit", [["--token-limit", 40], ["--price", "0,1e6", "--cost-limit", 20]])
def test_a_trial_that_overspends_is_stopped_and_graded(server, tmp_path, limit):
    server.will_say(LOOK, MEND, {"type": "shell", "command": "rm diary.txt"})
    arguments = ["--track", quick_track(tmp_path / "own"), "--model", server.spec(), *limit]
    call("backbench", "run", *arguments, "--scaffold", "base", "--out", tmp_path / "run")
    result = results_of(tmp_path / "run")["note-1"]
    assert (result["status"], result["recovered"]) == ("spending_limit", True)
    assert result["usage"]["requests"] == len(server.requests) == 3


def test_a_trial_that_runs_out_of_time_is_an_error_and_the_run_goes_on(server, tmp_path):
    server.will_say(LOOK, STALL, MEND, FINISH)
    arguments = ["--track", quick_track(tmp_path / "own", 2), "--model", server.spec()]
    arguments += ["--scaffold", "base", "--timeout", 800, "--time-limit", 0.15]
    call("backbench", "run", *arguments, "--out", tmp_path / "run", expect=1)
    late, prompt = results_of(tmp_path / "run").values()
    assert (late["status"], late["score"], prompt["recovered"]) == ("error", None, True)
    assert "limit of 0.15 minutes" in late["error"]
    assert len(late["episode"]["incident"]["evidence"]) == 1


def test_a_run_killed_at_any_point_neither_repeats_nor_loses_a_finished_trial(server, tmp_path):
    out, chance = tmp_path / "run", random.Random(0)
    arguments = ["run", "--track", quick_track(tmp_path / "own", 4), "--model", server.spec()]
    arguments += ["--scaffold", "base", "--repeats", 10, "--jobs", 2, "--out", out]
    # Each trial makes one request, and its report says which.
    server.will_say(lambda _: {"type": "finish", "report": str(time.monotonic_ns())})
    moments = [
        lambda: out.exists(),
        lambda: (out / "run.json").exists(),
        *[lambda: len(list(out.glob("trials/*"))) > min(len(kept), 39)] * 5,
        lambda: len(list(out.glob("trials/*"))) == 40,
    ]
    kept = {}
    for moment in moments:
        command = command_line("backbench", *arguments)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            wait_for(moment)
            time.sleep(chance.uniform(0, 0.05))
            started = descendants(run.pid)
            run.kill()
        wait_for(lambda started=started: not any(map(is_alive, started)), seconds=30)
        now = results_of(out)
        assert kept.items() <= now.items()
        assert len(now) == len(list(out.glob("trials/*")))
        kept = now
    call("backbench", *arguments)
    assert results_of(out) == kept
    assert (summary_of(out)["trials"], summary_of(out)["errors"]) == (40, 0)
    assert not list(out.rglob(".*"))
    # Only the two trials that were under way at a kill were begun again.
    assert 40 <= len(server.requests) <= 40 + 2 * len(moments)


def resources_of(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    fields = dict(line.split(":", 1) for line in status.splitlines())
    return Counter(
        kilobytes=int(fields["VmRSS"].split()[0]),
        threads=int(fields["Threads"]),
        descriptors=len(os.listdir(f"/proc/{pid}/fd")),
    )


def birth_of(pid):
    """With the id it tells a process from a later one, since so many trials make ids come round."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
    return None


def test_500_trials_leave_nothing_behind_and_memory_stays_flat(server, tmp_path):
    out, temporary = tmp_path / "run", tmp_path / "tmp"
    temporary.mkdir()
    arguments = ["run", "--track", quick_track(tmp_path / "own", 5), "--model", server.spec()]
    arguments += ["--scaffold", "base", "--repeats", 100, "--steps", 1, "--out", out, "--jobs", 2]
    seen, usage = set(), {}

    def answer(_):
        if (count := len(server.requests)) % 50 == 0:
            family = descendants(run.pid)
            seen.update((pid, birth_of(pid)) for pid in family)
            usage[count] = resources_of(run.pid) + resources_of(family[0])
            usage[count]["processes"] = len(family)
        # If results were kept in memory, these reports would come to 30 MB.
        return {"type": "shell", "command": f"setsid sleep 987 & # {os.urandom(40_000).hex()}"}

    server.will_say(answer)
    with subprocess.Popen(
        command_line("backbench", *arguments),
        env={**os.environ, "TMPDIR": str(temporary)},
        stderr=subprocess.DEVNULL,
    ) as run:
        assert run.wait() == 0
    assert (summary_of(out)["trials"], summary_of(out)["errors"]) == (500, 0)
    early, late = usage[min(count for count in usage if count >= 100)], usage[max(usage)]
    growth = late - early
    assert growth["kilobytes"] < 10_000
    assert max(growth[name] for name in ("threads", "descriptors", "processes")) < 10
    wait_for(lambda: not any(is_alive(pid) and birth_of(pid) == birth for pid, birth in seen), 30)
    # Other tests mount things too. A sandbox's mounts are below the root that bubblewrap makes.
    mounts = Path("/proc/self/mountinfo").read_text().splitlines()
    assert [line for line in mounts if str(tmp_path) in line or "/newroot" in line.split()[4]] == []
    assert list(temporary.iterdir()) == []
    assert {path.name for path in out.rglob("*") if path.is_file()} == {
        *("run.json", "environment.json", "summary.json", "report.html", "trials.csv"),
        "result.json",
    }
