import pytest
import tiny_models
from judging import fit, write_judgments


@pytest.fixture(scope="session")
def judgments(tmp_path_factory):
    return write_judgments(tmp_path_factory.mktemp("data") / "train.jsonl", seed=1)


@pytest.fixture(scope="session")
def held_out(tmp_path_factory):
    return write_judgments(tmp_path_factory.mktemp("data") / "dev.jsonl", seed=2)


@pytest.fixture(scope="session", params=["llama", "gpt2", "bert", "deberta-v2"])
def base(request, tmp_path_factory):
    return tiny_models.build(request.param, tmp_path_factory.mktemp(request.param))


@pytest.fixture(scope="session")
def trained(base, judgments, held_out, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    return fit(judgments, out, held_out, base=str(base), learning_rate=3e-3)
