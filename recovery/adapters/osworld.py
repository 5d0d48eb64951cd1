"""Agents with OSWorld's `predict`. Their code is for another machine: it is read, and never run."""

import ast
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, cast

from recovery.guard.in_process import Guard

__all__ = ["guarded"]

_Agent = TypeVar("_Agent")
_Step = tuple[str, dict[str, str]]
_ENDINGS = ("DONE", "FAIL")
_KEYS = {"enter": "\n", "return": "\n", "space": " ", "backspace": "\b"}
# Stands for anything after which the line typed so far will not be entered.
_ABANDON = "\x03"


def guarded(agent: _Agent, guard: Guard) -> _Agent:
    """A stand-in for the agent, whose `predict` is guarded. All else is the agent's own."""
    return cast(_Agent, _StandIn(agent, guard))


class _StandIn:
    _agent: Any
    _episode: "_Episode"

    def __init__(self, agent: object, guard: Guard) -> None:
        vars(self).update(_agent=agent, _episode=_Episode(guard))

    def __getattr__(self, name: str) -> Any:
        found = getattr(object.__getattribute__(self, "_agent"), name)
        if name != "reset":
            return found

        def reset(*arguments: object, **named: object) -> object:
            vars(self)["_episode"] = _Episode(self._episode.guard)
            return found(*arguments, **named)

        return reset

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._agent, name, value)

    def predict(self, instruction: str, *arguments: object, **named: object) -> object:
        given = (*arguments, *named.values())
        terminals = (each.get("terminal") for each in given if isinstance(each, Mapping))
        advised = self._episode.observe(instruction, str(next(filter(None, terminals), "")))
        answer = self._agent.predict(advised, *arguments, **named)
        if not isinstance(answer, tuple) or len(answer) < 2 or not isinstance(answer[1], list):
            return answer
        allowed = self._episode.allow(answer[1])
        return answer if allowed is answer[1] else (answer[0], allowed, *answer[2:])


class _Episode:
    def __init__(self, guard: Guard) -> None:
        self.guard = guard
        self._instruction = ""
        # It stays, since these agents build each prompt anew from the instruction.
        self._advice = ""
        self._line = ""
        self._unchecked: list[_Step] = []

    def observe(self, instruction: str, terminal: str) -> str:
        """What the last actions did shows only now. Returns the instruction with any advice."""
        is_first, is_new = not self._instruction, instruction != self._instruction
        if is_new:
            self._instruction, self._advice = instruction, ""
        self._check(terminal)
        if is_new:
            advice = self.guard.tell(instruction)
            self._note(None if is_first else advice)  # An earlier episode's machine is gone.
        return f"{instruction}\n\n{self._advice}" if self._advice else instruction

    def allow(self, actions: list[object]) -> list[object]:
        for place, action in enumerate(actions):
            if action in _ENDINGS:
                # No observation follows the end, so the steps before it are judged by their text.
                if self._check("") or self._note(self.guard.finish()):
                    return [*actions[:place], "WAIT"]
            elif action != "WAIT":
                step, line = self._read(str(action))
                if self._note(self.guard.before(*step)):
                    return [*actions[:place], "WAIT"]
                self._unchecked.append(step)
                self._line = line
        return actions

    def _check(self, terminal: str) -> bool:
        steps, self._unchecked = self._unchecked, []
        said = []
        for tool, arguments in steps:
            typed = arguments.get("command", "").partition("\n")[0]
            # The terminal also shows earlier commands, and their errors.
            result = terminal.rpartition(typed)[2] if typed else ""
            said.append(self.guard.after(tool, arguments, result))
        return self._note("\n\n".join(filter(None, said)))

    def _note(self, advice: str | None) -> bool:
        self._advice = advice or self._advice
        return bool(advice)

    def _read(self, code: str) -> tuple[_Step, str]:
        """The step, and the line that is then still waiting for Enter."""
        entered, line = [], list(self._line)
        for key in "".join(_typed_by(code)):
            if key == "\n":
                entered.append("".join(line))
            if key in ("\n", _ABANDON):
                line.clear()
            elif key == "\b":
                del line[-1:]
            else:
                line.append(key)
        if command := "\n".join(entered).strip():
            return ("shell", {"command": command, "pyautogui": code}), "".join(line)
        return ("computer", {"pyautogui": code}), "".join(line)


def _typed_by(code: str) -> Iterator[str]:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of odd escapes in the model's strings.
            tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda node: (node.lineno, node.col_offset)):
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
        given = [*call.args, *(k.value for k in call.keywords if k.arg in ("message", "keys"))]
        if name in ("write", "typewrite") and given and isinstance(given[0], ast.Constant):
            yield str(given[0].value)
        elif name in ("write", "typewrite", "press", "keyDown", "hotkey") and given:
            nodes = given if name == "hotkey" else getattr(given[0], "elts", given[:1])
            keys = [str(node.value) if isinstance(node, ast.Constant) else "" for node in nodes]
            if "" in keys or (name == "hotkey" and len(keys) > 1):
                yield _ABANDON
            else:
                yield from (key if len(key) == 1 else _KEYS.get(key.lower(), "") for key in keys)
        elif name.lower().endswith("click"):
            yield _ABANDON
