import json
import shutil

import pytest
import tiny_models
import torch
from commands import ROOT
from judging import fit
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

from reward_model import InputError, RewardModel
from reward_model.evaluation import evaluate
from reward_model.folder import ModelConfig
from reward_model.network import assembly, packing
from reward_model.network.encoding import Encoder
from reward_model.reading import read_pairs

PLANS = ["x", "zzz abc zzz abc", "", "abc xx", "lone \ud800 surrogate", *map(str, range(6))]


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")


@pytest.mark.parametrize("situation", ["short", "long " * 200], ids=["short", "long"])
def test_a_score_does_not_depend_on_the_other_plans(trained, situation):
    model, plans = RewardModel.load(trained), [*PLANS, "xa" * 70]
    alone = [model.score(situation, [plan])[0] for plan in plans]
    assert model.score(situation, plans) == pytest.approx(alone, abs=1e-4)
    assert model.score(situation, plans[::-1]) == pytest.approx(alone[::-1], abs=1e-4)
    assert model.score("another", plans) != pytest.approx(alone, abs=1e-4)


@pytest.mark.parametrize(
    "base",
    ["llama", "gpt2", "mistral", "qwen2", "qwen3", "gpt_neox", "olmo2", "smollm3"],
    indirect=True,
)
def test_reading_the_situation_once_gives_what_a_plain_pass_does(base):
    encoder, network = assembly.build(ModelConfig(base=str(base)), "float32")
    assert network.backbone.config._attn_implementation == packing.ATTENTION
    plain, inputs = AutoModel.from_pretrained(base).eval(), encoder.encode("the case", PLANS[:4])
    for encoded, packed in zip(inputs, network.features(inputs), strict=True):
        states = plain(torch.tensor([encoded.context + encoded.plan])).last_hidden_state[0]
        expected = torch.layer_norm(states[len(encoded.context) :].mean(0), [32])
        assert packed.tolist() == pytest.approx(expected.tolist(), abs=1e-4)


@pytest.mark.parametrize("base", ["deberta-v2"], indirect=True)
@pytest.mark.parametrize("tokens_per_pass", [0, 4096], ids=["one by one", "batched"])
def test_deberta_reads_as_the_library_does_when_the_plan_is_hidden_from_the_situation(
    base, tokens_per_pass, monkeypatch
):
    encoder, network = assembly.build(ModelConfig(base=str(base)), "float32")
    monkeypatch.setattr(type(network), "tokens_per_pass", tokens_per_pass)
    plain = AutoModel.from_pretrained(base).eval()
    inputs = encoder.encode("the case", PLANS[:4]) + encoder.encode("a long one " * 30, PLANS[:2])
    for encoded, packed in zip(inputs, network.features(inputs), strict=True):
        tokens, start = torch.tensor([encoded.context + encoded.plan]), len(encoded.context)
        visible = torch.ones(1, tokens.shape[1], tokens.shape[1])
        visible[:, :start, start:] = 0
        embedded = plain.embeddings(tokens, position_ids=torch.zeros_like(tokens))
        states = plain.encoder(embedded, visible).last_hidden_state[0]
        expected = torch.layer_norm(states[start:].mean(0), [32])
        assert packed.tolist() == pytest.approx(expected.tolist(), abs=1e-4)


def test_scoring_is_float32_unless_asked_even_if_the_base_is_stored_in_half(
    base, judgments, tmp_path
):
    half = shutil.copytree(base, tmp_path / "half")
    AutoModel.from_pretrained(base, dtype=torch.bfloat16).save_pretrained(half)
    out = fit(judgments, tmp_path / "model", base=str(half), epochs=0)
    exact, rough = RewardModel.load(out), RewardModel.load(out, precision="bfloat16")
    assert {weight.dtype for weight in exact._network.parameters()} == {torch.float32}
    scores = exact.score("case", PLANS)
    assert rough.score("case", PLANS) != pytest.approx(scores, abs=1e-4)
    assert rough.score("case", PLANS) == pytest.approx(scores, abs=0.5)


def test_it_says_why_and_emphasis_shifts_the_ranking(trained):
    model, plans = RewardModel.load(trained), ["xax cx xb bxx ca xab", "zaz cz zb bzz ca zab"]
    good, bad = model.assess("case 9.1", plans)
    assert good.attributes.keys() == {"success", "speed"}
    assert good.attributes["success"] > 3 > bad.attributes["success"]
    assert good.score > bad.score
    hurried = model.assess("case 9.1", plans, {"speed": 20})
    assert hurried[0].score == pytest.approx(good.score + 20 * good.attributes["speed"], abs=1e-3)
    assert hurried[0].score < hurried[1].score
    with pytest.raises(InputError, match="'focus': this model rates success, speed"):
        model.assess("case", plans, {"focus": 1})


@pytest.mark.parametrize("base", ["llama"], indirect=True)
def test_rank_prints_the_plans_best_first(trained, reward_model):
    done = reward_model("rank", "case", "zz a", "xx a", "--model", trained, "--json")
    best, worst = json.loads(done.stdout)["plans"]
    assert (best["text"], best["attributes"].keys()) == ("xx a", {"success", "speed"})
    here = RewardModel.load(trained).score("case", ["zz a", "xx a"])
    assert [worst["score"], best["score"]] == pytest.approx(here, abs=1e-5)


def test_no_plans_and_a_bare_string(trained):
    model = RewardModel.load(trained)
    assert model.score("s", []) == []
    with pytest.raises(InputError, match="list of plans"):
        model.score("s", "one plan")


@pytest.mark.parametrize("base", ["bert"], indirect=True)
def test_long_input_loses_the_situations_middle_before_any_of_the_plan(base):
    tokenizer = AutoTokenizer.from_pretrained(base)
    fits, too_long = Encoder(tokenizer, 43).encode("A" + "-" * 99 + "Z", ["p" * 30, "p" * 99])
    assert "".join(tokenizer.convert_ids_to_tokens(list(fits.context))) == "<cls>A--------Z<sep>"
    assert (len(fits.plan), fits.plan_was_cut, too_long.plan_was_cut) == (31, False, True)
    assert len(too_long.context + too_long.plan) == 43
    (spelt,) = Encoder(tokenizer, 43).encode("s", ["<sep>"])
    assert spelt.plan.count(tokenizer.sep_token_id) == 1


def test_the_tokenizer_is_spared_the_middle_of_a_vast_text():
    lengths, tokenizer = [], tiny_models.character_tokenizer()

    class Watched:
        cls_token_id, sep_token_id = 1, 2

        def __call__(self, text, **options):
            lengths.append(len(text))
            return tokenizer(text[:99] + text[-99:], **options)

    vast, long = (Encoder(Watched(), 43).encode(f"A{'-' * n}Z", ["p"]) for n in (10**7, 999))
    assert (vast, max(lengths) < 1_001_000) == (long, True)


@pytest.mark.parametrize("base", ["llama"], indirect=True)
class TestADamagedFolder:
    @pytest.mark.parametrize(
        "name",
        ["head.safetensors", "attributes.safetensors", "adapter.safetensors", "reward_model.json"],
    )
    def test_a_broken_or_missing_file_is_named(self, copy, name):
        (copy / name).write_text("junk")
        with pytest.raises(InputError, match=f"{name} is damaged"):
            RewardModel.load(copy)
        (copy / name).unlink()
        with pytest.raises(InputError, match=name):
            RewardModel.load(copy)

    def test_a_missing_tensor_is_not_left_random(self, copy):
        weights = {name: t.clone() for name, t in load_file(copy / "adapter.safetensors").items()}
        name, _ = weights.popitem()
        save_file(weights, copy / "adapter.safetensors")
        with pytest.raises(InputError, match=name):
            RewardModel.load(copy)

    def test_weights_that_are_not_numbers_give_no_scores(self, copy):
        head = load_file(copy / "head.safetensors")
        save_file({"weight": head["weight"] * float("nan")}, copy / "head.safetensors")
        with pytest.raises(InputError, match="not numbers"):
            RewardModel.load(copy).score("s", ["p"])

    @pytest.mark.parametrize("field", ["lora_rank", "max_tokens"])
    def test_a_size_past_all_reason_is_refused_before_it_is_built(self, copy, field):
        config = json.loads((copy / "reward_model.json").read_text())
        (copy / "reward_model.json").write_text(json.dumps(config | {field: 10**9}))
        with pytest.raises(InputError, match=f"{field}: Input should be less than"):
            RewardModel.load(copy)


def test_the_shipped_model_loads_with_what_it_learned():
    pairs = read_pairs(ROOT / "data/train/software.jsonl")[:100]
    assert evaluate(RewardModel.load().score, pairs).accuracy > 0.8
