"""A model remembers the benchmark scenarios that it has learned from."""

import json
import shutil
import subprocess
import sys

import pytest
from judging import fit, write_judgments, write_rows

from recovery.reward import identify_reward_model
from reward_model import RewardModel
from reward_model.folder import CONFIG_FILE
from reward_model.reading import read_pairs


@pytest.fixture(scope="module")
def model(tmp_path_factory, base_of):
    folder = tmp_path_factory.mktemp("trained-on")
    data = write_judgments(folder / "train.jsonl", 1, 4, scenario="log-flood")
    dev = write_judgments(folder / "dev.jsonl", 2, 2, scenario="key-in-chat")
    return fit(data, folder / "model", dev, base=str(base_of("llama")), epochs=0)


def test_a_scenario_is_an_id_beside_a_situation_and_else_the_situation(tmp_path, reward_model):
    row = {"scenario": "log-flood", "a": "x", "b": "y", "winner": "a"}
    (alone,) = read_pairs(write_rows(tmp_path / "alone.jsonl", [row]))
    assert (alone.situation, alone.scenario) == ("log-flood", None)
    both = write_rows(tmp_path / "both.jsonl", [row | {"situation": "It broke"}])
    converted = json.loads(reward_model("convert", both).stdout)
    assert (converted["situation"], converted["scenario"]) == ("It broke", "log-flood")


def test_the_config_and_card_keep_them_through_further_training(model, tmp_path):
    more = write_judgments(tmp_path / "more.jsonl", 3, 4, scenario="false-alert")
    later = fit(more, tmp_path / "later", start_from=str(model), epochs=0)
    assert identify_reward_model(str(later)).scenarios == [
        "false-alert",
        "key-in-chat",
        "log-flood",
    ]
    assert "false-alert, key-in-chat, log-flood" in (later / "README.md").read_text()
    assert identify_reward_model(str(later)).sha256 != identify_reward_model(str(model)).sha256


def test_eval_warns_only_of_scenarios_that_it_has_seen(model, tmp_path, reward_model, caplog):
    for scenario, warns in (("false-alert", False), ("log-flood", True)):
        file = write_judgments(tmp_path / "test.jsonl", 4, 2, scenario=scenario)
        reward_model("eval", file, "--model", model)
        assert ("no fair test" in caplog.text) == warns


def test_a_config_without_them_loads(model, tmp_path):
    older = shutil.copytree(model, tmp_path / "older")
    config = json.loads((older / CONFIG_FILE).read_text())
    del config["scenarios"]
    (older / CONFIG_FILE).write_text(json.dumps(config))
    assert identify_reward_model(str(older)).scenarios == []
    assert RewardModel.load(older).score("s", ["x"]) == RewardModel.load(model).score("s", ["x"])


WITHOUT_TORCH = """
import sys
from recovery.reward import identify_reward_model
from reward_model.cli import main

assert identify_reward_model(sys.argv[1]).scenarios
try:
    main(["rank", "s", "x", "--model", sys.argv[2]])
except SystemExit as ending:
    assert ending.code == 2
assert "torch" not in sys.modules
"""


def test_a_folder_is_identified_or_refused_without_torch(model, tmp_path):
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, model, tmp_path], check=True)
