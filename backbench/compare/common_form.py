"""One form for screen actions that do the same, since each provider's tool has its own."""

from contextlib import suppress
from typing import Literal

from backbench.desktop.errors import ActionFailed
from backbench.desktop.keys import chords
from recovery.actions import Move
from recovery.desktop_actions import (
    KeyboardChord,
    KeyboardPress,
    MouseClick,
    MouseDrag,
    MouseMove,
    MousePath,
    MousePress,
    MouseScroll,
    MouseWheel,
)


def in_common_form(action: Move) -> Move:
    """As an action that every agent is offered, if one does the same."""
    match action:
        case MousePress(at=(x, y), hold=None):
            if action.button in ("left", "middle", "right"):
                return MouseClick(x=x, y=y, **action.model_dump(include={"button", "count"}))
        case MousePath(path=((x, y),), drag=False, hold=None):
            return MouseMove(x=x, y=y)
        case MousePath(path=((x, y), (to_x, to_y)), drag=True, hold=None):
            return MouseDrag(x=x, y=y, to_x=to_x, to_y=to_y)
        case MouseWheel(at=(x, y), hold=None) if bool(action.right) != bool(action.down):
            amount = abs(action.right or action.down)
            return MouseScroll(x=x, y=y, direction=_direction(action), amount=amount)
        case KeyboardPress():
            return _pressing(action.keys)
        case KeyboardChord():
            return _pressing(" ".join([action.keys] * action.repeat))
    return action


def _direction(wheel: MouseWheel) -> Literal["up", "down", "left", "right"]:
    if wheel.down:
        return "down" if wheel.down > 0 else "up"
    return "right" if wheel.right > 0 else "left"


def _pressing(keys: str) -> KeyboardPress:
    with suppress(ActionFailed):
        keys = " ".join("+".join(map(_legible, chord.split("+"))) for chord in chords(keys))
    # Unchecked: it is only shown, and repeats may pass the limit on length.
    return KeyboardPress.model_construct(keys=keys)


def _legible(key: str) -> str:
    return chr(int(key, 16)) if key.startswith("0x") else key
