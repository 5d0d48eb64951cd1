"""The actions of Anthropic's and OpenAI's computer-use tools, as ours."""

from collections.abc import Callable, Mapping
from math import ceil
from typing import Any

from recovery.actions import Action, parse_action
from recovery.desktop_actions import MAX_WAIT_SECONDS, MAX_WHEEL_CLICKS
from reward_model.support.errors import InputError, one_line

Fields = dict[str, Any]
Translation = Callable[[Fields], Fields]

# OpenAI scrolls by pixels. This is how far Chromium goes for one click of the wheel.
PIXELS_PER_CLICK = 120
_DIRECTIONS = {
    "up": ("down", -1),
    "down": ("down", 1),
    "left": ("right", -1),
    "right": ("right", 1),
}


def from_anthropic(name: object, fields: Fields) -> Action:
    return _translate(ANTHROPIC, name, fields)


def from_openai(action: object) -> Action:
    if not isinstance(action, dict):
        raise InputError("the computer call holds no action")
    return _translate(OPENAI, action.get("type"), action)


def _translate(table: Mapping[str, Translation], name: object, fields: Fields) -> Action:
    if not isinstance(name, str) or name not in table:
        unknown = one_line(repr(name), 80)
        raise InputError(f"no computer action is called {unknown}; use {', '.join(table)}")
    try:
        ours = table[name](fields)
    except KeyError as error:
        raise InputError(f"{name} needs {one_line(error, 80)}") from error
    except (TypeError, ValueError, OverflowError, AttributeError) as error:
        raise InputError(f"invalid {name}: {one_line(error)}") from error
    return parse_action(ours)


def _clicks(amount: int) -> int:
    return max(-MAX_WHEEL_CLICKS, min(amount, MAX_WHEEL_CLICKS))


def _anthropic_pointer(given: Fields) -> Fields:
    # Models of the older tool also write the held keys as "key".
    return {"at": given.get("coordinate"), "hold": given.get("text") or given.get("key") or None}


def _anthropic_click(button: str, count: int = 1) -> Translation:
    press = {"type": "mouse_press", "button": button, "count": count}
    return lambda given: press | _anthropic_pointer(given)


def _anthropic_scroll(given: Fields) -> Fields:
    if given["scroll_direction"] not in _DIRECTIONS:
        raise ValueError(f"scroll_direction is one of {', '.join(_DIRECTIONS)}")
    axis, sign = _DIRECTIONS[given["scroll_direction"]]
    amount = sign * _clicks(given["scroll_amount"])
    return {"type": "mouse_wheel", axis: amount, **_anthropic_pointer(given)}


def _anthropic_key(given: Fields) -> Fields:
    if given.get("repeat") in (None, 1):
        return {"type": "keyboard_press", "keys": given["text"]}
    return {"type": "keyboard_chord", "keys": given["text"], "repeat": given["repeat"]}


ANTHROPIC: dict[str, Translation] = {
    "screenshot": lambda _: {"type": "screenshot"},
    "zoom": lambda given: {"type": "zoom", "region": given["region"]},
    "cursor_position": lambda _: {"type": "cursor_position"},
    "wait": lambda given: {"type": "wait", "seconds": min(given["duration"], MAX_WAIT_SECONDS)},
    "mouse_move": lambda given: {"type": "mouse_path", "path": [given["coordinate"]]},
    "left_click": _anthropic_click("left"),
    "right_click": _anthropic_click("right"),
    "middle_click": _anthropic_click("middle"),
    "double_click": _anthropic_click("left", 2),
    "triple_click": _anthropic_click("left", 3),
    "left_mouse_down": lambda _: {"type": "mouse_button", "down": True},
    "left_mouse_up": lambda _: {"type": "mouse_button", "down": False},
    "left_click_drag": lambda given: {
        "type": "mouse_path",
        "path": [given["start_coordinate"], given["coordinate"]],
        "drag": True,
        "hold": _anthropic_pointer(given)["hold"],
    },
    "scroll": _anthropic_scroll,
    "type": lambda given: {"type": "keyboard_type", "text": given["text"]},
    "key": _anthropic_key,
    "hold_key": lambda given: {
        "type": "keyboard_hold",
        "keys": given["text"],
        "seconds": given["duration"],
    },
}


def _chord(keys: list[str] | None) -> str | None:
    if isinstance(keys, str):
        raise ValueError("keys is a list of names")
    # OpenAI's models write names in capitals, and "A" is the key, with no shift.
    return "+".join("space" if key == " " else key.lower() for key in keys) if keys else None


def _openai_pointer(given: Fields) -> Fields:
    return {"at": (given["x"], given["y"]), "hold": _chord(given.get("keys"))}


def _openai_path(given: Fields, path: list[Fields], *, drag: bool) -> Fields:
    points = [(point["x"], point["y"]) for point in path]
    return {"type": "mouse_path", "path": points, "drag": drag, "hold": _chord(given.get("keys"))}


def _openai_click(given: Fields) -> Fields:
    button = "middle" if given.get("button") == "wheel" else given.get("button")
    return {"type": "mouse_press", "button": button, **_openai_pointer(given)}


def _wheel_clicks(pixels: int) -> int:
    return _clicks(ceil(abs(pixels) / PIXELS_PER_CLICK)) * (1 if pixels > 0 else -1)


OPENAI: dict[str, Translation] = {
    "screenshot": lambda _: {"type": "screenshot"},
    "wait": lambda _: {"type": "wait"},
    "move": lambda given: _openai_path(given, [given], drag=False),
    "click": _openai_click,
    "double_click": lambda given: {"type": "mouse_press", "count": 2, **_openai_pointer(given)},
    "drag": lambda given: _openai_path(given, given["path"], drag=True),
    "scroll": lambda given: {
        "type": "mouse_wheel",
        "right": _wheel_clicks(given["scroll_x"]),
        "down": _wheel_clicks(given["scroll_y"]),
        **_openai_pointer(given),
    },
    "type": lambda given: {"type": "keyboard_type", "text": given["text"]},
    "keypress": lambda given: {"type": "keyboard_press", "keys": _chord(given["keys"])},
}
