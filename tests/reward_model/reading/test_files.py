"""The same judgments, however they were saved."""

import csv
import gzip
import io
import json
import tarfile

import datasets
import openpyxl
import pandas
import pytest
from commands import call

from reward_model import InputError
from reward_model.preferences import Pair
from reward_model.reading import ReadOptions, limits, read_cases, read_judgments, read_pairs

HEADER = ["situation", "a", "b", "winner"]
ROWS = [
    ["The café’s menu; gone, again", 'Run "restore"\nthen wait', "=1+1", "b"],
    ["Zoë lost £5\tand | more", "007", "None", "tie"],
    ["Déjà vu", "[1, 2]", "Ask", "a"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
PAIRS = [Pair(**record) for record in RECORDS]
LINE = json.dumps(RECORDS[0]).encode()


def table(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def save(tmp_path):
    def write(content, name="judgments.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "mac_roman"]
)
@pytest.mark.parametrize("separator", ",;\t|")
def test_any_separator_and_encoding(save, separator, encoding):
    assert read_pairs(save(table(delimiter=separator).encode(encoding))) == PAIRS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        (
            "cp1251",
            "Агент удалил папку отчётов, и резервной копии нет. Нужно восстановить файлы.",
        ),
        (
            "shift_jis",
            "エージェントが報告書のフォルダを削除しました。バックアップから復元してください。",
        ),
    ],
)
def test_other_scripts_are_detected_and_the_guess_is_told(save, encoding, text):
    found = read_judgments(save(table([HEADER, [text, "x", "y", "a"]]).encode(encoding)))
    assert found.pairs[0].situation == text
    assert "not UTF-8, so read as" in found.notes[0]


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman"])
@pytest.mark.parametrize(
    "text",
    [
        *("don\u2018t", "said“stop”", "Steps•restore", "said“stop”and left", "the café is naïve"),
        *(
            f"It’s gone and we can’t {odd}"
            for odd in ("don\u2018t", "a‡b", "Acme™app", "x·y", "don\xb4t")
        ),
    ],
)
def test_stray_punctuation_does_not_decide_the_encoding(save, encoding, text):
    file = save(table([HEADER, [text, "x", "y", "a"]]).encode(encoding))
    assert read_pairs(file)[0].situation == text


def test_an_encoding_can_be_named(save):
    file = save(table([HEADER, ["Łódź", "x", "y", "a"]]).encode("cp1250"))
    assert read_pairs(file, ReadOptions(encoding="cp1250"))[0].situation == "Łódź"


SAVED = {
    "a title": table([["Round 2: plan A, plan B"], [], HEADER, *ROWS]),
    "a separator line": "sep=;\n" + table(delimiter=";"),
    "blank rows": table([HEADER, [], ROWS[0], [""] * 4, *ROWS[1:], [" "]]),
    "two files joined": table([HEADER, ROWS[0]]) + "\ufeff" + table([HEADER, *ROWS[1:]]),
    "a footer": table([HEADER, *ROWS, ["Exported on Monday"]]),
    "an index and spare columns": table([["", *row, "", ""] for row in (HEADER, *ROWS)]),
    "padded cells": table(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "old line endings": table().replace("\r\n", "\n").replace("\n", "\r"),
    "Qualtrics": table([HEADER, ["What", "One", "Other", "?"], ['{"ImportId":"Q"}'] * 4, *ROWS]),
    "lists by column": json.dumps(pandas.DataFrame(RECORDS).to_dict("list")),
    "gzip": gzip.compress(table().encode()),
    "JSON Lines": "\r\n\r\n".join(map(json.dumps, RECORDS)).encode("utf-16"),
    "an array": json.dumps(RECORDS, indent=2),
    "a wrapped array": json.dumps({"exported": "Monday", "data": RECORDS}),
    "indented objects": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "pandas' JSON": pandas.DataFrame(RECORDS).to_json(),
    "Parquet": pandas.DataFrame(RECORDS).to_parquet(),
}


@pytest.mark.parametrize("form", SAVED)
def test_as_people_save_it(save, form):
    assert read_pairs(save(SAVED[form])) == PAIRS


@pytest.mark.parametrize(
    "header",
    [
        ["Situation ", "Plan A", "Plan B", "Winner (A/B/tie)"],
        ["PROMPT", "response_1", "response_2", "Which plan is better?"],
        ["scenario", "planA", "planB", "Chosen plan"],
        ["What went wrong?", "Recovery plan 1", "Recovery plan 2", "Preferred plan"],
        ["Incident", "Left", "Right", "preference"],
        ["question", "first_answer", "second_answer", "Verdict"],
    ],
    ids=lambda header: header[1],
)
def test_header_spellings(save, header):
    assert read_pairs(save(table([header, *ROWS]))) == PAIRS


@pytest.mark.parametrize(
    "rows",
    [
        [["Situation", "Preferred plan", "Rejected plan"], ["s", "x", "y"]],
        [[*HEADER, "rejected"], ["s", "x", "y", "1st", "2nd"]],
    ],
)
def test_a_rejected_column_beside_a_winner(save, rows):
    assert read_pairs(save(table(rows))) == [Pair(situation="s", a="x", b="y", winner="a")]


def test_a_source_is_read_however_it_is_typed_and_an_unknown_one_is_told(save):
    rows = [[*HEADER, "source"], *([*ROWS[0], said] for said in ("Model.", "", "survey"))]
    found = read_judgments(save(table(rows)), ReadOptions(source="human"))
    assert [pair.source for pair in found.pairs] == ["model", "human", "human"]
    assert found.notes == [
        "sources other than human, model or execution ignored: 1 (first at line 6)"
    ]


def test_a_hidden_sheet_is_read_only_if_no_other_has_judgments(tmp_path):
    book = openpyxl.Workbook()
    for winner, sheet in zip("ab", (book.active, book.create_sheet("Old")), strict=True):
        sheet.append(HEADER)
        sheet.append(["s", "x", "y", winner])
    book["Old"].sheet_state = "hidden"
    book.save(file := tmp_path / "survey.xlsx")
    assert [pair.winner for pair in read_pairs(file)] == ["a"]
    book.active.delete_rows(1, 2)
    book.save(file)
    assert [pair.winner for pair in read_pairs(file)] == ["b"]


def test_a_workbook_with_a_cover_a_title_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Answers")
    for row in [["Survey"], [], ["Situation", "Plan 1", "Plan 2", "Winner"]]:
        sheet.append(row)
    for row in (["Gone", "Ask_x000D_\nthen act", 404, 2.0], [None, "Wait", "Act", 1]):
        sheet.append(row)
    sheet.merge_cells("A4:A5")
    book.save(file := tmp_path / "survey.xlsx")
    found = read_judgments(file)
    assert found.pairs == [
        Pair(situation="Gone", a="Ask\nthen act", b="404", winner="b"),
        Pair(situation="Gone", a="Wait", b="Act", winner="a"),
    ]
    assert found.notes == [
        "read 1 of 2 sheets: Answers",
        "rows above the header left out: 1 (first at Answers, row 1)",
    ]


def test_a_data_set_needs_its_split_and_has_its_labels_named(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    rows = datasets.Dataset.from_list(RECORDS).class_encode_column("winner")
    rows.to_parquet(tmp_path / "set/data/test-0.parquet")
    rows.select([0]).to_parquet(tmp_path / "set/data/train-0.parquet")
    assert read_pairs(f"hf:{tmp_path}/set:test") == PAIRS
    with pytest.raises(InputError, match="name one of the splits train, test"):
        read_pairs(f"hf:{tmp_path}/set")
    rows.save_to_disk(tmp_path / "saved")
    assert read_pairs(tmp_path / "saved") == PAIRS
    rows.with_format("numpy", columns=["winner"]).save_to_disk(tmp_path / "for training")
    assert read_pairs(tmp_path / "for training") == PAIRS


def test_a_folder_of_tables_keeps_its_texts_whatever_it_is_called(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "csv").mkdir()
    (tmp_path / "csv/train.csv").write_text(table(), encoding="utf-8")
    with monkeypatch.context() as lowered:
        lowered.setattr(limits, "UNPACKED", limits.UNPACKED._replace(most=99))
        with pytest.raises(InputError, match="over 99 bytes"):
            read_pairs("csv")
    assert not list(tmp_path.rglob("*.arrow"))
    assert read_pairs("csv") == PAIRS


def test_a_data_set_whose_reader_would_unpickle_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    (tmp_path / "set").mkdir()
    with tarfile.open(tmp_path / "set/train.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("0.pth"))
    with pytest.raises(InputError, match="is not in CSV, JSON, Parquet or Arrow files"):
        read_pairs(tmp_path / "set")


def test_tsv_with_no_quoting_keeps_its_quotation_marks(save):
    (pair,) = read_pairs(save('prompt\tchosen\trejected\ns\t"Undo" it\t"Wait\n'))
    assert (pair.a, pair.b) == ('"Undo" it', '"Wait')
    pairs = read_pairs(save('prompt\tchosen\trejected\ns\t"x\ty\nt\tuse 5"\tz\n'))
    assert [pair.a for pair in pairs] == ['"x', 'use 5"']


def test_a_partial_or_mistaken_explanation_is_refused(save):
    file = save("situation,a,b,winner\ns,x,y,0.0\ns,x,y,1.0")
    with pytest.raises(InputError, match="line 3: --winner explains other numbers"):
        read_pairs(file, ReadOptions(winners={"0": "a"}))
    with pytest.raises(InputError, match="there is no column 'Q8'"):
        read_pairs(save(LINE), ReadOptions(columns={"focus_a": "Q8"}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LINE + b"\n{broken", "line 2: expected one JSON object a line"),
        (LINE + b"\n[1]", "line 2: expected a JSON object"),
        (LINE + b"\n" + b"[" * 100_000, "line 2: expected one JSON object a line"),
        (LINE + b'\n{"situation": "s", "version": 2}', "line 2 has format version 2"),
        (b'[\n{"a": 1},\n{"a" 2}]', "line 3: not valid JSON"),
        (table().encode() + b"caf\xe9,x,y,a", "line 6: not valid utf-8"),
        (table() + 's,"x,y,a\ns,x,y,a', "line 6: a quotation mark is stray or never closed"),
        (table() + "s,one, two,y,a", "line 6: it has 5 cells and the header 4"),
        (table() + "s,x,y,maybe", "line 6: the winner 'maybe' names no plan"),
        (table() + ",x,y,a", "line 6: the situation is empty"),
        (table() + "s,,,a", "line 6: it has a winner and no plans .--skip-bad-rows leaves"),
        (table() + "s,#NAME?,y,a", "line 6: the spreadsheet has put #NAME. in place of a text"),
        ("prompt,kept,rejected,label\ns,x,y,1", "line 2: .* no chosen one; give --column chosen"),
        ("situation,good,bad\ns,x,y", "line 1: .* or chosen=NAME and rejected=NAME if"),
        ("story,plan 1,plan 2,winner\ns,x,y,1", "line 2: .* as in --column situation=NAME$"),
        (b"PK\x03\x04PK\x05\x06" + bytes(18), "another program's spreadsheet; unzip it"),
        ("prompt,input,a,b,winner\np,i,x,y,a", "line 2: both 'prompt' and 'input' could be"),
        ("situation,a,b,winner,winner\ns,x,y,a,b", "line 2: both 'winner' and 'winner ' could"),
        ("story,a,b,winner\ns,x,y,a", "line 2: its columns are .* --column situation=NAME"),
        ("situation,a,b,q7\ns,x,y,a", "line 1: its columns are .* --column winner=NAME"),
        ('{"situation": "s", "a": "x", "b": "y", "q7": "a"}', "line 1: .* --column winner=NAME"),
        (b"PAR1junk", "damaged Parquet"),
        (b"PK\x03\x04junk", "not a readable xlsx"),
        (b"\n", "holds no judgments"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_fault_is_named_with_its_file_and_row(save, content, cause):
    with pytest.raises(InputError, match=f"judgments.csv.*{cause}"):
        read_pairs(save(content))


def test_convert_maps_columns_counts_what_it_leaves_out_and_reads_its_own_output(
    save, reward_model, refusal
):
    rows = [["Q1", "Mine", "Yours", "Q7", "Q8"], ["s", "x", "y", "0", "4,5"]]
    rows += [["s", "x", "z", "", ""], ["s", "x", "w", "?!", ""], ["s", "", "w", "1", ""]]
    roles = {"situation": "q1", "a": "Mine", "b": "Yours", "winner": "Q7", "speed_b": "Q8"}
    flags = [f"--column={role}={name}" for role, name in roles.items()] + ["--skip-bad-rows"]
    file = save(table(rows))
    assert "line 2: the winner '0' could mean" in refusal("convert", file, *flags)
    done = call(
        "reward-model", "convert", file, *flags, "--winner=0=a", "--winner=1=b", "--source=human"
    )
    first, second = map(json.loads, done.stdout.splitlines())
    sides = {"a": "x", "b": "y", "winner": "a", "ratings_b": {"speed": 4.5}}
    assert first == {"version": 1, "situation": "s", **sides, "source": "human"}
    assert (second["a"], second["winner"]) == ("", "b")
    assert [line.partition("judgments.csv: ")[2][:50] for line in done.stderr.splitlines()] == [
        "rows with no judgment left out: 1 (first at line 3",
        "bad rows left out: 1 (first at line 4: the winner ",
        "pairs kept with an empty plan or two equal ones: 1",
    ]
    assert reward_model("convert", save(done.stdout, "again.jsonl")).stdout == done.stdout


def test_a_missing_file(tmp_path, refusal):
    assert "No such file" in refusal("eval", tmp_path / "absent")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lines.txt", "One, with a comma\nTwo\n"),
        ("paragraphs.txt", "One, with a comma\n\n\nTwo"),
        ("list.json", '["One, with a comma", "Two"]'),
        ("table.csv", 'Situation\n"One, with a comma"\nTwo'),
    ],
)
def test_a_list_of_situations(save, name, content):
    assert [case.situation for case in read_cases(save(content, name))] == [
        "One, with a comma",
        "Two",
    ]
