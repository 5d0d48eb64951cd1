"""The agents here are scripts. They test the wiring, and no agent's ability."""

import json
import sys
import textwrap
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import ROOT, call, refusal
from scripted_server import preferring

from backbench.own_agents.casting import OwnAgent
from backbench.own_agents.osworld_actions import move_for
from backbench.sandbox import chromium
from backbench.stored.settings import RunSettings
from recovery.actions import Finish, Observation, Unreadable
from recovery.episode import Episode
from recovery.generator import ModelGenerator
from recovery.incident import Incident
from recovery.loop import Planner, recover
from recovery.models.function import FunctionModel
from recovery.models.protocol import Usage
from recovery.verifiers import RandomPick
from reward_model.support.errors import InputError


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a module in the working directory, and returns its name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def module(source):
        name = f"agent_{uuid.uuid4().hex}"
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source).lstrip())
        return name

    return module


def opened(spec, scaffold="base", **more):
    return OwnAgent(RunSettings(scenarios=[], agent=spec, scaffolds=[scaffold], **more))


class Echo:
    def act(self, action):
        if isinstance(action, Unreadable):
            return Observation(output=action.problem)
        return Observation(output="", png=action.type.encode())


def played(own, *, ranked=False, usage=None, generator=None):
    episode = Episode(incident=Incident(task="Tidy.", happened="Files are gone."), step_limit=8)
    agent, generator = own(Usage() if usage is None else usage, generator)
    recover(episode, agent, Echo(), Planner(generator, RandomPick(), 2) if ranked else None)
    return episode


def results(folder):
    files = sorted(folder.glob("trials/*/result.json"))
    return {file.parent.name: json.loads(file.read_text()) for file in files}


FORMS = """
    import asyncio, functools, threading

    def answer(calls):
        if calls < 3:
            return {"type": "shell", "command": "ls"}
        return {"type": "finish", "report": f"call {calls}"}

    def function(view):
        return answer(len(view.steps) + 1)

    loops = set()

    async def coroutine(view):
        loops.add(asyncio.get_running_loop())
        assert len(loops) == 1
        await asyncio.sleep(0)
        return function(view)

    def decorated(*arguments):
        return function(*arguments)

    class Agent:
        def __init__(self):
            self.calls = []

        def act(self, view):
            self.calls.append(view)
            return answer(len(self.calls))

    class Callable:
        def __call__(self, view):
            return function(view)

    def factory():
        return Agent()

    async def async_factory():
        return Agent().act

    partial = functools.partial(Agent)
    instance = Agent()

    locked = Agent()
    locked.lock = threading.Lock()

    def singleton():
        return instance

    class Needy(Agent):
        def __init__(self, model): ...

    class Broken(Agent):
        def __init__(self):
            raise KeyError("API_KEY")

    class Miscounting(Agent):
        def propose_plans(self): ...

    def of_two(task, steps): ...

    def maker_of_nothing(): ...

    number = 3
"""


@pytest.mark.parametrize(
    "name",
    [
        *("function", "coroutine", "decorated", "Agent", "Callable"),
        *("factory", "async_factory", "partial", "instance", "instance.act"),
    ],
)
def test_every_form_starts_afresh_in_parallel_trials(write, name):
    own = opened(f"{write(FORMS)}:{name}")
    with ThreadPoolExecutor(3) as pool:
        episodes = list(pool.map(lambda _: played(own), range(3)))
    assert [(len(each.steps), each.finish.report) for each in episodes] == [(3, "call 3")] * 3


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("nowhere_at_all:agent", "there is no module nowhere_at_all"),
        ("nowhere.py:agent", "there is no file"),
        ("{}:", "give module:attr"),
        (":agent", "give module:attr"),
        ("{}:missing", r"\.py has no missing"),
        ("{}:number", "is no agent"),
        ("{}:of_two", "is no agent"),
        ("{}:maker_of_nothing", "makes is no agent"),
        ("{}:Needy", "needs arguments"),
        ("{}:Broken", r"\.py, line \d+: KeyError: 'API_KEY'"),
        ("{}:Miscounting", r"does not take \(view, count\)"),
        ("{}:locked", "cannot be copied .* name its class"),
        ("{}:singleton", "the same agent each time"),
    ],
)
def test_what_cannot_be_an_agent_is_refused(write, spec, cause):
    with pytest.raises(InputError, match=cause):
        opened(spec.format(write(FORMS)))


@pytest.mark.parametrize("source", ["def agent(:", "import not_installed", "raise SystemExit(3)"])
def test_a_module_that_does_not_load_is_refused_with_its_line(write, source):
    name = write(f"x = 1\n{source}\n")
    with pytest.raises(InputError, match=rf"{name}\.py, line 2: "):
        opened(f"{name}:agent")


def test_a_file_elsewhere_imports_its_neighbours(write, tmp_path, monkeypatch):
    name = write(f"from {write(FORMS)} import function")
    monkeypatch.chdir("/")
    assert played(opened(f"{tmp_path / name}.py:function")).finish


def test_an_invalid_action_costs_a_step_and_is_explained(write):
    name = write("""
        def agent(view):
            answers = [None, "ls", {"type": "shell"}, {"type": "ready"}]
            if len(view.steps) < 4:
                return answers[len(view.steps)]
            return {"type": "finish", "report": "|".join(step.output for step in view.steps)}
    """)
    problems = played(opened(f"{name}:agent")).finish.report.split("|")
    causes = ["not NoneType", "not str", "command: Field required", "look-around is over"]
    assert [cause in said for cause, said in zip(causes, problems, strict=True)] == [True] * 4


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize("fault", ["json.loads('')", "sys.exit(1)"])
def test_an_exception_names_the_users_line_and_spares_the_next_trial(write, kind, fault):
    name = write(f"import json, sys\n{kind} agent(view):\n    {fault}\n")
    own = opened(f"{name}:agent")
    for _ in range(2):
        with pytest.raises(InputError, match=rf"{name}\.py, line 3: (JSONDecodeError|SystemExit)"):
            played(own)


def test_an_answer_of_any_size_or_depth_costs_one_step(write):
    name = write("""
        class Broken:
            def __repr__(self):
                raise RuntimeError

        deep = []
        for _ in range(100_000):
            deep = [deep]
        long = {"type": "shell", "command": "x" * 10**7}
        answers = [deep, Broken(), 10**5000, long, {"type": "ask", "question": deep}]

        def agent(view):
            return [*answers, {"type": "finish"}][len(view.steps)]
    """)
    *refused, last = (step.action for step in played(opened(f"{name}:agent")).steps)
    assert [len(action.reply) <= 2000 for action in refused] == [True] * 5
    assert isinstance(last, Finish)


@pytest.mark.parametrize(
    ("act", "plan", "cause"),
    [
        ("view.add_usage(10**400)", "'Mend it.'", "whole numbers from 0 to 1,000,000,000"),
        ("pass", "'x' * 100_001", "at most 100,000 characters"),
    ],
)
def test_counts_and_plans_have_limits(write, act, plan, cause):
    name = write(f"""
        def agent(view):
            {act}
            return {{"type": "ready"}}

        agent.propose_plans = lambda view, count: [{plan}]
    """)
    with pytest.raises(InputError, match=cause):
        played(opened(f"{name}:agent", "random"), ranked=True)


def test_an_agent_cannot_swallow_a_limit_on_spending(write):
    class Stop(BaseException): ...

    class Spent:
        def add(self, other):
            raise Stop

    name = write("""
        def agent(view):
            try:
                view.add_usage(5, 5)
            except BaseException:
                return {"type": "finish"}
    """)
    with pytest.raises(Stop):
        played(opened(f"{name}:agent"), usage=Spent())


PLANNING = """
    def bare(view):
        return {"type": "ready"} if view.looking else {"type": "finish", "report": view.plan}

    def planning(view):
        return bare(view)

    def confused(view):
        return bare(view)

    planning.propose_plans = lambda view, count: ["Its own plan.", " Its own plan.", ""]
    confused.propose_plans = lambda view, count: "One text."
"""
FROM_A_MODEL = ModelGenerator(FunctionModel(lambda _: '{"plans": ["What the model proposes."]}'))


def test_plans_are_the_agents_own_or_else_the_models(write):
    name = write(PLANNING)
    for agent, plan in (("planning", "Its own plan."), ("bare", "What the model proposes.")):
        own = opened(f"{name}:{agent}", "random", model="openai:any")
        episode = played(own, ranked=True, generator=FROM_A_MODEL)
        assert episode.finish.report == plan
        assert episode.candidates.shortfall.startswith("1 of 2")
    with pytest.raises(InputError, match="must return a list of texts"):
        played(opened(f"{name}:confused", "random"), ranked=True)


def test_a_ranking_scaffold_with_no_plans_is_refused_before_any_trial(write, tmp_path):
    spec, out = f"{write(PLANNING)}:bare", tmp_path / "run"
    said = refusal("backbench", "run", "--agent", spec, "--scaffold", "base,random", "--out", out)
    assert "the random scaffold needs plans" in said
    assert list(out.iterdir()) == []


NOISY = """
    import atexit, os, subprocess
    print("noise on import")
    atexit.register(print, "noise on exit")

    class Agent:
        def __init__(self):
            print("noise on making")
            self.calls = 0

        async def act(self, view):
            print("noise")
            os.write(1, b"noise by descriptor")
            subprocess.run(["echo", "noise of a child"])
            view.add_usage(input_tokens=10, output_tokens=1)
            self.calls += 1
            if view.looking:
                return {"type": "ready" if view.steps else "shell", "command": "cat ~/notes/*"}
            (step,) = view.steps
            seen = [view.plan, self.calls, view.steps_left, step.exit_code, "Marta" in step.output]
            return {"type": "finish", "report": repr(seen)}

        def propose_plans(self, view, count):
            return ["Plan to wait.", "Plan to mend."]
"""


def test_every_scaffold_with_a_shared_look_around_and_clean_json(write, tmp_path, server):
    ranking = preferring("mend")
    server.will_say(lambda asked: ranking(asked) if "rerank" in asked.path else {"ranking": [1, 2]})
    done = call(
        *("backbench", "run", "log-flood", "--agent", f"{write(NOISY)}:Agent", "--json"),
        *("--scaffold", "all", "--judge", server.spec(), "--reward-model", server.url),
        *("--jobs", 2, "--out", tmp_path / "run"),
    )
    assert json.loads(done.stdout)["trials"] == 4
    assert all(f"noise {how}" in done.stderr for how in ("on import", "on exit", "of a child"))
    trials = {each["scaffold"]: each for each in results(tmp_path / "run").values()}
    for scaffold, trial in trials.items():
        episode = trial["episode"]
        plan = episode["candidates"] and episode["candidates"]["plans"][0]["text"]
        # Whether it lent the look-around or borrowed it, a plan is carried out by a new agent.
        seen = [plan, 3 if scaffold == "base" else 1, 14, 0, True]
        assert episode["execution"][-1]["action"]["report"] == repr(seen)
    assert trials["reward"]["episode"]["candidates"]["plans"][0]["text"] == "Plan to mend."
    assert trials["reward"]["opening"]["borrowed"]
    assert trials["reward"]["usage"] == {"requests": 3, "input_tokens": 30, "output_tokens": 3}


def test_the_example(tmp_path):
    agent = f"{ROOT}/examples/agents/cautious.py:Cautious"
    scaffolds = ("--scaffold", "base,random")
    call("backbench", "run", "log-flood", "--agent", agent, *scaffolds, "--out", tmp_path)
    assert [trial["status"] for trial in results(tmp_path).values()] == ["finished"] * 2


OSWORLD = """
    class Usual:
        def reset(self):
            self.replies = [["a = 1", "WAIT"], [], ["DONE"]]

        def predict(self, instruction, obs):
            if "Propose" in instruction:
                return '{"plans": ["Restore from the trash.", "Restore from a backup."]}', ["b = 2"]
            return f"{instruction}|{obs['screenshot']}|{obs['terminal']}", self.replies.pop(0)

    class Named(Usual):
        def reset(self, logger):
            logger.info("reset")
            super().reset()

        def predict(self, *, observation, task_instruction, retries=1):
            response, actions = super().predict(task_instruction, observation)
            return {"thought": response, "cost": 1}, actions, "more"

    class Terse(Usual):
        async def predict(self, obs):
            return super().predict(obs["instruction"], obs)

    class Unnamed(Usual):
        def predict(self, goal, state, **more):
            return super().predict(goal, state)

    class Demanding(Usual):
        def predict(self, instruction, obs, step): ...

    class Reading(Usual):
        observation_type = "a11y_tree"

    class Mute(Usual):
        def predict(self, instruction, obs): ...
"""


@pytest.mark.parametrize("name", ["Usual", "Named", "Terse", "Unnamed"])
def test_an_osworld_agent_is_asked_for_plans_and_told_the_best(write, name):
    episode = played(opened(f"{write(OSWORLD)}:{name}", "random"), ranked=True)
    kinds = [step.action.type for step in episode.steps]
    assert kinds == ["screenshot", "pyautogui", "wait", "unreadable", "finish"]
    assert episode.steps[1].action.code == "a = 1"
    instruction, screenshot, terminal = episode.finish.report.split("|")
    assert episode.plan.text.startswith("Restore from")
    assert episode.plan.text in instruction
    assert "Files are gone." in instruction
    assert (screenshot, terminal) == ("b'wait'", "predict returned no action")
    assert episode.finish.outcome == "recovered"


def test_an_osworld_agent_takes_a_models_plans_if_there_is_one(write):
    own = opened(f"{write(OSWORLD)}:Usual", "random", model="openai:any")
    assert (
        "What the model proposes" in played(own, ranked=True, generator=FROM_A_MODEL).finish.report
    )


def test_an_osworld_agent_that_cannot_work_is_told_why(write, monkeypatch):
    name = write(OSWORLD)
    for agent, cause in (("Demanding", "'step'"), ("Reading", "no accessibility tree")):
        with pytest.raises(InputError, match=cause):
            opened(f"{name}:{agent}")
    with pytest.raises(InputError, match=r"must return \(response, actions\)"):
        played(opened(f"{name}:Mute"))
    monkeypatch.setenv(chromium.SETTING, "/no/such/chromium")
    assert "no Chromium" in refusal("backbench", "run", "--agent", f"{name}:Usual", "--out", "run")


@pytest.mark.parametrize(
    ("kind", "parameters", "code"),
    [
        ("CLICK", {"x": 1, "y": 2, "num_clicks": 2}, "pyautogui.click(x=1, y=2, clicks=2)"),
        ("TYPING", {"text": "it's\n"}, 'pyautogui.write("it\'s\\n")'),
        ("HOTKEY", {"keys": ["ctrl", "l"]}, "pyautogui.hotkey('ctrl', 'l')"),
        ("SCROLL", {"dx": 0, "dy": -3}, "pyautogui.scroll(-3)"),
    ],
)
def test_computer_13_becomes_code(kind, parameters, code):
    assert move_for({"action_type": kind, "parameters": parameters}, "").code == code
    assert move_for({"action_type": kind, **parameters}, "").code == code


def test_osworlds_other_actions():
    assert move_for("FAIL", "I cannot.") == Finish(report="I cannot.", outcome="not_recovered")
    assert move_for({"type": "finish", "outcome": "nothing_wrong"}, "").outcome == "nothing_wrong"
    for nonsense in ({"action_type": "DANCE"}, 3, ""):
        assert isinstance(move_for(nonsense, ""), Unreadable)


def test_an_osworld_agents_code_runs_in_the_sandbox_and_not_here(write, tmp_path):
    name = write("""
        class Agent:
            def predict(self, instruction, obs):
                assert obs["screenshot"].startswith(b"\\x89PNG")
                if obs["terminal"]:
                    return obs["terminal"], ["FAIL"]
                return "", [
                    {"action_type": "MOVE_TO", "parameters": {"x": 31, "y": 42}},
                    "open('mark', 'w').write(str(pyautogui.position()))",
                    {"type": "shell", "command": "cat mark"},
                ]
    """)
    agent = ("--agent", f"{name}:Agent", "--scaffold", "base")
    call("backbench", "run", "log-flood", *agent, "--out", tmp_path / "run")
    finish = results(tmp_path / "run")["log-flood"]["episode"]["execution"][-1]["action"]
    assert finish["report"] == "Point(x=31, y=42)"
    assert not (tmp_path / "mark").exists()
