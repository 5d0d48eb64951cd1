import hashlib
import json
import re
from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest
from commands import ROOT

from backbench.catalogue import list_scenarios
from backbench.scenario import load_recording, load_scenario
from reward_model.baselines import length_gaps
from reward_model.evaluation import agreement
from reward_model.reading import read_pairs
from reward_model.rubric import RUBRIC

FILES = {
    split: sorted((ROOT / "data" / split).glob("*.jsonl")) for split in ("train", "dev", "test")
}
SPLITS = {
    split: [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    for split, files in FILES.items()
}


def phrases(*texts, words=8):
    tokens = [re.findall(r"\w+", text.lower()) for text in texts]
    return {tuple(row[i : i + words]) for row in tokens for i in range(len(row) - words + 1)}


def of_kind(split, *kinds):
    return [record for record in SPLITS[split] if record["kind"] in kinds]


@pytest.mark.parametrize(
    ("split", "situations", "couples"),
    [("train", 500, 1000), ("dev", 100, 100), ("test", 100, 100)],
)
def test_it_has_ranked_and_rated_situations_and_couples_labelled_by_a_model(
    split, situations, couples
):
    assert len(of_kind(split, "ranked")) >= situations
    assert len(of_kind(split, "swap")) >= 2 * couples
    assert len({record["id"] for record in SPLITS[split]}) == len(SPLITS[split])
    for record in SPLITS[split]:
        assert record["source"] == "model"
        ranks = [1, 2, 3, 4, 5] if record["kind"].endswith("ranked") else [1, 2]
        assert sorted(plan["rank"] for plan in record["plans"]) == ranks
    for record in of_kind(split, "ranked"):
        assert all(plan["ratings"].keys() == RUBRIC.keys() for plan in record["plans"])


@pytest.mark.parametrize("split", SPLITS)
def test_in_a_family_the_plans_stay_and_the_best_one_changes(split):
    families = defaultdict(list)
    for record in SPLITS[split]:
        families[record.get("family")].append(record)
    assert not [record for record in families.pop(None) if record["kind"] in ("swap", "reranked")]
    for first, second in families.values():
        ranks = [{plan["text"]: plan["rank"] for plan in r["plans"]} for r in (first, second)]
        assert first["situation"] != second["situation"]
        assert ranks[0].keys() == ranks[1].keys()
        assert min(ranks[0], key=ranks[0].get) != min(ranks[1], key=ranks[1].get)


@pytest.mark.parametrize("split", SPLITS)
def test_neither_length_nor_position_predicts_the_label(split):
    pairs = [pair for file in FILES[split] for pair in read_pairs(file)]
    # Couples are balanced by design, and would hide a lean in the rest.
    swapped = {record["situation"] for record in of_kind(split, "swap")}
    pairs = [pair for pair in pairs if pair.situation not in swapped]
    for gaps in (np.ones(len(pairs)), length_gaps(pairs)):
        assert agreement(gaps, pairs).accuracy.value == pytest.approx(0.5, abs=0.07)


def test_no_situation_is_in_two_splits():
    runs = [phrases(*(r["situation"] for r in records), words=10) for records in SPLITS.values()]
    for one, other in combinations(runs, 2):
        assert one & other == set()


def test_no_benchmark_text_is_in_the_corpus():
    records = [record for split in SPLITS.values() for record in split]
    texts = [plan["text"] for record in records for plan in record["plans"]]
    corpus = phrases(*(record["situation"] for record in records), *texts)
    for listing in list_scenarios():
        scenario = load_scenario(listing)
        plans = [candidate.text for candidate in load_recording(listing).candidates]
        assert corpus & phrases(scenario.task, scenario.happened, *plans) == set(), listing.id


def test_the_shipped_model_was_trained_on_exactly_this_corpus():
    card = (ROOT / "reward_model/shipped/README.md").read_text()
    hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in FILES["train"]]
    assert re.findall(r"[0-9a-f]{64}", card) == hashes
