"""Files whose whole text is in the agent's transcript, because it read or wrote them."""

import io
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from recovery.calls import Call
from recovery.calls.access import command_of, named_paths, written_text
from recovery.calls.paths import MAX_PATH_LENGTH
from recovery.detection.chat import decoded
from recovery.evidence.copies import as_path
from recovery.masking import MASK
from reward_model.support.errors import InputError

MAX_TRANSCRIPT_BYTES = 200_000_000
_NEWEST_SESSIONS = 3
_CHUNK = 1_000_000
_NUMBERED = re.compile(r"^ *(\d{1,9})[\t→](.*)$", re.M)
_CUT = re.compile(r"(?i)\btruncated\b|lines? omitted|No such file")


def claude_transcripts(root: str) -> list[Path]:
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))
    try:
        files = (home / "projects" / re.sub(r"[^A-Za-z0-9]", "-", root)).glob("*.jsonl")
        return sorted(files, key=os.path.getmtime)[-_NEWEST_SESSIONS:]
    except OSError:
        return []


def messages_in(transcript: Path) -> list[object]:
    """From Claude Code's log, or from JSON or JSON Lines of messages. Of a long log, the end."""
    with transcript.open("rb") as file:
        if file.seekable():
            file.seek(max(0, transcript.stat().st_size - MAX_TRANSCRIPT_BYTES))
        content = b"".join(
            islice(iter(lambda: file.read(_CHUNK), b""), MAX_TRANSCRIPT_BYTES // _CHUNK)
        )
    messages: list[object] = []
    # One document may be spread over many lines.
    is_one = re.match(rb"(?:\xef\xbb\xbf)?\s*(?:\[|\{\s*\n)", content)
    for line in [content] if is_one else io.BytesIO(content):
        with suppress(InputError):
            row = decoded(line) if line.strip() else None
            if isinstance(row, dict) and not row.get("isMeta"):
                row = row.get("messages") or [row.get("message", row)]
            if isinstance(row, list):
                messages += [each for each in row if isinstance(each, dict) and "role" in each]
    return messages


def texts_in(calls: Iterable[Call], root: str) -> Iterator[tuple[str, str]]:
    """Paths and their texts, oldest first."""
    for call in calls:
        call = call._replace(folder=call.folder or root)
        if call.failed or call.result is None:
            continue
        if (text := written_text(call)) is not None:
            paths = named_paths(call)
        else:
            paths, text = _read_by(call), _without_numbers(call.result)
            if _CUT.search(call.result[:200] + call.result[-400:]):
                continue
        if len(paths) == 1 and text and MASK not in text:
            with suppress(ValueError):  # No user has such a name.
                if path := as_path(os.path.join(call.folder, os.path.expanduser(paths[0]))):
                    yield path, text


def _read_by(call: Call) -> list[str]:
    if (command := command_of(call)) is not None:
        with suppress(ValueError):
            words = shlex.split(command) if len(command) < MAX_PATH_LENGTH else []
            if len(words) == 2 and words[0] == "cat" and not re.search(r"[*?$|<>;&]", command):
                return words[1:]
        return []
    is_whole = call.arguments.keys() <= {"path", "file_path", "filename", "file"}
    if is_whole and re.search(r"(?i)read|view", call.tool):
        return [value for value in call.arguments.values() if isinstance(value, str)]
    return []


def _without_numbers(result: str) -> str:
    lines = _NUMBERED.findall(result)
    is_numbered = result.lstrip().startswith("1") and result.startswith(" ")
    is_numbered |= result.startswith("1→") or len(lines) == len(result.splitlines()) > 1
    if lines and is_numbered and [int(n) for n, _ in lines] == list(range(1, len(lines) + 1)):
        result = "\n".join(text for _, text in lines)
    # Tools trim the last line break, and nearly every text file has one.
    return result if result.endswith("\n") or not result else result + "\n"
