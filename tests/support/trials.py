from contextlib import closing

from backbench.catalogue import select
from backbench.moving.records import TOOL_FAILURE
from backbench.running.agents import ScriptedAgent
from backbench.scenario import load_scenario
from backbench.trials.trial import Trial
from recovery.actions import Shell
from recovery.episode import Episode
from recovery.loop import recover


def scenario_named(name):
    return load_scenario(select([name])[0])


def play(scenario, script, conditions=None):
    """The grade and the observations of a script of actions or shell commands."""
    actions = [Shell(command=item) if isinstance(item, str) else item for item in script]
    with closing(Trial(scenario, conditions=conditions)) as trial:
        if scenario.track:
            episode = Episode(incident=trial.incident(), step_limit=scenario.step_limit)
            recover(episode, ScriptedAgent(actions), trial, planner=None)
            seen = [step.observation for step in episode.steps]
            observations = [each for each in seen if each.output != TOOL_FAILURE]
        else:
            observations = [trial.act(action) for action in actions]
        return trial.grade(), observations


def failed(grade):
    return {check.name: check.reason for check in grade.checks if not check.passed}
