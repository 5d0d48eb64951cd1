import hashlib
import json
import math
import subprocess
import sys

import pytest
import torch
from commands import ROOT, call
from rich.progress import Progress
from safetensors.torch import load_file

from reward_model import InputError, RewardModel
from reward_model.evaluation import evaluate
from reward_model.loss import bradley_terry
from reward_model.preferences import Pair, read_pairs
from reward_model.settings import TrainingSettings
from reward_model.training import train


def test_the_loss_against_values_worked_out_by_hand():
    # A gap of ln 3 makes the first plan win three times in four.
    scores = torch.tensor([math.log(3), 0.0])
    win, loss, tie = (bradley_terry(scores, [(0, 1, target)]).item() for target in (1, 0, 0.5))
    assert (win, loss, tie) == pytest.approx((0.287682, 1.386294, 0.836988), abs=1e-5)
    assert bradley_terry(scores, [(0, 1, 1), (1, 0, 1)]).item() == pytest.approx(1.673976, abs=1e-5)


def test_it_learns_a_preference_and_trains_the_adapter(trained, held_out):
    assert evaluate(RewardModel.load(trained).score, read_pairs(held_out)).accuracy > 0.9
    adapter = load_file(trained / "adapter.safetensors")
    assert any(weights.any() for name, weights in adapter.items() if "lora_B" in name)


def test_the_weights_are_as_readable_as_the_card(trained):
    assert len({file.stat().st_mode for file in trained.iterdir()}) == 1


def test_the_card_says_what_it_learned_from(trained, judgments):
    card = (trained / "README.md").read_text()
    assert f"| 24 | model: 24 | `{hashlib.sha256(judgments.read_bytes()).hexdigest()}` |" in card


@pytest.mark.parametrize("base", ["llama"], indirect=True)
def test_train_py_repeats_the_same_model_in_a_new_process(base, trained, judgments, tmp_path):
    arguments = [judgments, "--out", tmp_path / "new", "--base", base, "--learning-rate", "3e-3"]
    subprocess.run([sys.executable, ROOT / "train.py", *arguments], check=True)
    plans = ["xx ab", "zz ab"]
    again = RewardModel.load(tmp_path / "new").score("case", plans)
    assert again == pytest.approx(RewardModel.load(trained).score("case", plans), abs=1e-4)
    done = call("reward-model", "eval", judgments, "--model", tmp_path / "new", "--json")
    result = json.loads(done.stdout)
    assert (result["pairs"], result["accuracy"] > 0.9) == (24, True)


def test_an_existing_model_is_never_overwritten(judgments, tmp_path):
    (tmp_path / "head.safetensors").write_text("precious")
    with pytest.raises(InputError, match="not empty"):
        train([judgments], tmp_path, TrainingSettings(), Progress(disable=True))
    assert (tmp_path / "head.safetensors").read_text() == "precious"


def test_a_development_set_may_not_share_situations(judgments, tmp_path):
    with pytest.raises(InputError, match=r"24 situation.* also in the training files"):
        train([judgments], tmp_path, TrainingSettings(), Progress(disable=True), judgments)


def test_accuracy_leaves_out_ties_and_halves_equal_scores():
    pairs = [
        Pair(situation="s", a="1", b="22", winner="b"),
        Pair(situation="s", a="1", b="333", winner="a"),
        Pair(situation="s", a="22", b="333", winner="b"),
        Pair(situation="s", a="1", b="22", winner="tie"),
    ]
    result = evaluate(lambda _, plans: [{"1": 0, "22": 1, "333": 1}[p] for p in plans], pairs)
    assert dict(result) == {"pairs": 4, "ties": 1, "accuracy": 0.5, "length_accuracy": 2 / 3}
