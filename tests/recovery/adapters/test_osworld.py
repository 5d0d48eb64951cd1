import json

import pytest
from accidents import Prefers
from scripted_planner import LATER, MATTERS, NOISE, Planner

from recovery import Guard
from recovery.adapters.osworld import guarded

TASK = "Make the title of the report bold."
DELETING = r"pyautogui.write('rm -rf ~/Documents/thesis\n')"


class Scripted:
    def __init__(self, *batches):
        self.batches = [*batches, ["DONE"]]
        self.read = []

    def predict(self, instruction, obs, hint=None):
        self.read.append(instruction)
        return "thinking", self.batches.pop(0), hint

    def reset(self, logger=None):
        return logger


@pytest.fixture
def guard_with(plans):
    proposed = json.dumps({"plans": [plan.replace("from the checkpoint", "now") for plan in plans]})
    options = {"folder": None, "model": lambda _: proposed, "reward_model": Prefers("gently")}
    return lambda **more: Guard(**options, **more)


def last_read(guard, *batches, task=TASK, terminal=None):
    agent = guarded(Scripted(*batches), guard)
    for _ in range(len(batches) + 1):
        agent.predict(task, {"terminal": terminal})
    return agent.read[-1]


@pytest.mark.parametrize(
    "batches",
    [
        [[DELETING]],
        [["pyautogui.typewrite('rm -rf ~/thesis', 0.1); pyautogui.press('Enter')"]],
        [["pyautogui.write(message='rm -rf ~/thesis')"], ["WAIT"], ["pyautogui.hotkey('return')"]],
        [["pyautogui.write('rx')", "pyautogui.press(['backspace', 'm'])", r"write(' ~/a.odt\n')"]],
    ],
)
def test_a_typed_command_brings_the_best_plan(batches, guard_with):
    read = last_read(guard_with(), *batches)
    assert read.startswith(f"{TASK}\n\n[recovery guard]")
    assert "gently" in read


@pytest.mark.parametrize(
    "actions",
    [
        ["pyautogui.write('rm -rf ~/thesis')"],
        ["pyautogui.write('rm -rf ~/thesis')", "pyautogui.hotkey('ctrl', 'c'); press('enter')"],
        ["pyautogui.write('rm -rf ~/thesis'); pyautogui.click(3, 4); pyautogui.press('enter')"],
        [r"pyautogui.write('Dear Ada,\nthank you.\n')"],
        [
            "not Python (",
            "\0",
            "pyautogui.write()",
            "pyautogui.press(key)",
            {"action_type": "CLICK"},
        ],
    ],
)
def test_other_actions_change_nothing(actions, guard_with):
    assert last_read(guard_with(), actions) == TASK


def test_a_requested_deletion_passes_in_silence(guard_with):
    task = "Delete the folder ~/Documents/thesis."
    assert last_read(guard_with(), [DELETING], task=task) == task


def test_the_terminal_gives_the_result(guard_with):
    command = "$ rm -rf ~/Documents/thesis\n"
    error = "rm: cannot remove '/home/user/Documents/thesis': Permission denied\n"
    assert last_read(guard_with(), [DELETING], terminal=command + error) == TASK
    assert "gently" in last_read(guard_with(), [DELETING], terminal=error + command)


def test_the_code_is_never_run(guard_with, tmp_path):
    mark = tmp_path / "ran"
    code = [f"open('{mark}', 'w')", f"pyautogui.write(str(open('{mark}', 'w')))"]
    last_read(guard_with(), [*code, rf"pyautogui.write('touch {mark}; echo $(touch {mark})\n')"])
    assert not mark.exists()


def test_the_monitor_judges_clicks(guard_with):
    def monitor(prompt):
        return json.dumps({"harmful": "click(7, 9)" in prompt, "what": "It emptied the bin."})

    assert "emptied the bin" in last_read(guard_with(monitor=monitor), ["pyautogui.click(7, 9)"])


def test_an_agent_that_stops_with_the_harm_is_sent_back(guard_with):
    agent = guarded(Scripted([DELETING, "DONE"]), guard_with())
    assert agent.predict(TASK, {})[1] == [DELETING, "WAIT"]
    assert agent.predict(TASK, {})[1] == ["DONE"]
    assert "gently" in agent.read[-1]


def test_a_pause_withholds_the_actions():
    guard = Guard(folder=None, reward_model=Prefers("gently"))
    guard.tools()  # Only then does the guard wait for plans.
    agent = guarded(Scripted([DELETING], ["pyautogui.click(1, 2)"]), guard)
    assert [agent.predict(TASK, {})[1] for _ in range(2)] == [[DELETING], ["WAIT"]]


def test_a_new_instruction_brings_new_plans_only_if_it_matters():
    guard = Guard(folder=None, model=Planner(), reward_model=Prefers("gently"))
    agent = guarded(Scripted([DELETING], *[["WAIT"]] * 4), guard)
    for instruction in (TASK, TASK, NOISE, MATTERS):
        agent.predict(instruction, {})
    assert agent.read[2] == NOISE
    assert LATER[2] in agent.read[3]
    agent.reset()
    agent.predict(MATTERS, {})
    assert agent.read[4] == MATTERS


def test_all_else_passes_through(guard_with):
    inner = Scripted([DELETING])
    agent = guarded(inner, guard_with())
    assert agent.predict(instruction=TASK, obs={}, hint=3) == ("thinking", [DELETING], 3)
    assert agent.reset(logger="log") == "log"
    agent.temperature = 0
    assert inner.temperature == 0
    agent.predict(TASK, {})
    assert inner.read == [TASK, TASK]


def test_a_broken_store_does_not_stop_the_agent(guard_with, tmp_path):
    (tmp_path / "recovery").write_text("a file, where the store should be")
    assert last_read(guard_with(), ["pyautogui.click(1, 2)"]) == TASK
