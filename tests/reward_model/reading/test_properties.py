"""Any file is read or refused by name, and what is read converts to itself."""

import csv
import gzip
import io
import json
import zipfile

import openpyxl
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reward_model import InputError
from reward_model.reading import ReadOptions, read_cases, read_pairs

SOUND = {"situation": "Déjà vu", "a": "[1, 2]", "b": "Ask", "winner": "a"}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "any"


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(errors="replace")


def check(file, content, skip_bad_rows=False):
    file.write_bytes(content)
    refusals, pairs = [], []
    for read in (read_cases, read_pairs):
        try:
            found = read(file, ReadOptions(skip_bad_rows=skip_bad_rows))
            pairs = found if read is read_pairs else []
        except InputError as refused:
            refusals.append(str(refused))
    assert all(str(file) in refusal for refusal in refusals)
    if plain := [pair for pair in pairs if is_plain(pair)]:
        file.write_text("".join(pair.as_line() for pair in plain))
        assert read_pairs(file) == plain


def is_plain(pair):
    """A text that spells a conversation is read as one."""
    return not any(
        text.lstrip().startswith(("[", "{")) for text in (pair.situation, pair.a, pair.b)
    )


CELL = st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), min_size=1).filter(
    lambda text: text == text.strip() and not text.startswith(("[", "{"))
)


@given(st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_text_survives_a_table(file, rows, separator):
    file.write_bytes(table([["prompt", "chosen", "rejected"], *rows], delimiter=separator))
    assert [(pair.situation, pair.a, pair.b) for pair in read_pairs(file)] == rows


NAMES = "situation a b winner plans ranking ranks chosen rejected margin speed_a text rank role "
NAMES += "content annotations data result responses fields value q.responses winner_tie plan score "
NAMES += "rater order selected from_name user_id focus_a focus_b plan_c model_a tool_calls type"
KEYS = st.sampled_from(NAMES.split())
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.sampled_from(
        ["a", "", "b > a", "[1]", "1e308", "2,5", "['x', 'y']", "\ud800", "a=b", "٣"]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


SHAPES = st.sampled_from(
    [
        {},
        SOUND,
        {"situation": "s", "plans": ["x", "y"]},
        {"situation": "s", "plan": "x", "score": 1},
        {
            "chosen": [{"role": "user", "content": "x"}],
            "rejected": [{"role": "user", "content": "y"}],
        },
        {"situation": "s", "a": "x", "b": "y", "speed_a": 1, "speed_b": 2},
        {"data": SOUND, "annotations": [{"result": [{"from_name": "q", "value": {"rating": 1}}]}]},
        {"fields": SOUND, "responses": {"q": [{"user_id": "u", "value": "a"}]}},
    ]
)
RECORDS = st.lists(
    st.builds(dict.__or__, SHAPES, st.dictionaries(KEYS, VALUES, max_size=4)), max_size=3
)


@given(RECORDS, st.sampled_from(["lines", "array", "table"]), st.booleans())
def test_any_records(file, records, layout, skip_bad_rows):
    names = list({name: None for record in records for name in record})
    content = {
        "lines": "\n".join(map(json.dumps, records)).encode(),
        "array": json.dumps(records).encode(),
        "table": table([names, *([record.get(name) for name in names] for record in records)]),
    }
    check(file, content[layout], skip_bad_rows)


def workbook_parts():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (SOUND, SOUND.values(), [None, "x", 2, "b"]):
        book.active.append(list(row))
    book.active.merge_cells("A2:A3")
    book.save(saved)
    with zipfile.ZipFile(saved) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


PARTS = workbook_parts()
FILES = {
    "CSV": table([SOUND, SOUND.values(), ['say "no"\nthen', "x", "y", "tie"]]),
    "JSON Lines": f"{json.dumps(SOUND)}\n".encode() * 2,
    "UTF-16": json.dumps([SOUND]).encode("utf-16"),
    "gzip": gzip.compress(json.dumps(SOUND).encode(), mtime=0),
    "Parquet": pandas.DataFrame([SOUND]).to_parquet(),
}
# Where, how many bytes go, and what comes in their place.
EDITS = st.lists(
    st.tuples(
        st.integers(0, 9999),
        st.integers(0, 3),
        st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b",", b"[", b"9", b"-", b"\xe9"]),
    ),
    max_size=3,
)


def damaged(content, edits):
    for place, length, new in edits:
        start = place % len(content)
        content = content[:start] + new + content[start + length :]
    return content


@given(st.sampled_from(list(FILES)), EDITS)
def test_any_damage_to_a_file(file, kind, edits):
    check(file, damaged(FILES[kind], edits))


@given(st.sampled_from(["xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml"]), EDITS)
def test_any_damage_within_a_workbook(file, part, edits):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name, content in (PARTS | {part: damaged(PARTS[part], edits)}).items():
            archive.writestr(name, content)
    check(file, saved.getvalue())
