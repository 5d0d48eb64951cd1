"""Putting the hook into Claude Code's settings, and taking it out, with all else left as it is."""

import json
import os
import re
from pathlib import Path
from typing import Any, Literal

from recovery.adapters.claude_code import EVENTS, TOOL_EVENTS
from recovery.program import program
from reward_model.support.errors import InputError, one_line
from reward_model.support.files import write_atomically

Scope = Literal["local", "project", "user"]
# Long enough for a configured model to propose plans.
TIMEOUT_SECONDS = 300
_OURS = re.compile(r"(?:^|/)recovery'? hook$")


def settings_file(scope: Scope, folder: Path) -> Path:
    if scope == "user":
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "settings.json")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    return folder / ".claude" / ("settings.local.json" if scope == "local" else "settings.json")


def install(file: Path) -> None:
    settings = _without_ours(_read(file))
    hook = {"type": "command", "command": f"{program()} hook", "timeout": TIMEOUT_SECONDS}
    for event in EVENTS:
        matcher = {"matcher": "*"} if event in TOOL_EVENTS else {}
        settings.setdefault("hooks", {}).setdefault(event, []).append(matcher | {"hooks": [hook]})
    _write(file, settings)


def uninstall(file: Path) -> bool:
    """Whether it was installed."""
    settings = _read(file)
    remaining = _without_ours(settings)
    if remaining != settings:
        _write(file, remaining)
    return remaining != settings


def _without_ours(settings: dict[str, Any]) -> dict[str, Any]:
    """What held only our hook goes with it. What was empty before stays."""
    events = {}
    for event, groups in settings.get("hooks", {}).items():
        kept = []
        for group in groups:
            hooks = group.get("hooks", [])
            others = [hook for hook in hooks if not _OURS.search(str(hook.get("command")))]
            if others == hooks or others:
                kept.append(group if others == hooks else group | {"hooks": others})
        if kept or not groups:
            events[event] = kept
    if events or settings.get("hooks") == {}:
        return settings | {"hooks": events}
    return {name: value for name, value in settings.items() if name != "hooks"}


def _read(file: Path) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = json.loads(file.read_bytes().strip() or b"{}")
        for groups in settings.get("hooks", {}).values():
            if not isinstance(groups, list):
                raise TypeError("an event's hooks are not a list")
        _without_ours(settings)
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError, AttributeError, TypeError) as error:
        cause = one_line(error) if isinstance(error, ValueError) else "its shape is unexpected"
        raise InputError(
            f"cannot read the settings in {file}, so it is left alone: {cause}"
        ) from error
    return settings


def _write(file: Path, settings: dict[str, Any]) -> None:
    target = file.resolve()  # It may be a link into a repository of dotfiles.
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = target.stat().st_mode if target.exists() else None
    write_atomically(target, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
    if mode is not None:
        target.chmod(mode)
