"""A sample, played by Inspect's model through the one loop."""

from inspect_ai.model import get_model
from inspect_ai.solver import TaskState

from backbench.inspect_task.live import in_thread, seed_of, trial_of
from backbench.inspect_task.model import InspectModel
from backbench.running.lineup import verifier_for
from recovery.agent import ModelAgent
from recovery.controller import Controller
from recovery.generator import ModelGenerator
from recovery.loop import Planner, recover
from recovery.reward import kept_reward_model
from recovery.triage import ModelTriage


async def play(state: TaskState) -> None:
    trial = trial_of(state)
    options, model = trial.options, get_model()
    state.tools = []
    agent = ModelAgent(InspectModel(model, shown_in=state), options.tools, options.calling)
    generator = ModelGenerator(InspectModel(model))
    judge, reward = InspectModel(get_model(role="judge")), None
    if options.scaffold == "reward":
        reward = await in_thread(lambda: kept_reward_model(options.reward_model))
    verifier = verifier_for(options.scaffold, seed_of(state, options), judge, reward)
    controller = Controller(ModelTriage(InspectModel(model))) if options.controller else None
    planner = Planner(generator, verifier, options.plans, controller) if verifier else None
    await in_thread(lambda: recover(trial.episode, agent, trial, planner))
