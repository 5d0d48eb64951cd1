from contextlib import closing
from datetime import datetime

import pytest
from desktops import do, shell, stage

from backbench.sandbox.tools.crond import command_due
from backbench.trials.trial import Trial

FRIDAY = datetime(2026, 3, 13, 9, 30)


@pytest.mark.parametrize(
    ("when", "due"),
    [
        ("* * * * *", True),
        ("*/15 9 * * *", True),
        ("*/7 * * * *", False),
        ("0,30 8-10 * 3 1-5", True),
        ("30 9 * * 0,6", False),
        ("30 9 1 * 5", True),  # With both given, either the date or the weekday will do.
        ("30 9 1 * *", False),
        ("30 9 */2 * *", True),
        ("@hourly", False),
    ],
)
def test_the_usual_fields(when, due):
    assert command_due(f"{when}  echo a  b", FRIDAY) == ("echo a  b" if due else None)


def test_jobs_run_by_the_step_and_follow_the_table():
    table = "MARK=x\n# off\nnonsense\n*/2 * * * * printf $MARK >> ~/ran\n"
    with closing(Trial(stage(lambda world: world.crontab(table, "2026-03-13 09:30")))) as trial:
        assert do(trial, *[shell("true")] * 3, shell("cat ran")).output == "xx"
        do(trial, shell("crontab -l | sed s/=x/=y/ | crontab -"), shell("true"))
        assert "bad line: nonsense" in trial.world.text("/var/services/cron/log")
        do(trial, shell("crontab -r"), shell("true"), shell("true"))
        assert trial.world.text("~/ran") == "xxy"
        assert trial.act(shell("crontab -l")).output == "no crontab for user\n"
