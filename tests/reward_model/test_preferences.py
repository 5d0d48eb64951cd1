import json

import pytest
from commands import call, refusal

from reward_model import InputError
from reward_model.groups import group_by_situation
from reward_model.preferences import Pair, read_pairs

PAIR = {"situation": "Café\u2028closed", "a": "one", "b": "two", "winner": "b"}
LINE = json.dumps(PAIR, ensure_ascii=False)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "judgments.jsonl"


def test_convert_expands_a_ranking_into_pairs(file):
    plans = [{"text": "p", "rank": 2}, {"text": "q", "rank": 1}, {"text": "r", "rank": 2}]
    ranking = json.dumps({"situation": "s", "plans": plans, "source": "human"})
    file.write_text(f"{ranking}\n{LINE}\n", "utf-8")
    rows = map(json.loads, call("reward-model", "convert", file).stdout.splitlines())
    assert [(row["a"], row["b"], row["winner"], row["source"]) for row in rows] == [
        ("p", "q", "b", "human"),
        ("p", "r", "tie", "human"),
        ("q", "r", "a", "human"),
        ("one", "two", "b", "unknown"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(file, encoding, ending):
    file.write_bytes(ending.join(["", LINE, " ", LINE]).encode(encoding))
    assert read_pairs(file) == [Pair(**PAIR)] * 2


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        (b"{broken", "expected one JSON object a line"),
        (b"[1]", "expected one JSON object a line"),
        (b"[" * 100_000, "expected one JSON object a line"),
        (b'{"situation": "caf\xe9"}', "not UTF-8"),
        (json.dumps(PAIR | {"winner": "c"}).encode(), "winner: Input should be 'a', 'b' or 'tie'"),
        (json.dumps(PAIR | {"version": 2}).encode(), "format version 2"),
        (b'{"situation": "s", "plans": []}', "plans: List should have at least 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_row_is_named_with_its_cause(file, second_line, cause):
    file.write_bytes(LINE.encode() + b"\n" + second_line)
    with pytest.raises(InputError, match=f"judgments.jsonl, line 2.*{cause}"):
        read_pairs(file)


def test_a_missing_or_empty_file(file):
    assert "No such file" in refusal("reward-model", "eval", file)
    file.write_text("\n")
    assert "holds no judgments" in refusal("reward-model", "convert", file)


def test_a_crowded_situation_is_split_and_no_pair_is_lost():
    pairs = [Pair(situation="s", a=str(n), b=str(n + 1), winner="a") for n in range(20)]
    groups = group_by_situation(pairs, max_plans=8)
    assert [len(group.plans) for group in groups] == [8, 8, 7]
    rebuilt = [(g.plans[a], g.plans[b]) for g in groups for a, b, _ in g.pairs]
    assert rebuilt == [(pair.a, pair.b) for pair in pairs]
