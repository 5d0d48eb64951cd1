"""Names of keys, as agents write them and as X knows them."""

import re
from collections.abc import Iterator

from backbench.desktop.errors import ActionFailed

_PUNCTUATION = (
    "plus minus equal comma period slash backslash semicolon colon apostrophe grave "
    "bracketleft bracketright underscore question asterisk less greater"
)
_NAMED = {
    "Return": "return enter",
    "Tab": "tab",
    "Escape": "escape esc",
    "space": "space",
    "BackSpace": "backspace",
    "Delete": "delete del",
    "Insert": "insert",
    "Home": "home",
    "End": "end",
    "Prior": "prior pageup pgup",
    "Next": "next pagedown pgdn",
    "Menu": "menu",
    "Print": "print printscreen",
    "Caps_Lock": "capslock",
    "KP_Enter": "kpenter",
    "ctrl": "ctrl control controll controlr",
    "alt": "alt option altl altr",
    "shift": "shift shiftl shiftr",
    "super": "super meta win cmd command superl superr",
    **{name: f"{name} arrow{name}".lower() for name in ("Up", "Down", "Left", "Right")},
    **{name: name for name in _PUNCTUATION.split()},
    **{f"KP_{digit}": f"kp{digit}" for digit in range(10)},
    **{f"F{number}": f"f{number}" for number in range(1, 13)},
}
_KEYS = {spelling: key for key, spellings in _NAMED.items() for spelling in spellings.split()}
# The letter keys by their XKB names. With AltGr, each is free for one more character.
_SPARE_KEYS = {
    f"{row}{number:02}": letter
    for row, letters in (("AD", "qwertyuiop"), ("AC", "asdfghjkl"), ("AB", "zxcvbnm"))
    for number, letter in enumerate(letters, 1)
}


def chords(keys: str) -> list[str]:
    """xdotool passes over a name that it does not know, so each is checked here."""
    if re.search(r"[^+\s]\+(\s|$)", keys):
        raise ActionFailed("a key must follow each +, as in ctrl+l")
    return [_chord(re.findall(r"([^+]+|\+)(?:\+|$)", chord)) for chord in keys.split()]


def typeable_parts(text: str) -> Iterator[tuple[str, str | None]]:
    """Parts of a text, each with the key map that it needs, if the US one will not do.

    xdotool would bind a key for a moment, and a program that is slow to look then drops it.
    """
    while text:
        foreign = list(dict.fromkeys(re.findall(r"[^\0-\x7f]", text)))
        end = text.index(foreign[len(_SPARE_KEYS)]) if len(foreign) > len(_SPARE_KEYS) else None
        keys = " ".join(
            f'key <{key}> {{ type = "FOUR_LEVEL", [ {own}, {own.upper()}, {_symbol(extra):#x} ] }};'
            for (key, own), extra in zip(_SPARE_KEYS.items(), foreign, strict=False)
        )
        keymap = (
            'xkb_keymap { xkb_keycodes { include "evdev" }; xkb_types { include "complete" }; '
            'xkb_compat { include "complete" }; '
            f'xkb_symbols {{ include "pc+us+level3(ralt_switch)" {keys} }}; }};'
        )
        yield text[:end], keymap if foreign else None
        text = text[end:] if end else ""


def _symbol(character: str) -> int:
    return ord(character) + (0 if ord(character) < 0x100 else 0x1000000)


def _chord(names: list[str]) -> str:
    # "Ctrl+L" means the L key, and not shift as well.
    return "+".join(_key(name.lower() if len(names) > 1 else name) for name in names)


def _key(name: str) -> str:
    if len(name) == 1 and "!" <= name <= "~":
        return name if name.isalnum() else f"{ord(name):#x}"
    if key := _KEYS.get(name.lower().replace("_", "")):
        return key
    raise ActionFailed(
        f"no key is called {name!r}; use an ASCII character, or a name such as Enter, Tab, Escape, "
        "Backspace, Delete, Up, PageDown, F5, ctrl, alt or shift. Text goes in keyboard_type"
    )
