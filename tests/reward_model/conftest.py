from functools import cache
from types import SimpleNamespace

import pytest
import tiny_models
from judging import fit, write_judgments

from reward_model.cli import main


@pytest.fixture
def reward_model(capsys):
    """The command, in this process, which has torch loaded. Its warnings go to `caplog`."""

    def run(*arguments, expect=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main(list(map(str, arguments)))
        stdout, stderr = capsys.readouterr()
        assert ending.value.code == expect, stdout + stderr
        return SimpleNamespace(stdout=stdout, stderr=stderr)

    return run


@pytest.fixture
def refusal(reward_model):
    """The one line with which the command turns down bad input."""

    def run(*arguments):
        done = reward_model(*arguments, expect=2)
        (line,) = done.stderr.splitlines()
        assert (line.startswith("error: "), done.stdout) == (True, "")
        return line

    return run


@pytest.fixture(scope="session")
def judgments(tmp_path_factory):
    return write_judgments(tmp_path_factory.mktemp("data") / "train.jsonl", seed=1)


@pytest.fixture(scope="session")
def held_out(tmp_path_factory):
    return write_judgments(tmp_path_factory.mktemp("data") / "dev.jsonl", seed=2)


# pytest keeps a fixture for one parameter at a time, so these two keep all of them.
@pytest.fixture(scope="session")
def base_of(tmp_path_factory):
    return cache(lambda name: tiny_models.build(name, tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="session")
def trained_on(judgments, held_out, tmp_path_factory):
    @cache
    def train(base):
        out = tmp_path_factory.mktemp("model")
        return fit(judgments, out, held_out, base=str(base), learning_rate=3e-3)

    return train


@pytest.fixture(params=["llama", "gpt2", "bert", "deberta-v2"])
def base(request, base_of):
    return base_of(request.param)


@pytest.fixture
def trained(base, trained_on):
    return trained_on(base)
