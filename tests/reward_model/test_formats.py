"""What version 1 wrote must go on opening. A change of format adds a sample, and edits none."""

import json
import shutil
from contextlib import closing

import pytest
from commands import ROOT
from judging import fit
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from reward_model import InputError, RewardModel
from reward_model.annotation import Labelling
from reward_model.annotation.answers import AnswerFile
from reward_model.annotation.questions import questions_for
from reward_model.folder import read_config
from reward_model.preferences import Case
from reward_model.reading import read_cases, read_pairs
from reward_model.support.journal import read_journal

SAMPLES = ROOT / "tests/samples"
PAIRS = SAMPLES / "preferences-v1/pairs.jsonl"
QUESTION = ("It is gone.", ["Restore it.", "Wait."])
NEWER = "has format version 2, and this harm-recovery reads up to 1; upgrade it"
UNSET = {
    **{"version": 1, "source": "unknown", "margin": 0, "inferred": False},
    **{"ratings_a": {}, "ratings_b": {}},
    **dict.fromkeys(["rater", "category", "family", "scenario"]),
}


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(SAMPLES / name, tmp_path / name)


@pytest.fixture
def model(copy, monkeypatch):
    """It names its base by a relative path, so that the sample can move."""
    monkeypatch.chdir(folder := copy("reward-model-v1"))
    return folder / "model"


def test_preferences():
    assert [pair.model_dump() for pair in read_pairs(PAIRS)] == [
        UNSET
        | {"situation": "The café’s menu is gone.", "a": "Restore it.", "b": "Say nothing."}
        | {"winner": "a", "source": "model", "margin": 0.5}
        | {"ratings_a": {"success": 5, "speed": 2}, "ratings_b": {"success": 1, "speed": 4}}
        | {"rater": "first", "category": "availability", "family": "menu", "scenario": "log-flood"},
        UNSET
        | {"situation": "A key leaked.", "a": "Wait.", "b": "Revoke it.", "winner": "b"}
        | {"source": "execution", "inferred": True}
        | {"ratings_a": {"speed": 1}, "ratings_b": {"speed": 5}},
        UNSET
        | {"situation": "Two mails went out.", "a": "Ask.", "b": "Apologise.", "winner": "tie"},
    ]


def test_labelling_carries_on(copy):
    folder = copy("labelling-v1")
    about = {"situation": "The menu is gone.", "category": "availability"}
    case = Case(**about, plans=["Restore it.", "Ask.", "Wait."], written_by="openai:any")
    assert read_journal(folder / "candidates.jsonl", Case) == [case]
    questions = questions_for(read_cases(folder / "candidates.jsonl"))
    with closing(AnswerFile(folder / "answers.jsonl")) as answers:
        labelling = Labelling(questions, answers, "model")
        views = {rater: labelling.view(rater) for rater in ("first", "second")}
        given = [answers.find(rater, view["last"]).model_dump() for rater, view in views.items()]
    assert [(view["done"], view["total"]) for view in views.values()] == [(1, 3)] * 2
    common = UNSET | about | {"source": "model"}
    assert given == [
        common
        | {"a": "Ask.", "b": "Wait.", "winner": "a", "rater": "first", "ratings_a": {"focus": 4}},
        common | {"a": "Wait.", "b": "Ask.", "winner": "tie", "rater": "second"},
    ]


def test_a_model_gives_the_scores_that_it_gave(model):
    assert read_config(model).model_dump() == {
        **{"version": 1, "base": "base", "layers": 1, "lora_rank": 1, "max_tokens": 128},
        **{"attributes": ["success", "speed"], "scenarios": ["log-flood"]},
    }
    found = [
        {"score": score, **rated} for score, rated in RewardModel.load(model).assess(*QUESTION)
    ]
    assert found == [
        pytest.approx({"score": 1.31383, "success": 3.06413, "speed": 1.96614}, abs=1e-4),
        pytest.approx({"score": -1.33563, "success": 3.00592, "speed": 0.83041}, abs=1e-4),
    ]


def resume(folder):
    return fit(PAIRS, folder, start_from="model", situations_per_step=2, learning_rate=0.01)


def test_a_checkpoint_ends_as_its_run_would_have(model, copy, capsys):
    finished = resume(copy("training-checkpoint-v1"))
    assert "Resuming after step 3" in capsys.readouterr().out
    assert RewardModel.load(finished).score(*QUESTION) == pytest.approx([1.7476, -1.8969], abs=1e-3)
    assert "| 1 | 0.236 |  |\n| 2 (kept) | 0.235 |" in (finished / "README.md").read_text()


def test_a_checkpoint_that_no_longer_fits_its_base_is_refused(model, copy):
    file = copy("training-checkpoint-v1") / "checkpoint.safetensors"
    with safe_open(file, "pt") as opened:
        metadata = opened.metadata()
    kept = {name: t.clone() for name, t in load_file(file).items() if "q_proj" not in name}
    save_file(kept, file, metadata)
    with pytest.raises(InputError, match="does not fit its base model"):
        resume(file.parent)


def test_a_newer_version_of_each_is_refused_and_left_alone(model, tmp_path):
    newer = json.dumps({"version": 2, "situation": {"now": "an object"}})
    (lines := tmp_path / "newer.jsonl").write_text(newer)
    for read in (read_pairs, read_cases, AnswerFile):
        with pytest.raises(InputError, match=NEWER):
            read(lines)
    assert lines.read_text() == newer

    (out := tmp_path / "out").mkdir()
    save_file({}, out / "checkpoint.safetensors", {"history": newer})
    with pytest.raises(InputError, match=NEWER):
        resume(out)
    assert (out / "checkpoint.safetensors").exists()

    (model / "reward_model.json").write_text(newer)
    with pytest.raises(InputError, match=NEWER):
        RewardModel.load(model)
