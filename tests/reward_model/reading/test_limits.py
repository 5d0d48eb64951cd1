"""Small files that stand for vast ones. Most limits are lowered, to keep the tests quick."""

import gzip
import io
import json
import tracemalloc
import zipfile

import openpyxl
import pandas
import pytest
from openpyxl.styles import Font

from reward_model import InputError
from reward_model.reading import ReadOptions, limits, read_cases, read_pairs
from reward_model.support import files

ROW = {"situation": "s", "a": "x", "b": "y", "winner": "a"}


def as_workbook(rows):
    pandas.DataFrame(rows).to_excel(saved := io.BytesIO(), index=False)
    return saved.getvalue()


WRITERS = {
    "JSON Lines": lambda rows: "\n".join(map(json.dumps, rows)).encode(),
    "JSON": lambda rows: json.dumps(rows).encode(),
    "CSV": lambda rows: pandas.DataFrame(rows).to_csv(index=False).encode(),
    "xlsx": as_workbook,
    "Parquet": lambda rows: pandas.DataFrame(rows).to_parquet(),
}


@pytest.fixture
def lower(monkeypatch):
    return lambda name, most: monkeypatch.setattr(
        limits, name, getattr(limits, name)._replace(most=most)
    )


@pytest.fixture
def save(tmp_path):
    def write(content, kind="JSON Lines"):
        (tmp_path / "file").write_bytes(
            content if isinstance(content, bytes) else WRITERS[kind](content)
        )
        return tmp_path / "file"

    return write


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize(
    ("name", "enough", "too_few"),
    [("ROWS", 10, 9), ("CELLS", 51, 39), ("PAIRS", 10, 9), ("PAIR_TEXT", 30, 29)],
)
def test_a_limit_holds_for_every_kind_of_file(save, lower, kind, name, enough, too_few):
    file = save([ROW] * 10, kind)
    lower(name, enough)
    assert len(read_pairs(file)) == 10
    lower(name, too_few)
    with pytest.raises(InputError, match=f"file has over {too_few} {getattr(limits, name).unit}"):
        read_pairs(file, ReadOptions(skip_bad_rows=True))


@pytest.mark.parametrize("kind", WRITERS)
def test_too_many_columns(save, lower, kind):
    lower("COLUMNS", 4)
    assert len(read_pairs(save([ROW], kind))) == 1
    with pytest.raises(InputError, match="over 4 columns"):
        read_pairs(save([ROW | {"note": "n"}], kind))


@pytest.mark.parametrize("read", [read_pairs, read_cases])
@pytest.mark.parametrize(
    "rows",
    [
        [{"situation": "s", "plans": ["x", "yy", "zzz"], "ranks": [1, 2, 3]}],
        [{"situation": "s", "plan": text, "rank": len(text)} for text in ("x", "yy", "zzz")],
    ],
    ids=["a list", "a plan a row"],
)
def test_a_ranking_counts_as_its_pairs(save, lower, read, rows):
    for name, exactly in (("PAIRS", 3), ("PAIR_TEXT", 3 + 2 * 6)):
        lower(name, exactly - 1)
        with pytest.raises(InputError, match=getattr(limits, name).unit):
            read(save(rows))
        lower(name, exactly)
        assert read(save(rows))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([ROW | {"a": "x" * 1_000_001}], "its plan has over 1,000,000 characters"),
        ([ROW | {"situation": [{"role": "user", "content": "s" * 600_000}] * 2}], "its situation"),
        ([ROW | {"speed_a": 1e308}], "is beyond"),
        ([{"situation": "s", "plans": ["x"] * 65}], "more than 64 plans"),
        ([{"situation": "s", "plan": str(n), "rank": n} for n in range(65)], "more than 64 plans"),
    ],
    ids=["plan", "conversation", "number", "list", "rows"],
)
def test_a_row_past_a_limit_is_a_bad_row(save, rows, cause):
    with pytest.raises(InputError, match=f"line {len(rows)}: .*{cause}"):
        read_pairs(save(rows))
    assert read_pairs(save([ROW, *rows]), ReadOptions(skip_bad_rows=True))[0].a == "x"


def test_commas_in_a_text_are_not_values(save, lower):
    lower("CELLS", 20)
    assert len(read_pairs(save([ROW | {"a": 'say \\"' + ",[{" * 99}]))) == 1
    with pytest.raises(InputError, match="over 20 cells or values"):
        read_pairs(save([ROW | {"extra": [[]] * 20}]))


def test_a_line_of_a_table(save, lower):
    lower("LINE", 99)
    with pytest.raises(InputError, match="over 99 characters in one line"):
        read_pairs(save(b"," * 100))
    with pytest.raises(InputError, match="line 2: a quotation mark is not closed within 99"):
        read_pairs(save([ROW | {"a": "x\n" * 50}], "CSV"))
    unquoted = b'situation\ta\tb\twinner\ns\t"x\ty\ta\n' + b"s\tx\ty\ta\n" * 20
    assert len(read_pairs(save(unquoted))) == 21


def test_a_file_is_refused_by_its_size_without_being_held(save, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 16 << 20)
    for content in (b" " * (17 << 20), gzip.compress(b" " * (1 << 20)) * 17):
        file = save(content)
        tracemalloc.start()
        try:
            with pytest.raises(InputError, match="holds over 16 MiB"):
                read_pairs(file)
            assert tracemalloc.get_traced_memory()[1] < 8 << 20
        finally:
            tracemalloc.stop()
    with pytest.raises(InputError, match="holds over 16 MiB"):
        read_pairs("/dev/zero")


@pytest.mark.parametrize("kind", ["xlsx", "Parquet"])
def test_a_text_that_is_stored_once_counts_in_each_row(save, lower, kind):
    file = save([ROW | {"situation": "s" * 10_000}] * 20, kind)
    lower("UNPACKED", 100_000)
    with pytest.raises(InputError, match="over 100,000 bytes once unpacked"):
        read_pairs(file)


def test_a_workbook_that_unzips_to_too_much(save, lower):
    lower("WORKBOOK", 100_000)
    with zipfile.ZipFile(file := save([ROW], "xlsx"), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", " " * 100_000)
    with pytest.raises(InputError, match="bytes once unzipped"):
        read_pairs(file)


def test_a_far_cell_or_a_vast_merge_costs_nothing(tmp_path):
    book = openpyxl.Workbook()
    for row in (ROW, ROW.values(), [None, "v", "w", "b"]):
        book.active.append(list(row))
    book.active["XFD1048576"].font = Font(bold=True)
    for area in ("A2:A1048576", "F9:XFC1048576"):
        book.active.merged_cells.add(area)
    book.save(tmp_path / "far.xlsx")
    pairs = read_pairs(tmp_path / "far.xlsx")
    assert [(pair.situation, pair.a) for pair in pairs] == [("s", "x"), ("s", "v")]
