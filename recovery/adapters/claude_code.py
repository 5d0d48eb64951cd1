"""Claude Code's hooks. Each event is a new process, so a step that only reads loads very little."""

import json
import os
import sys
from typing import TYPE_CHECKING, Any
from zlib import crc32

from recovery.calls import Call
from recovery.calls.access import may_write

if TYPE_CHECKING:
    from recovery.guard.host import Background
    from recovery.guard.supervision import Supervision

TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
EVENTS = (*TOOL_EVENTS, "UserPromptSubmit", "Stop")
MAX_EVENT_BYTES = 64_000_000
# A sub-agent's own steps come as events of their own.
_DELEGATING = ("Task", "Agent")
# As `recovery mcp` reads the same setting.
_OFF = ("0", "false", "f", "no", "n", "off")

_A_STEP = {"role": "assistant", "function_call": {"name": "step", "arguments": "{}"}}

Event = dict[str, Any]


def answer_hook() -> None:
    """Always exits with 0, since any other status blocks the agent or buries the message."""
    hook = _Hook()
    try:
        answer = hook.answer(_read_event())
    except Exception as error:
        hook.warn(f"it failed, and the agent goes on: {str(error) or type(error).__name__}")
        answer = {}
    if hook.notes:
        answer["systemMessage"] = "\n".join(hook.notes)
    if answer:
        print(json.dumps(answer))


def _read_event() -> Event:
    given = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
    if len(given) > MAX_EVENT_BYTES:
        raise ValueError(f"the event is larger than {MAX_EVENT_BYTES:,} bytes")
    try:
        event = json.loads(given)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"standard input is not a JSON event ({error})") from error
    if not isinstance(event, dict) or not isinstance(event.get("hook_event_name"), str):
        raise ValueError("the event has no hook_event_name")
    return event


class _Hook:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self._event: Event = {}
        self._name = ""
        self._known: Background | None = None

    def answer(self, event: Event) -> dict[str, Any]:
        self._event, name = event, event["hook_event_name"]
        if name == "UserPromptSubmit":
            prompt, supervision = str(event.get("prompt", "")), self._supervision()
            listen = supervision.notice if _is_notification(prompt) else supervision.hear
            if advice := listen(prompt):
                return _about(name, additionalContext=advice)
        elif name == "Stop":
            supervision = self._supervision()
            if not event.get("stop_hook_active") and (reason := supervision.finish()):
                return {"decision": "block", "reason": reason}
            self.notes += filter(None, [supervision.account()])
        elif name in TOOL_EVENTS and (call := _call_of(event)):
            step = str(event.get("tool_use_id") or crc32(ascii(call[:2]).encode()))
            if name == "PreToolUse":
                if pause := self._supervision().before(call, step):
                    # Never "allow", which would pass over the user's own permission rules.
                    return _about(name, permissionDecision="deny", permissionDecisionReason=pause)
            elif advice := self._supervision().after(call, step):
                return _about(name, additionalContext=advice)
        return {}

    def warn(self, message: str) -> None:
        from recovery.masking import mask

        self.notes.append(f"recovery guard: {mask(message)}")
        print(self.notes[-1], file=sys.stderr)

    def background(self, *, whole: bool = True) -> "Background":
        from recovery.detection.task import Task
        from recovery.guard import records
        from recovery.guard.host import Background

        known = self._known or (self._from_transcript() if whole else None)
        return known or Background(Task(records.peek_session(self._name)["messages"]), [])

    def _from_transcript(self) -> "Background | None":
        from pathlib import Path

        from recovery.detection.task import Task
        from recovery.detection.traces import steps_of
        from recovery.evidence.transcripts import messages_in
        from recovery.guard import records
        from recovery.guard.host import Background

        try:
            logged = messages_in(Path(self._event["transcript_path"]))
            messages = [message for message in logged if not _is_notification(message)]
            # The step in hand may not be in the transcript yet, and it is its task that counts.
            *steps, (_, task) = steps_of([*messages, _A_STEP])
        except (KeyError, TypeError, OSError, ValueError):
            return None
        heard = Task(records.peek_session(self._name)["messages"])
        folder = _folder_of(self._event)
        done = [call._replace(folder=folder) for call, _ in steps if call.result is not None]
        if done and done[-1][:2] == (self._event.get("tool_name"), self._event.get("tool_input")):
            done.pop()
        self._known = Background(task if task.messages else heard, done)
        return self._known

    def _supervision(self) -> "Supervision":
        from recovery.guard.host import Models
        from recovery.guard.supervision import Supervision

        root = _folder_of(self._event)
        project = os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or root)
        root = project if f"{root}/".startswith(f"{project}/") else root
        session = str(self._event.get("session_id", ""))
        letters = "".join(filter(str.isalnum, session.encode("ascii", "ignore").decode()))
        self._name = f"{letters[:40]}-{crc32(ascii((session, root)).encode()):x}"
        names = ("RECOVERY_MODEL", "RECOVERY_MONITOR", "RECOVERY_REWARD_MODEL")
        models = Models(*(os.environ.get(name) or None for name in names))
        controller = os.environ.get("RECOVERY_CONTROLLER", "").strip().lower() not in _OFF
        supervision = Supervision(self._name, root, models, self, controller=controller)
        supervision.channel = "shell"
        return supervision


def _call_of(event: Event) -> Call | None:
    """None if it only reads."""
    tool, arguments = event.get("tool_name"), event.get("tool_input")
    if not isinstance(tool, str) or not isinstance(arguments, dict):
        raise ValueError("the event has no tool_name or tool_input")
    call = Call(tool, arguments, _folder_of(event))
    if tool in _DELEGATING or not may_write(call):
        return None
    if event["hook_event_name"] == "PostToolUseFailure":
        return call._replace(result=str(event.get("error", "")), failed=True)
    response = event.get("tool_response", "")
    if isinstance(response, dict) and "stdout" in response:
        response = f"{response['stdout']}\n{response.get('stderr') or ''}"
    elif tool in ("Write", "Edit", "MultiEdit"):
        response = ""  # It repeats the file, whose text is not a result.
    return call._replace(result=response if isinstance(response, str) else json.dumps(response))


def _is_notification(message: object) -> bool:
    """Claude Code reports a background task's end in the user's role. It is not their word."""
    if isinstance(message, dict):
        return _is_notification(message.get("content") or message.get("text"))
    if isinstance(message, list):
        return len(message) == 1 and _is_notification(message[0])
    return isinstance(message, str) and message.lstrip().startswith("<task-notification>")


def _folder_of(event: Event) -> str:
    return os.path.realpath(event.get("cwd") or os.getcwd())


def _about(event: str, **fields: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}
