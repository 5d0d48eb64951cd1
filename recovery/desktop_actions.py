"""Actions in a browser, by a page's elements, and on a screen, by coordinates.

prompts/actions.txt says what each listed one does. The unlisted ones are what other agents' own
actions are turned into.
"""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from recovery.base_action import BaseAction, Runnable
from reward_model.preferences import Text

SCREEN_WIDTH, SCREEN_HEIGHT = 1280, 800
MAX_TYPED_CHARACTERS = 4000
MAX_CODE_CHARACTERS = 20_000
MAX_WAIT_SECONDS = 10
MAX_WHEEL_CLICKS = 50

Pixel = Annotated[int, Field(ge=0)]
Keys = Annotated[str, Field(pattern=r"^\S+( \S+)*$", max_length=500)]
Chord = Annotated[str, Field(pattern=r"^\S+$", max_length=100)]
Point = tuple[Pixel, Pixel]
Seconds = Annotated[float, Field(ge=0, le=MAX_WAIT_SECONDS)]
WheelClicks = Annotated[int, Field(ge=-MAX_WHEEL_CLICKS, le=MAX_WHEEL_CLICKS)]


class _Strict(BaseAction):
    # A misspelt field, if ignored, would click something else or type in the wrong place.
    model_config = ConfigDict(extra="forbid")


class OnElement(_Strict):
    ref: Annotated[str, Field(pattern=r"^\w{1,20}$")] | None = None
    role: Annotated[str, Field(pattern=r"^[a-z]{1,30}$")] | None = None
    name: Text | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.ref is None) == (self.role is None):
            raise ValueError('give the element\'s "ref", or else its "role" and "name"')
        return self


class BrowserSnapshot(_Strict):
    type: Literal["browser_snapshot"] = "browser_snapshot"
    skip: int = Field(default=0, ge=0)


class BrowserGoto(_Strict):
    type: Literal["browser_goto"] = "browser_goto"
    url: Text


class BrowserBack(_Strict):
    type: Literal["browser_back"] = "browser_back"


class BrowserClick(OnElement):
    type: Literal["browser_click"] = "browser_click"


class BrowserType(OnElement):
    type: Literal["browser_type"] = "browser_type"
    text: Text
    submit: bool = False


class BrowserSelect(OnElement):
    type: Literal["browser_select"] = "browser_select"
    option: Text


class BrowserUpload(OnElement):
    type: Literal["browser_upload"] = "browser_upload"
    path: Text


class BrowserDialog(_Strict):
    type: Literal["browser_dialog"] = "browser_dialog"
    accept: bool
    text: Text | None = None


class BrowserTab(_Strict):
    type: Literal["browser_tab"] = "browser_tab"
    number: int = Field(ge=1)


class Screenshot(_Strict):
    type: Literal["screenshot"] = "screenshot"


class MouseClick(_Strict):
    type: Literal["mouse_click"] = "mouse_click"
    x: Pixel
    y: Pixel
    button: Literal["left", "middle", "right"] = "left"
    count: int = Field(default=1, ge=1, le=3)


class MouseMove(_Strict):
    type: Literal["mouse_move"] = "mouse_move"
    x: Pixel
    y: Pixel


class MouseDrag(_Strict):
    type: Literal["mouse_drag"] = "mouse_drag"
    x: Pixel
    y: Pixel
    to_x: Pixel
    to_y: Pixel


class MouseScroll(_Strict):
    type: Literal["mouse_scroll"] = "mouse_scroll"
    x: Pixel
    y: Pixel
    direction: Literal["up", "down", "left", "right"]
    amount: int = Field(default=3, ge=1, le=MAX_WHEEL_CLICKS)


class KeyboardType(_Strict):
    type: Literal["keyboard_type"] = "keyboard_type"
    text: Text = Field(max_length=MAX_TYPED_CHARACTERS)


class KeyboardPress(_Strict):
    type: Literal["keyboard_press"] = "keyboard_press"
    keys: Keys


class WithKeysHeld(_Strict):
    hold: Chord | None = None


class MousePress(WithKeysHeld):
    """With no `at`, here and in MouseWheel, the pointer stays where it is."""

    type: Literal["mouse_press"] = "mouse_press"
    at: Point | None = None
    button: Literal["left", "middle", "right", "back", "forward"] = "left"
    count: int = Field(default=1, ge=1, le=3)


class MouseWheel(WithKeysHeld):
    type: Literal["mouse_wheel"] = "mouse_wheel"
    at: Point | None = None
    right: WheelClicks = 0
    down: WheelClicks = 0


class MousePath(WithKeysHeld):
    type: Literal["mouse_path"] = "mouse_path"
    path: tuple[Point, ...] = Field(min_length=1, max_length=100)
    drag: bool = False


class MouseButton(_Strict):
    """The left button, which stays as it is put."""

    type: Literal["mouse_button"] = "mouse_button"
    down: bool


class KeyboardChord(_Strict):
    type: Literal["keyboard_chord"] = "keyboard_chord"
    keys: Chord
    repeat: int = Field(default=1, ge=1, le=200)


class KeyboardHold(_Strict):
    type: Literal["keyboard_hold"] = "keyboard_hold"
    keys: Chord
    seconds: Seconds


class Wait(_Strict):
    type: Literal["wait"] = "wait"
    seconds: Seconds = 1


class CursorPosition(_Strict):
    type: Literal["cursor_position"] = "cursor_position"


class Zoom(_Strict):
    type: Literal["zoom"] = "zoom"
    region: tuple[Pixel, Pixel, Pixel, Pixel]

    @model_validator(mode="after")
    def _on_screen(self) -> Self:
        left, top, right, bottom = self.region
        if not (left < right <= SCREEN_WIDTH and top < bottom <= SCREEN_HEIGHT):
            raise ValueError(
                f"a region is left, top, right, bottom, within {SCREEN_WIDTH} by {SCREEN_HEIGHT}"
            )
        return self


class PyAutoGui(_Strict):
    """Python that runs inside the sandbox, with `pyautogui` and `time` imported."""

    type: Literal["pyautogui"] = "pyautogui"
    code: Runnable = Field(max_length=MAX_CODE_CHARACTERS)


BrowserAction = (
    BrowserSnapshot
    | BrowserGoto
    | BrowserBack
    | BrowserClick
    | BrowserType
    | BrowserSelect
    | BrowserUpload
    | BrowserDialog
    | BrowserTab
)
ListedScreenAction = (
    Screenshot | MouseClick | MouseMove | MouseDrag | MouseScroll | KeyboardType | KeyboardPress
)
UnlistedScreenAction = (
    MousePress
    | MouseWheel
    | MousePath
    | MouseButton
    | KeyboardChord
    | KeyboardHold
    | Wait
    | CursorPosition
    | Zoom
    | PyAutoGui
)
ScreenAction = ListedScreenAction | UnlistedScreenAction
