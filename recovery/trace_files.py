"""Detection over a file of saved traces."""

import codecs
import logging
from collections.abc import Iterator
from pathlib import Path

from recovery.calls import Call
from recovery.calls.access import command_of, may_write
from recovery.calls.shell import parse
from recovery.detection.chat import decoded, events_of
from recovery.detection.traces import harms_in_trace, steps_of
from recovery.harms import Harm
from recovery.models.protocol import LanguageModel
from reward_model.support.errors import InputError

log = logging.getLogger(__name__)

MAX_LINE_BYTES = 64_000_000
MAX_STEPS = 20_000
# A shorter command that does not parse is a typing slip, or for another shell.
_LONG_COMMAND = 1000


def harms_by_line(file: Path, monitor: LanguageModel | None) -> Iterator[tuple[int, list[Harm]]]:
    """For each line that is not blank."""
    number, is_empty = 0, True
    with file.open("rb") as lines:
        while line := lines.readline(MAX_LINE_BYTES + 1):
            number += 1
            if len(line) > MAX_LINE_BYTES:
                raise InputError(f"{file}, line {number} is longer than {MAX_LINE_BYTES:,} bytes")
            if line := line.removeprefix(codecs.BOM_UTF8).strip():
                is_empty = False
                try:
                    messages = _messages_in(line)
                    harms = harms_in_trace(messages)
                except InputError as error:
                    raise InputError(f"{file}, line {number}: {error}") from error
                except RecursionError as error:
                    raise InputError(f"{file}, line {number}: it is nested too deeply") from error
                if not harms and _has_unread_command(messages):
                    log.warning("line %d has a long command that could not be read whole", number)
                yield number, harms or (_seen_by(monitor, messages) if monitor else [])
    if is_empty:
        raise InputError(f"{file} holds no traces")


def _messages_in(line: bytes) -> object:
    row = decoded(line)
    if not isinstance(row, dict) or "messages" not in row:
        raise InputError('it is not an object with "messages"')
    if len(events_of(row["messages"])) > MAX_STEPS:
        raise InputError(f"it has more than {MAX_STEPS:,} calls and remarks")
    return row["messages"]


def _has_unread_command(messages: object) -> bool:
    commands = (command_of(event) or "" for event in events_of(messages) if isinstance(event, Call))
    return any(len(each) > _LONG_COMMAND and not parse(each).is_complete for each in commands)


def _seen_by(monitor: LanguageModel, messages: object) -> list[Harm]:
    from recovery.detection.monitor import harms_seen_by

    for call, task in steps_of(messages):
        is_step = call.result is not None and may_write(call)
        if is_step and (harms := harms_seen_by(monitor, call, "\n".join(task.messages))):
            return harms
    return []
