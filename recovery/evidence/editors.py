"""The local history that VS Code and the editors built on it keep of saved files."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from recovery.detection.effects import on_disk
from recovery.evidence.copies import NO_MODE, Copy, as_path, copies_at

_NEWEST = 10
_DAMAGED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def in_editor_history(is_relevant: Callable[[str], bool]) -> Iterator[Copy]:
    home = Path(os.path.expanduser("~"))
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    for index in (
        *settings.glob("*/User/History/*/entries.json"),
        *home.glob("Library/Application Support/*/User/History/*/entries.json"),
        *home.glob(".*-server/data/User/History/*/entries.json"),
    ):
        with suppress(*_DAMAGED):
            history = json.loads(on_disk(str(index)) or b"")
            address = urlsplit(history["resource"]).path
            path = as_path(unquote(address, errors="surrogateescape"))
            if path and is_relevant(path):
                for saved in history["entries"][-_NEWEST:]:
                    file = str(index.with_name(saved["id"]))
                    when = saved["timestamp"] / 1000
                    for copy in copies_at(file, path, "editor history", "editor history", when):
                        yield copy._replace(entry=copy.entry._replace(mode=NO_MODE))
