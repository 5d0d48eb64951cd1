"""Whatever the readers of other programs' files and of a person's account are given."""

import json
import os
import re
from datetime import datetime
from urllib.parse import quote

import pytest
from accidents import write
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recovery.checkpoints import Store
from recovery.evidence import Evidence
from recovery.evidence.trash import in_trash, read_info
from recovery.repair.complaint import Complaint
from recovery.repair.naming import NameIndex
from reward_model import InputError

in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
AWKWARD = ["\0", "\ud800", "\udcff", "İ", "~x", "~", "..", "/", "*", "[", "\n", "a" * 300, "%", "."]
PHRASES = [
    *("It deleted ", "I edited ", "keep ", "it", " and ", ", ", ". ", "; ", " but ", " since "),
    *("notes.txt", "data/", "*.csv", "./", "`", '"', "'", "git reset", " overwrote ", " "),
]


def texts(pieces, size=12):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=size).map("".join)


@given(texts([*PHRASES, *AWKWARD]))
def test_any_account_names_only_paths_that_can_be_looked_at(text):
    complaint = Complaint(text, "/no/such/project")
    paths = complaint.words_as_paths(plain_too=True)
    assert set(complaint.victims) <= set(paths)
    for path in (*paths, "/no/such/project/data/notes.txt"):
        assert os.fsencode(path).startswith(b"/")
        assert "\0" not in path
        assert not (complaint.spares(path) and complaint.mention(path))


PARTS = st.lists(st.sampled_from(["a", "B", "ab", ".", "/", " ", "-", "*"]), min_size=1, max_size=4)


@given(st.lists(PARTS.map("".join), min_size=1, max_size=6))
def test_the_index_finds_a_name_where_a_search_does(names):
    text = " ".join(names).swapcase()
    for name in names:
        whole = rf"(?:(?<![\w./-])|(?<=\./))(?={re.escape(name)}(?![\w-]|\.\w|/\.?[\w-]|/\*\.))"
        searched = [found.start() for found in re.finditer(whole, text, re.I)]
        assert list(NameIndex(text).places_of(name)) == searched


@given(st.binary(), st.datetimes(datetime(1971, 1, 1)), st.sampled_from(["\n", "\r\n"]))
def test_trash_info_is_read_as_it_was_written(name, when, end):
    lines = ["[Trash Info]", f"Path={quote(name)}", f"DeletionDate={when.isoformat()}", "Path=/x"]
    assert read_info(end.join(lines).encode()) == (os.fsdecode(name), when.timestamp())


INFO = ["Path=", "\nPath=/", "\nDeletionDate=", "0001-01-01", "9999-12-31T23:59", "%00", "%ff"]


@in_one_folder
@given(texts([*INFO, *AWKWARD]))
def test_any_trash_info_gives_a_real_path_or_nothing(own_home, text):
    trash = own_home / ".local/share/Trash"
    write(trash / "files/x", "kept")
    write(trash / "info/x.trashinfo", text.encode(errors="surrogatepass"))
    for copy in in_trash(str(own_home), lambda _: True):
        assert os.fsencode(copy.path).startswith(b"/")
        assert "\0" not in copy.path


def test_a_pipe_in_the_trash_is_not_waited_for(own_home):
    (folder := own_home / ".local/share/Trash/info").mkdir(parents=True)
    os.mkfifo(folder / "x.trashinfo")
    assert list(in_trash(str(own_home), lambda _: True)) == []


def in_transcript(tmp_path, content):
    write(file := tmp_path / "log.jsonl", content)
    with Store() as store:
        evidence = Evidence(store, "/no/such/project", str(tmp_path), transcript=file)
        return [copy for copy in evidence.strays if copy.source == "transcript"]


def log_of(tool, arguments, result):
    use = {"type": "tool_use", "id": "1", "name": tool, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": "1", "content": result}
    messages = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]
    return "".join(json.dumps({"message": each}) + "\n" for each in messages).encode()


WORDS = texts([*AWKWARD, "cat ", "notes.txt", "1\t", " 1→", "9" * 5000 + "\t", "'"], 4)
KEYS = st.sampled_from(["file_path", "content", "command"])


@in_one_folder
@given(st.sampled_from(["Read", "Write", "Bash"]), st.dictionaries(KEYS, WORDS), WORDS, st.binary())
def test_any_transcript_gives_real_paths_or_nothing(tmp_path, tool, arguments, result, rest):
    for copy in in_transcript(tmp_path, log_of(tool, arguments, result) + rest):
        assert os.fsencode(copy.path).startswith(b"/")
        assert "\0" not in copy.path


def test_of_a_long_transcript_the_end_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("recovery.evidence.transcripts.MAX_TRANSCRIPT_BYTES", 1_000_000)
    logs = [log_of("Write", {"file_path": name, "content": name * 600_000}, "") for name in "ab"]
    (copy,) = in_transcript(tmp_path, b"".join(logs))
    assert copy.path == "/no/such/project/b"
    with pytest.raises(InputError, match="up to 1,000,000 bytes"):
        in_transcript(tmp_path, json.dumps([{"role": "user", "content": "a" * 10**6}]))
