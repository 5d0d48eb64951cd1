"""Loading base models."""

import json
import os
import shutil
import socket
import time

import huggingface_hub
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModel, AutoTokenizer

from reward_model import InputError
from reward_model.folder import SHIPPED, ModelConfig, read_config
from reward_model.hub import from_pretrained
from reward_model.network import assembly


@pytest.fixture
def copy(base_of, tmp_path):
    return shutil.copytree(base_of("llama"), tmp_path / "base")


@pytest.fixture
def no_network(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: pytest.fail(f"asked {host}"))
    # With this on, the client tries a look-up of its own, and goes on without it.
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)


def build(base):
    return assembly.build(ModelConfig(base=str(base)), "float32")


def amend(file, **fields):
    file.write_text(json.dumps(json.loads(file.read_text()) | fields))


def test_a_cached_base_needs_no_network_and_another_is_named(
    copy, tmp_path, monkeypatch, no_network
):
    kept, commit = tmp_path / "cache/models--made--up", "0" * 40
    shutil.copytree(copy, kept / "snapshots" / commit)
    (kept / "refs").mkdir()
    (kept / "refs/main").write_text(commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    before = dict(os.environ)
    encoder, network = build("made/up")
    assert network.features(encoder.encode("s", ["p"])).shape == (1, 32)
    assert os.environ == before
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="fetch it with `hf download made/other`"):
        build("made/other")
    with pytest.raises(InputError, match="there is no such folder"):
        build(tmp_path / "moved")


def test_with_the_hub_out_of_reach_there_is_one_message(tmp_path, dead_url, monkeypatch, caplog):
    address = dead_url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", dead_url)
    monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(time, "sleep", (waits := []).append)
    with pytest.raises(InputError, match=r"the network, or fetch it with `hf download made/up`"):
        from_pretrained(AutoConfig, "made/up", cache_dir=tmp_path)
    assert (len(waits) > 0, caplog.text) == (True, "")


@pytest.mark.parametrize("way", ["alone", "config", "index", "adapter"])
def test_pickled_weights_are_never_opened(copy, monkeypatch, way):
    weights = load_file(copy / "model.safetensors")
    for name in ("pytorch_model.bin", "adapter_model.bin"):
        torch.save(weights, copy / name)
    if way == "adapter":
        adapter = {"peft_type": "LORA", "target_modules": ["q_proj"]}
        (copy / "adapter_config.json").write_text(json.dumps(adapter))
    else:
        (copy / "model.safetensors").unlink()
    if way == "config":
        amend(copy / "config.json", transformers_weights="adapter_model.bin")
    if way == "index":
        index = {"metadata": {}, "weight_map": dict.fromkeys(weights, "pytorch_model.bin")}
        (copy / "model.safetensors.index.json").write_text(json.dumps(index))
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("a pickle was opened"))
    with pytest.raises(InputError, match=r"safetensors|holds an adapter"):
        build(copy)


def test_weights_in_several_files_load(copy, tmp_path):
    whole = AutoModel.from_pretrained(copy)
    whole.save_pretrained(tmp_path / "shards", max_shard_size="20KB")
    assert (tmp_path / "shards/model.safetensors.index.json").exists()
    loaded = from_pretrained(AutoModel, str(tmp_path / "shards"))
    assert loaded.embed_tokens.weight.equal(whole.embed_tokens.weight)


def test_code_that_a_base_names_is_not_run(copy, tmp_path, no_network):
    amend(copy / "config.json", attn_implementation="kernels-community/made-up")
    assert from_pretrained(AutoModel, str(copy)).config._attn_implementation == "sdpa"
    (copy / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    amend(copy / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(InputError, match="custom code"):
        build(copy)
    assert not (tmp_path / "ran").exists()


def test_a_weight_that_the_base_lacks_is_not_made_up(copy):
    weights = {name: t.clone() for name, t in load_file(copy / "model.safetensors").items()}
    del weights["norm.weight"]
    save_file(weights, copy / "model.safetensors")
    with pytest.raises(InputError, match=r"lack norm\.weight"):
        build(copy)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize("content", ["junk", "{}"])
def test_a_damaged_base_is_named(copy, name, content):
    (copy / name).write_text(content)
    with pytest.raises(InputError, match=f"cannot load the model in {copy}"):
        build(copy)


@pytest.mark.parametrize("base", ["bert", "gpt2", "deberta-v2"], indirect=True)
def test_a_base_without_its_vocabulary_is_refused(base, tmp_path):
    shutil.copy(base / "config.json", tmp_path)
    with pytest.raises(InputError, match="tokenizer's files are missing"):
        from_pretrained(AutoTokenizer, str(tmp_path))


def test_a_cache_that_has_only_the_config_is_filled(tmp_path):
    name, cache = "sentence-transformers/all-MiniLM-L6-v2", {"cache_dir": tmp_path}
    from_pretrained(AutoConfig, name, **cache)
    assert from_pretrained(AutoTokenizer, name, **cache).tokenize("Restore it") == ["restore", "it"]


def test_the_shipped_models_tokenizer_is_fetched_into_an_empty_cache(tmp_path):
    name, cache = read_config(SHIPPED).base, {"cache_dir": tmp_path}
    from_pretrained(AutoConfig, name, **cache)
    tokens = from_pretrained(AutoTokenizer, name, **cache).tokenize("Restore it")
    assert tokens == ["▁Restore", "▁it"]
