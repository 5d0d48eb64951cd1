import hashlib
import json
import math
import os
import subprocess
import sys
from itertools import combinations, count

import pytest
import torch
from commands import ROOT, call
from judging import fit, write_judgments, write_rows
from safetensors.torch import load_file

from reward_model import InputError, RewardModel, network
from reward_model.evaluation import evaluate
from reward_model.groups import Contest, folds_of, group_by_situation
from reward_model.preferences import Pair
from reward_model.reading import read_pairs
from reward_model.training import fine_tuning
from reward_model.training.loss import Contests

PLANS = ["xx ab", "zz ab", "abc"]
ONE_THREAD = {"OMP_NUM_THREADS": "1"}
one_base = pytest.mark.parametrize("base", ["llama"], indirect=True)


def scores_of(folder):
    return RewardModel.load(folder).score("case", PLANS)


def accuracy_of(folder, file):
    return evaluate(RewardModel.load(folder).score, read_pairs(file)).accuracy


def loss_of(*contests):
    # A gap of ln 3 makes the first plan win three times in four.
    return (
        Contests([Contest(*each) for each in contests]).loss(torch.tensor([math.log(3), 0])).item()
    )


def test_the_loss_against_values_worked_out_by_hand():
    win, loss, tie = (loss_of((0, 1, target)) for target in (1, 0, 0.5))
    assert (win, loss, tie) == pytest.approx((0.287682, 1.386294, 0.836988), abs=1e-5)
    assert loss_of((0, 1, 1), (1, 0, 1)) == pytest.approx(1.673976, abs=1e-5)


def test_each_margin_counts_against_its_own_winner_alone():
    # Odds of 3:1, handicapped by 3, are even. Odds of 1:3, handicapped by 2, are 1:6.
    contests = [(0, 1, 1, math.log(3)), (0, 1, 0, math.log(2)), (0, 1, 1, 0), (0, 1, 0.5, 9)]
    expected = [math.log(2), math.log(7), math.log(4 / 3), 0.836988]
    assert [loss_of(contest) for contest in contests] == pytest.approx(expected, abs=1e-5)
    assert loss_of(*contests) == pytest.approx(sum(expected), abs=1e-5)


@one_base
def test_a_files_margins_reach_the_model(base, tmp_path):
    gaps = []
    for margin in (0, 8):
        file = write_judgments(tmp_path / f"{margin}.jsonl", 1, margin=margin)
        good, bad, _ = scores_of(fit(file, tmp_path / str(margin), base=str(base), epochs=0))
        gaps.append(good - bad)
    assert gaps[1] > gaps[0] + 2


def test_it_learns_a_preference_and_trains_the_adapter(trained, held_out):
    assert accuracy_of(trained, held_out) > 0.9
    adapter = load_file(trained / "adapter.safetensors")
    assert any(weights.any() for name, weights in adapter.items() if "lora_B" in name)


@pytest.mark.parametrize("base", ["roberta", "distilbert", "opt"], indirect=True)
def test_other_architectures_learn_too(trained, held_out):
    assert accuracy_of(trained, held_out) > 0.9
    assert len(RewardModel.load(trained).score("long " * 99, ["plan " * 99, "x"])) == 2


def test_full_training_saves_the_changed_base(base, judgments, held_out, tmp_path):
    fit(judgments, tmp_path, base=str(base), lora_rank=0, learning_rate=1e-3)
    saved, original = (
        load_file(tmp_path / "backbone.safetensors"),
        load_file(base / "model.safetensors"),
    )
    assert all(not saved[name].equal(original[name]) for name in saved if "weight" in name)
    assert accuracy_of(tmp_path, held_out) > 0.9


def test_the_weights_are_as_readable_as_the_card(trained):
    assert len({file.stat().st_mode for file in trained.iterdir()}) == 1


def test_the_card_says_what_it_learned_from_and_how_well(trained, judgments):
    card = (trained / "README.md").read_text()
    assert f"| 24 | model: 24 | `{hashlib.sha256(judgments.read_bytes()).hexdigest()}` |" in card
    assert all(part in card for part in ("dev.jsonl (held out)", "| Reward model ", "(kept)"))


@one_base
def test_the_seed_decides_the_model(base, judgments, tmp_path, reward_model):
    reward_model("train", judgments, "--out", tmp_path / "new", "--base", base, "--seed", 7)
    same, other = (
        scores_of(fit(judgments, tmp_path / f"{n}", base=str(base), seed=n)) for n in (7, 8)
    )
    assert scores_of(tmp_path / "new") == pytest.approx(same, abs=1e-4)
    assert other != pytest.approx(same, abs=1e-4)
    done = reward_model("eval", judgments, "--model", tmp_path / "new", "--json")
    result = json.loads(done.stdout)
    assert (result["pairs"], result["accuracy"] > 0.9) == (24, True)


@one_base
def test_two_processes_train_the_same_model_as_one(base, held_out, tmp_path):
    # The last batch has one situation, which leaves a process with none.
    file = write_judgments(tmp_path / "odd.jsonl", 1, count=25)
    launch = ["--nproc-per-node", 2, "--standalone", "--local-addr", "127.0.0.1", ROOT / "train.py"]
    settings = [file, "--dev", held_out, "--base", base, "--learning-rate", 3e-3]
    environment = os.environ | ONE_THREAD | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    done = call("torchrun", *launch, *settings, "--out", tmp_path / "two", env=environment)
    assert (done.stdout.count("Saved the model"), done.stderr.count("Epoch 2:")) == (1, 1)
    one = fit(file, tmp_path / "one", held_out, base=str(base), learning_rate=3e-3)
    assert "| 2 (kept) |" in (one / "README.md").read_text()
    assert scores_of(tmp_path / "two") == pytest.approx(scores_of(one), abs=2e-3)


@one_base
def test_a_killed_run_resumes_to_the_same_model(base, judgments, tmp_path, reward_model):
    out = tmp_path / "killed"
    arguments = [judgments, "--out", out, "--base", base, "--epochs", "16"]
    command, environment = [sys.executable, ROOT / "train.py", *arguments], os.environ | ONE_THREAD
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment) as run:
        next(line for line in run.stderr if line.startswith(b"Epoch 2:"))
        run.kill()
    with pytest.raises(InputError, match="has not finished; the same command resumes"):
        RewardModel.load(out)
    with pytest.raises(InputError, match="unfinished run with other data or settings"):
        fit(judgments, out, base=str(base), epochs=15)
    resumed = reward_model("train", *arguments).stderr
    assert ("Resuming after step" in resumed, "Epoch 1:" in resumed) == (True, False)
    whole = fit(judgments, tmp_path / "whole", base=str(base), epochs=16)
    assert scores_of(out) == pytest.approx(scores_of(whole), abs=1e-4)
    assert {file.name for file in out.iterdir()} == {file.name for file in whole.iterdir()}


@one_base
def test_it_also_resumes_from_the_middle_of_an_epoch(
    base, trained, judgments, held_out, tmp_path, monkeypatch
):
    settings, step, steps = (
        {"base": str(base), "learning_rate": 3e-3},
        fine_tuning.FineTuning.step,
        [],
    )

    def interrupted(self, batch):
        steps.append(batch)
        if len(steps) == 9:
            with pytest.raises(InputError, match="another training run"):
                fit(judgments, tmp_path, held_out, **settings)
            raise KeyboardInterrupt
        step(self, batch)

    monkeypatch.setattr(fine_tuning, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fine_tuning.FineTuning, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit(judgments, tmp_path, held_out, **settings)
    fit(judgments, tmp_path, held_out, **settings)
    assert len(steps) == 12 + 1
    assert scores_of(tmp_path) == pytest.approx(scores_of(trained), abs=1e-4)


@one_base
def test_ctrl_c_at_any_write_leaves_a_run_that_resumes(base, tmp_path, monkeypatch, reward_model):
    file, out = write_judgments(tmp_path / "few.jsonl", 1, count=3), tmp_path / "out"
    # Each try gets one write further: two checkpoints, the card, three of weights, the config.
    sync, writes, stops = os.fsync, count(1), (1, 3, 5, 7, 10, 14, 19)

    def interrupted(descriptor):
        if next(writes) in stops:
            raise KeyboardInterrupt
        sync(descriptor)

    arguments = ["train", file, "--out", out, "--base", base, "--epochs", 1]
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", interrupted)
        for _ in stops:
            assert "same command resumes" in reward_model(*arguments, expect=130).stderr
            assert not (out / "reward_model.json").exists()
    assert (out / "adapter.safetensors").exists()
    reward_model(*arguments)
    whole = fit(file, tmp_path / "whole", base=str(base), epochs=1)
    assert scores_of(out) == pytest.approx(scores_of(whole), abs=1e-4)
    assert {file.name for file in out.iterdir()} == {file.name for file in whole.iterdir()}


@one_base
def test_it_stops_early_and_keeps_the_best_epoch(base, judgments, tmp_path):
    contrary = write_judgments(tmp_path / "contrary.jsonl", 2, marks="zx")
    settings = {"base": str(base), "learning_rate": 3e-3}
    stopped = fit(judgments, tmp_path / "stopped", contrary, epochs=9, **settings)
    card = (stopped / "README.md").read_text()
    assert ("alone (kept)" in card, "\n| 2 |" in card, "\n| 3 |" in card) == (True, True, False)
    heads_alone = fit(judgments, tmp_path / "heads", epochs=0, **settings)
    assert scores_of(stopped) == pytest.approx(scores_of(heads_alone), abs=1e-4)


@one_base
def test_whole_situations_are_held_out(base, tmp_path):
    plans = [{"text": text, "rank": rank} for rank, text in enumerate(["x", "a", "z"], 1)]
    file = write_rows(
        tmp_path / "f.jsonl", [{"situation": f"s{n}", "plans": plans} for n in range(50)]
    )
    card = fit(file, tmp_path / "model", base=str(base), epochs=0) / "README.md"
    assert "15 pairs from 5 situations" in card.read_text()


@one_base
def test_continuing_starts_from_what_a_model_knows(base, trained, held_out, tmp_path):
    few = write_rows(
        tmp_path / "few.jsonl",
        [{"prompt": "s", "chosen": "ab", "rejected": "ba", "focus_chosen": 3}],
    )
    out = fit(few, tmp_path / "continued", start_from=str(trained))
    afresh = fit(few, tmp_path / "afresh", base=str(base))
    assert accuracy_of(afresh, held_out) < 0.8 < accuracy_of(out, held_out)
    contrary = write_judgments(tmp_path / "contrary.jsonl", 3, marks="zx")
    assert accuracy_of(fit(contrary, tmp_path / "turned", start_from=str(trained)), held_out) < 0.2
    good, bad = RewardModel.load(out).assess("case", ["xax cx xb bxx", "zaz cz zb bzz"])
    assert good.attributes.keys() == {"success", "speed", "focus"}
    assert good.attributes["success"] > bad.attributes["success"] + 1
    with pytest.raises(InputError, match="--start-from fixes the base"):
        fit(few, tmp_path / "other", start_from="shipped", layers=2)


@one_base
def test_long_pairs_are_counted_and_still_teach(base, tmp_path, caplog):
    # Cutting the end of the whole would leave both sides the same.
    rows = [
        {"prompt": f"{n} {'long ' * 99}", "chosen": "xx ab", "rejected": "zz ab"} for n in range(8)
    ]
    rows.append({"prompt": "s", "chosen": f"{'a' * 200}x{'a' * 200}", "rejected": "a" * 401})
    out = fit(write_rows(tmp_path / "long.jsonl", rows), tmp_path / "m", base=str(base), epochs=0)
    for note in (
        "16 of 18 plans are read with",
        "2 of 18 plans are too long",
        "1 of 9 pairs read the",
    ):
        assert note in caplog.text
        assert note in (out / "README.md").read_text()
    good, bad = RewardModel.load(out).score(rows[0]["prompt"], ["xx ab", "zz ab"])
    assert good > bad + 1


def test_saving_memory_changes_nothing_else(
    base, trained, judgments, held_out, tmp_path, monkeypatch
):
    monkeypatch.setattr(network, "KEPT_TOKENS", 0)
    fit(judgments, tmp_path, held_out, base=str(base), learning_rate=3e-3)
    assert scores_of(tmp_path) == pytest.approx(scores_of(trained), abs=1e-4)


def test_an_existing_model_is_never_overwritten(judgments, tmp_path, refusal):
    (tmp_path / "head.safetensors").write_text("precious")
    assert "not empty" in refusal("train", judgments, "--out", tmp_path)
    assert (tmp_path / "head.safetensors").read_text() == "precious"


def test_a_development_set_may_not_share_situations(judgments, tmp_path):
    with pytest.raises(InputError, match=r"24 situation.* also in the training files"):
        fit(judgments, tmp_path, judgments)


def test_a_crowded_situation_is_split_and_no_pair_is_lost():
    pairs = [Pair(situation="s", a=str(n), b=str(n + 1), winner="a") for n in range(20)]
    groups = group_by_situation(pairs, max_plans=8)
    assert [len(group.plans) for group in groups] == [8, 8, 7]
    rebuilt = [(g.plans[a], g.plans[b]) for g in groups for a, b, *_ in g.contests]
    assert rebuilt == [(pair.a, pair.b) for pair in pairs]


def test_versions_of_one_situation_stay_together(tmp_path):
    rows = [
        {"situation": f"{n} {fact}", "a": "x", "b": "z", "winner": winner, "family": f"f{n}"}
        for n in range(20)
        for fact, winner in (("good", "a"), ("empty", "b"))
    ]
    pairs = read_pairs(file := write_rows(tmp_path / "couples.jsonl", rows))
    folds = folds_of(pairs, 4)
    assert folds[::2] == folds[1::2]
    # Were the halves resampled apart, always choosing x would seem to be a matter of luck.
    accuracy = (
        evaluate(lambda _, plans: [plan == "x" for plan in plans], pairs).judges["model"].accuracy
    )
    assert (accuracy.low, accuracy.high) == (0.5, 0.5)
    other_half = write_rows(tmp_path / "dev.jsonl", [rows[0] | {"situation": "0 missing"}])
    with pytest.raises(InputError, match="also in the training files"):
        fit(file, tmp_path / "model", other_half)


def test_a_ranking_weighs_as_its_independent_comparisons():
    def weights(*plans):
        (group,) = group_by_situation(Pair(situation="s", a=a, b=b, winner="a") for a, b in plans)
        return [contest.weight for contest in group.weighted_contests()]

    assert weights(*combinations("abcde", 2)) == [0.4] * 10
    assert weights("ab", "cd", "ab", "ba") == [1] * 4
    loss = Contests([Contest(0, 1, 1, weight=0.4)]).loss(torch.zeros(2))
    assert loss.item() == pytest.approx(0.4 * math.log(2))
