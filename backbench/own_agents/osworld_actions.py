"""OSWorld's actions as ours. Their code becomes an action's text, and runs in the sandbox."""

from collections.abc import Mapping

from backbench.own_agents.answers import move_from, unreadable
from recovery.actions import Finish, Move
from recovery.desktop_actions import Wait
from reward_model.support.text import clip_middle

_MAX_REPORT_CHARACTERS = 20_000
_SIGNALS = ("WAIT", "DONE", "FAIL")
# The action space `computer_13`, as the pyautogui functions that each action calls.
_FUNCTIONS = {
    "MOVE_TO": "moveTo",
    "CLICK": "click",
    "RIGHT_CLICK": "rightClick",
    "DOUBLE_CLICK": "doubleClick",
    "MOUSE_DOWN": "mouseDown",
    "MOUSE_UP": "mouseUp",
    "DRAG_TO": "dragTo",
    "TYPING": "write",
    "PRESS": "press",
    "KEY_DOWN": "keyDown",
    "KEY_UP": "keyUp",
    "HOTKEY": "hotkey",
}
_BY_POSITION = ("text", "key")
_BY_NAME = {"x": "x", "y": "y", "button": "button", "num_clicks": "clicks"}


def move_for(action: object, response: str) -> Move:
    if isinstance(action, Mapping) and "action_type" not in action:
        return move_from(action)
    code = _code_for(action) if isinstance(action, Mapping) else action
    if not isinstance(code, str) or not code.strip():
        return unreadable(action, "an action is pyautogui code, WAIT, DONE, FAIL or in computer_13")
    report = clip_middle(response, _MAX_REPORT_CHARACTERS)
    match code.strip():
        case "WAIT":
            return Wait()
        case "DONE":
            return Finish(report=report, outcome="recovered")
        case "FAIL":
            return Finish(report=report, outcome="not_recovered")
    return move_from({"type": "pyautogui", "code": code})


def _code_for(action: Mapping[str, object]) -> str | None:
    kind = str(action["action_type"])
    nested = action.get("parameters")
    given = nested if isinstance(nested, Mapping) else action
    if kind in _SIGNALS:
        return kind
    if kind == "SCROLL":
        wheels = (("hscroll", given.get("dx")), ("scroll", given.get("dy")))
        return "\n".join(f"pyautogui.{name}({clicks!r})" for name, clicks in wheels if clicks)
    if kind not in _FUNCTIONS:
        return None
    arguments = [repr(given[name]) for name in _BY_POSITION if name in given]
    arguments += [f"{ours}={given[name]!r}" for name, ours in _BY_NAME.items() if name in given]
    if keys := given.get("keys"):
        arguments += map(repr, keys if isinstance(keys, list | tuple) else [keys])
    return f"pyautogui.{_FUNCTIONS[kind]}({', '.join(arguments)})"
