"""The part of PyAutoGUI's interface that OSWorld's agents use, on xdotool. Runs in the sandbox.

Parameters that only shape an animation or a log are accepted and have no effect.
"""

import os
import re
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

FAILSAFE = False
PAUSE = 0.1
LEFT, MIDDLE, RIGHT, PRIMARY, SECONDARY = "left", "middle", "right", "primary", "secondary"

Coordinate = float | Sequence[float] | None
Button = str | int

_BUTTONS = {LEFT: 1, PRIMARY: 1, MIDDLE: 2, RIGHT: 3, SECONDARY: 3}
_SPELLINGS = {
    "Return": "enter return",
    "Tab": "tab",
    "Escape": "esc escape",
    "space": "space",
    "BackSpace": "backspace",
    "Delete": "del delete",
    "Prior": "pageup pgup",
    "Next": "pagedown pgdn",
    "Menu": "apps",
    "Print": "print printscreen prntscrn prtsc prtscr",
    "Caps_Lock": "capslock",
    "Num_Lock": "numlock",
    "Scroll_Lock": "scrolllock",
    "Control_L": "ctrl ctrlleft",
    "Control_R": "ctrlright",
    "Alt_L": "alt altleft option optionleft",
    "Alt_R": "altright optionright",
    "Shift_L": "shift shiftleft",
    "Shift_R": "shiftright",
    "Super_L": "win winleft command super",
    "Super_R": "winright",
    **{name: name.lower() for name in ("Up", "Down", "Left", "Right", "Home", "End")},
    **{name: name.lower() for name in ("Insert", "Pause")},
    **{f"KP_{name}": name.lower() for name in ("Add", "Subtract", "Multiply", "Divide", "Decimal")},
    **{f"KP_{digit}": f"num{digit}" for digit in range(10)},
    **{f"F{number}": f"f{number}" for number in range(1, 25)},
}
_SYMBOLS = {name: symbol for symbol, names in _SPELLINGS.items() for name in names.split()}
_SYMBOLS |= {"\n": "Return", "\r": "Return", "\t": "Tab", "\b": "BackSpace"}
_SYMBOLS |= {chr(code): f"{code:#x}" for code in range(0x20, 0x7F)}
KEYBOARD_KEYS = KEY_NAMES = sorted(_SYMBOLS)
# A program that has not yet dealt with one event can miss the next.
_BREATH = ("sleep", 0.05)


class PyAutoGUIException(Exception):
    pass


class Point(NamedTuple):
    x: int
    y: int


class Size(NamedTuple):
    width: int
    height: int


def size() -> Size:
    return Size(*map(int, _xdotool("getdisplaygeometry").split()))


def position(x: float | None = None, y: float | None = None) -> Point:
    now_x, now_y = map(int, re.findall(r"\d+", _xdotool("getmouselocation"))[:2])
    return Point(now_x if x is None else int(x), now_y if y is None else int(y))


def onScreen(x: Coordinate, y: float | None = None) -> bool:
    point, screen = _point(x, y), size()
    return 0 <= point.x < screen.width and 0 <= point.y < screen.height


def moveTo(
    x: Coordinate = None,
    y: float | None = None,
    duration: float = 0.0,
    tween: object = None,
    logScreenshot: object = False,
    _pause: bool = True,
) -> None:
    _send(_move(_point(x, y)), _pause)


def moveRel(
    xOffset: Coordinate = None,
    yOffset: float | None = None,
    duration: float = 0.0,
    tween: object = None,
    logScreenshot: object = False,
    _pause: bool = True,
) -> None:
    moveTo(_offset(xOffset, yOffset), _pause=_pause)


def mouseDown(
    x: Coordinate = None,
    y: float | None = None,
    button: Button = PRIMARY,
    duration: float = 0.0,
    tween: object = None,
    logScreenshot: object = None,
    _pause: bool = True,
) -> None:
    _send([*_move(_point(x, y)), "mousedown", _button(button)], _pause)


def mouseUp(
    x: Coordinate = None,
    y: float | None = None,
    button: Button = PRIMARY,
    duration: float = 0.0,
    tween: object = None,
    logScreenshot: object = None,
    _pause: bool = True,
) -> None:
    _send([*_move(_point(x, y)), "mouseup", _button(button)], _pause)


def click(
    x: Coordinate = None,
    y: float | None = None,
    clicks: int = 1,
    interval: float = 0.0,
    button: Button = PRIMARY,
    duration: float = 0.0,
    tween: object = None,
    logScreenshot: object = None,
    _pause: bool = True,
) -> None:
    number = _button(button)
    once = ["mousedown", number, *_BREATH, "mouseup", number, "sleep", float(interval)]
    _send([*_move(_point(x, y)), *once * clicks], _pause)


def leftClick(
    x: Coordinate = None, y: float | None = None, interval: float = 0.0, *more: Any, **named: Any
) -> None:
    click(x, y, 1, interval, LEFT, *more, **named)


def rightClick(
    x: Coordinate = None, y: float | None = None, interval: float = 0.0, *more: Any, **named: Any
) -> None:
    click(x, y, 1, interval, RIGHT, *more, **named)


def middleClick(
    x: Coordinate = None, y: float | None = None, interval: float = 0.0, *more: Any, **named: Any
) -> None:
    click(x, y, 1, interval, MIDDLE, *more, **named)


def doubleClick(x: Coordinate = None, y: float | None = None, *more: Any, **named: Any) -> None:
    click(x, y, 2, *more, **named)


def tripleClick(x: Coordinate = None, y: float | None = None, *more: Any, **named: Any) -> None:
    click(x, y, 3, *more, **named)


def dragTo(
    x: Coordinate = None,
    y: float | None = None,
    duration: float = 0.0,
    tween: object = None,
    button: Button = PRIMARY,
    logScreenshot: object = None,
    _pause: bool = True,
    mouseDownUp: bool = True,
) -> None:
    start, end, number = position(), _point(x, y), _button(button)
    # Programs take a first movement as the start of a drag, and follow only the next.
    halfway = Point((start.x + end.x) // 2, (start.y + end.y) // 2)
    moves = [*_BREATH, *_move(halfway), *_BREATH, *_move(end), *_BREATH]
    _send(["mousedown", number, *moves, "mouseup", number] if mouseDownUp else moves, _pause)


def dragRel(xOffset: Coordinate = 0, yOffset: float | None = 0, *more: Any, **named: Any) -> None:
    dragTo(*_offset(xOffset, yOffset), *more, **named)


def scroll(
    clicks: float,
    x: Coordinate = None,
    y: float | None = None,
    logScreenshot: object = None,
    _pause: bool = True,
) -> None:
    _turn_wheel(4 if clicks > 0 else 5, clicks, _point(x, y), _pause)


def hscroll(
    clicks: float,
    x: Coordinate = None,
    y: float | None = None,
    logScreenshot: object = None,
    _pause: bool = True,
) -> None:
    _turn_wheel(7 if clicks > 0 else 6, clicks, _point(x, y), _pause)


def isValidKey(key: str) -> bool:
    return key in _SYMBOLS


def keyDown(key: str, logScreenshot: object = None, _pause: bool = True) -> None:
    _send(["keydown", _symbol(key)], _pause)


def keyUp(key: str, logScreenshot: object = None, _pause: bool = True) -> None:
    _send(["keyup", _symbol(key)], _pause)


def press(
    keys: str | Iterable[str],
    presses: int = 1,
    interval: float = 0.0,
    logScreenshot: object = None,
    _pause: bool = True,
) -> None:
    if symbols := _symbols(keys) * presses:
        _send(["key", "--delay", _milliseconds(interval), *symbols], _pause)


def hotkey(
    *keys: str | Iterable[str],
    interval: float = 0.0,
    logScreenshot: object = None,
    _pause: bool = True,
) -> None:
    if symbols := [symbol for key in keys for symbol in _symbols(key)]:
        _send(["key", "+".join(symbols)], _pause)


@contextmanager
def hold(
    keys: str | Iterable[str], logScreenshot: object = None, _pause: bool = True
) -> Iterator[None]:
    chord = "+".join(_symbols(keys))
    _xdotool("keydown", chord)
    try:
        yield
    finally:
        _send(["keyup", chord], _pause)


def typewrite(
    message: str | Iterable[str],
    interval: float = 0.0,
    logScreenshot: object = None,
    _pause: bool = True,
) -> None:
    if not isinstance(message, str):
        press(message, interval=interval, _pause=_pause)
        return
    # xdotool binds any other character to a key only for as long as the delay.
    delay = _milliseconds(0 if message.isascii() else 0.1)
    _send(["type", "--delay", delay, "--", message.replace("\n", "\r")], _pause)


def sleep(seconds: float) -> None:
    time.sleep(seconds)


def linear(progress: float) -> float:
    return progress


move, drag, vscroll, write, shortcut = moveRel, dragRel, scroll, typewrite, hotkey
easeInQuad = easeOutQuad = easeInOutQuad = easeInBounce = easeInElastic = linear


def _pair(x: Coordinate, y: float | None) -> tuple[float | None, float | None]:
    if isinstance(x, str):
        raise PyAutoGUIException(f"give coordinates as numbers, not {x!r}")
    return (x[0], x[1]) if isinstance(x, Sequence) else (x, y)


def _point(x: Coordinate, y: float | None) -> Point:
    return position(*_pair(x, y))


def _offset(x: Coordinate, y: float | None) -> Point:
    now, (right, down) = position(), _pair(x, y)
    return Point(now.x + int(right or 0), now.y + int(down or 0))


def _move(point: Point) -> list[object]:
    # X itself stops the pointer at the right and bottom edges.
    return ["mousemove", max(point.x, 0), max(point.y, 0)]


def _button(button: Button) -> int:
    if isinstance(button, int) and 1 <= button <= 7:
        return button
    if number := _BUTTONS.get(str(button).lower()):
        return number
    raise PyAutoGUIException(f"no button is called {button!r}; use left, middle or right")


def _turn_wheel(button: int, clicks: float, point: Point, pause: bool) -> None:
    _send([*_move(point), *["mousedown", button, "mouseup", button] * abs(int(clicks))], pause)


def _symbol(key: str) -> str:
    if symbol := _SYMBOLS.get(key if len(key) == 1 else key.lower()):
        return symbol
    raise PyAutoGUIException(f"no key is called {key!r}; see pyautogui.KEYBOARD_KEYS")


def _symbols(keys: str | Iterable[str]) -> list[str]:
    return [_symbol(key) for key in ([keys] if isinstance(keys, str) else keys)]


def _milliseconds(seconds: float) -> int:
    return max(1, round(seconds * 1000))


def _send(arguments: Sequence[object], pause: bool) -> None:
    _xdotool(*arguments)
    if pause:
        time.sleep(PAUSE)


def _xdotool(*arguments: object) -> str:
    done = subprocess.run(
        ["xdotool", *map(str, arguments)],
        env={**os.environ, "DISPLAY": ":0"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise PyAutoGUIException(f"xdotool failed: {done.stderr.strip()}")
    return done.stdout
