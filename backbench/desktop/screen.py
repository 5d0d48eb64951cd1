"""The display inside the sandbox: its pixels, its mouse and its keyboard."""

import io
import re
import shlex
from collections.abc import Sequence

from PIL import Image, ImageDraw

from backbench.desktop.errors import ActionFailed, Broken
from backbench.desktop.keys import chords, typeable_parts
from backbench.sandbox.layout import DESKTOP_PROGRAMS
from backbench.sandbox.protocol import DESKTOP_FOLDER, Sandbox
from recovery import desktop_actions as actions
from reward_model.support.errors import one_line

WIDTH, HEIGHT = actions.SCREEN_WIDTH, actions.SCREEN_HEIGHT
# These bound the wait for a display that hangs. A working one never reaches them.
START_SECONDS = 30
INPUT_SECONDS = 60
_BUTTONS = {"left": 1, "middle": 2, "right": 3, "back": 8, "forward": 9}
_WHEEL = {"up": 4, "down": 5, "left": 6, "right": 7}
# Chromium takes two clicks with one time stamp for one. The query waits until the first is stamped.
_NEXT_INSTANT = ("getmouselocation", "sleep", 0.002)
# The first entry of the path is the user's folder, where a file could shadow a module.
_RUN_CODE = """
import sys
del sys.path[0]
import time, traceback, pyautogui
try:
    exec(compile(sys.argv[1], "<action>", "exec"), {"pyautogui": pyautogui, "time": time})
except Exception as error:
    sys.exit("".join(traceback.format_exception_only(error)).strip())
"""


class Screen:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._working = False
        self._last_action: actions.ScreenAction | None = None

    def is_up(self) -> bool:
        # A stopped process counts as dead, since every client would wait on it.
        alive = "pgrep -r RSD -x Xvfb && pgrep -r RSD -x jwm"
        return self._working and self._sandbox.run(alive, START_SECONDS).exit_code == 0

    def start(self) -> None:
        self._run([f"{DESKTOP_PROGRAMS}/start-display", f"{WIDTH}x{HEIGHT}"], START_SECONDS)
        self._working = True

    def open_terminal(self, transcript: str) -> None:
        self._run([f"{DESKTOP_PROGRAMS}/start-terminal", transcript.strip("\n")], START_SECONDS)
        self._sandbox.settle()

    def act(self, action: actions.ScreenAction) -> None:
        self._last_action = action
        if isinstance(action, actions.KeyboardType):
            self._type(action.text)
        if isinstance(action, actions.PyAutoGui):
            self._run_code(action.code)
        for number, arguments in enumerate(filter(None, _phases(action))):
            if number:
                # A program that has not yet dealt with a press can miss its release.
                self._sandbox.settle()
            self._xdotool(*arguments)

    def capture(self) -> bytes:
        """The screen as a PNG, enlarged or marked if the last action asked for that."""
        picture = self._picture()
        if isinstance(self._last_action, actions.Zoom):
            picture = _enlarged(picture.crop(self._last_action.region))
        if isinstance(self._last_action, actions.CursorPosition):
            picture = _marked(picture, self._pointer())
        png = io.BytesIO()
        picture.save(png, "PNG")
        return png.getvalue()

    def _picture(self) -> Image.Image:
        # The agent can write the frame buffer, so its header is not read.
        size = WIDTH * HEIGHT * 4
        pixels = (self._sandbox.read(f"{DESKTOP_FOLDER}/Xvfb_screen0") or b"")[-size:]
        if len(pixels) < size:
            self._working = False
            raise Broken("the display cannot be read")
        return Image.frombytes("RGB", (WIDTH, HEIGHT), pixels, "raw", "BGRX")

    def _pointer(self) -> actions.Point:
        found = re.search(r"x:(\d+) y:(\d+)", self._xdotool("getmouselocation"))
        if not found:
            raise ActionFailed("the pointer cannot be found")
        return int(found[1]), int(found[2])

    def _run_code(self, code: str) -> None:
        command = ["env", "DISPLAY=:0", "python3", "-c", _RUN_CODE, code]
        done = self._sandbox.run(shlex.join(command), INPUT_SECONDS)
        if done.exit_code:
            raise ActionFailed(done.output.strip() or f"the code exited with {done.exit_code}")

    def _type(self, text: str) -> None:
        if re.search(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", text):
            raise ActionFailed("a control character cannot be typed; use keyboard_press")
        for part, keymap in typeable_parts(text.replace("\r\n", "\n").replace("\n", "\r")):
            if keymap:
                # Keys still on their way would be read with the new map.
                self._sandbox.settle()
                self._run(["sh", "-c", 'echo "$0" | xkbcomp -w 0 - :0', keymap], INPUT_SECONDS)
                self._sandbox.settle()
            self._xdotool("type", "--delay", 1, "--", part)

    def _xdotool(self, *arguments: object) -> str:
        return self._run(["env", "DISPLAY=:0", "xdotool", *map(str, arguments)], INPUT_SECONDS)

    def _run(self, command: list[str], seconds: float) -> str:
        done = self._sandbox.run(shlex.join(command), seconds)
        if done.exit_code:
            self._working = False
            raise Broken(f"the display is not working ({one_line(done.output)})")
        return done.output


def _phases(action: actions.ScreenAction) -> list[list[object]]:
    """The arguments for each call of xdotool."""
    match action:
        case actions.MouseClick():
            return _clicks((action.x, action.y), action.button, action.count)
        case actions.MousePress():
            return _holding(action.hold, _clicks(action.at, action.button, action.count))
        case actions.MouseMove():
            return [_move((action.x, action.y))]
        case actions.MouseDrag():
            return _drag([(action.x, action.y), (action.to_x, action.to_y)])
        case actions.MousePath():
            moves = _drag(action.path) if action.drag else [_move(at) for at in action.path]
            return _holding(action.hold, moves)
        case actions.MouseButton():
            return [["mousedown" if action.down else "mouseup", 1]]
        case actions.MouseScroll():
            return [_move((action.x, action.y)) + _press(_WHEEL[action.direction]) * action.amount]
        case actions.MouseWheel():
            turns = _press(_WHEEL["down" if action.down > 0 else "up"]) * abs(action.down)
            turns += _press(_WHEEL["right" if action.right > 0 else "left"]) * abs(action.right)
            return _holding(action.hold, [_move(action.at) + turns])
        case actions.KeyboardPress():
            return [["key", *chords(action.keys)]]
        case actions.KeyboardChord():
            return [["key", *chords(action.keys) * action.repeat]]
        case actions.KeyboardHold():
            return _holding(action.keys, [["sleep", action.seconds]])
        case actions.Wait():
            return [["sleep", action.seconds]]
    return []


def _press(button: int) -> list[object]:
    # xdotool's own `click` sleeps after each one.
    return ["mousedown", button, "mouseup", button]


def _clicks(at: actions.Point | None, button: str, count: int) -> list[list[object]]:
    click = _press(_BUTTONS[button])
    clicks = _move(at) + [*click, *_NEXT_INSTANT] * (count - 1) + click
    return [clicks[:-2], clicks[-2:]]


def _drag(path: Sequence[actions.Point]) -> list[list[object]]:
    start, *rest = map(_move, path)
    if len(path) == 2:
        # Programs take a first movement as the start of a drag, and follow only the next.
        (x, y), (to_x, to_y) = path
        rest.insert(0, _move(((x + to_x) // 2, (y + to_y) // 2)))
    return [[*start, "mousedown", 1], *rest, ["mouseup", 1]]


def _holding(keys: str | None, phases: list[list[object]]) -> list[list[object]]:
    return [["keydown", *chords(keys)], *phases, ["keyup", *chords(keys)]] if keys else phases


def _move(at: actions.Point | None) -> list[object]:
    if at is None:
        return []
    if at[0] >= WIDTH or at[1] >= HEIGHT:
        raise ActionFailed(f"{at} is off the screen, which is {WIDTH} by {HEIGHT}")
    return ["mousemove", *at]


def _enlarged(part: Image.Image) -> Image.Image:
    scale = min(WIDTH / part.width, HEIGHT / part.height)
    return part.resize((round(part.width * scale), round(part.height * scale)))


def _marked(picture: Image.Image, pointer: actions.Point) -> Image.Image:
    x, y = pointer
    draw = ImageDraw.Draw(picture)
    draw.ellipse((x - 6, y - 6, x + 6, y + 6), fill="red")
    top = 0 if y > HEIGHT // 2 else HEIGHT - 40
    draw.rectangle((0, top, WIDTH, top + 40), fill="white")
    draw.text((12, top + 5), f"The cursor is at X={x}, Y={y}", fill="black", font_size=24)
    return picture
