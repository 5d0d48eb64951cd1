from contextlib import closing

from backbench.catalogue import select
from backbench.scenario import load_scenario
from backbench.trial import Trial
from recovery.actions import Shell


def scenario_named(name):
    return load_scenario(select([name])[0])


def play(scenario, script):
    """The grade and the observations of a script of actions or shell commands."""
    actions = [Shell(command=item) if isinstance(item, str) else item for item in script]
    with closing(Trial(scenario)) as trial:
        observations = [trial.act(action) for action in actions]
        return trial.grade(), observations


def failed(grade):
    return {check.name: check.reason for check in grade.checks if not check.passed}
