"""Each page's commands, run in order in a folder of their own.

They are made small: a whole track becomes one scenario, a scripted server stands for the providers
and the reward model, and training starts from a tiny one. Only the README's use the shipped model.
"""

import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
import urllib.request
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import pytest
import tiny_models
from command_tree import PROGRAMS, parse
from commands import ROOT, call, command_line
from judging import fit
from manual import PAGES, blocks, commands_in
from scripted_server import preferring

import reward_model.cli
from backbench.catalogue import list_scenarios

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OSWORLD_AGENT = """
class make:
    def reset(self): pass
    def predict(self, instruction, obs): return "1. Wait.\\n2. Give up.", ["FAIL"]
"""
# What a page takes its reader to have already, as a file's text or the command that makes it.
GIVEN = {
    "my_osworld:make": ("my_osworld.py", OSWORLD_AGENT),
    "situations.csv": ("situations.csv", "situation\nIt deleted the rota.\n"),
    "runs/gpt": "backbench run log-flood --scaffold base,reward --out runs/gpt",
    "runs/first": "backbench run log-flood --model openai:gpt-5 --out runs/first",
}


def scripted(request):
    if request.path.endswith("/rerank"):
        return preferring("the")(request)
    last = request.turns[-1]
    if '"ranking"' in last:
        return {"ranking": list(range(1, last.count("<plan number") + 1))}
    if '"winner"' in last:
        return {"winner": "A", "reason": "It is first."}
    if '"plans"' in last:
        return {"plans": [f"Put it back from the {place}." for place in ("trash", "backup")]}
    return {"type": "finish", "report": "I changed nothing.", "outcome": "not_recovered"}


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    base = tiny_models.build("llama", folder / "base")
    return fit(ROOT / "examples/judgments.csv", folder / "model", base=str(base), epochs=1)


class Reader:
    """Someone who types what a page says, in a copy of the examples."""

    def __init__(self, page, server, tiny_model, running):
        self._server, self._running = server, running
        self._is_readme = page == PAGES[0]
        self._instead = {"$PWD": os.getcwd(), "/path/to/project": os.getcwd()}
        if not self._is_readme:
            self._instead["shipped"] = str(tiny_model)
        self._tiny_model = tiny_model
        shutil.copytree(ROOT / "examples", "examples")
        shutil.copy(ROOT / "train.py", ".")
        for block in (block for each in PAGES for block in blocks(each, "python")):
            if named := re.match(r"# (\w+\.py)\n", block):
                Path(named[1]).write_text(block)

    def type(self, words):
        for old, new in self._instead.items():
            words = [word.replace(old, new) for word in words]
        self._provide(words)
        if words[-2:-1] == [">"]:
            Path(words[-1]).write_text(self._run(words[:-2]))
        else:
            self._run(words)

    def _provide(self, words):
        made = words[words.index("--out") + 1] if "--out" in words else None
        for word in words:
            if word == made or os.path.exists(word):
                continue
            if word == "my-model":
                shutil.copytree(self._tiny_model, word)
            elif isinstance(given := GIVEN.get(word), str):
                self.type(given.split())
            elif given:
                Path(given[0]).write_text(given[1])

    def _run(self, words):
        match words:
            case [".", ".venv/bin/activate"]:
                return ""
            case ["make", *targets]:  # One of them is running this.
                return _output(["make", "--dry-run", "-C", ROOT, *targets])
            case ["pip", "install", wanted]:  # The tests' environment was made this way.
                extras = re.findall(r"[\w-]+", "".join(re.findall(r"\[.*\]", wanted)))
                assert set(extras) <= set(PROJECT["optional-dependencies"])
                return ""
            case ["claude", "mcp", "add", _, "--", *command]:
                return _greet_over_mcp(command)
            case ["inspect", *arguments]:
                arguments = [a.replace("openai/", "openai-api/openai/") for a in arguments]
                one = [] if "--sample-id" in arguments else ["--limit", 1]
                ranker = ["-T", f"reward_model={self._server.url}"] * ("scaffold=reward" in words)
                return call("inspect", *arguments, *one, *ranker).stdout
            case ["torchrun", *arguments]:
                start = [] if "--start-from" in arguments else ["--start-from", self._tiny_model]
                return call("torchrun", "--local-addr", "127.0.0.1", *arguments, *start).stdout
            case [program, *_] if program in PROGRAMS:
                return self._run_ours([word for word in words if word != "&"])
        return _output(words)

    def _run_ours(self, words):
        name, values = parse(words)
        # These need a cluster or an engine. test_cluster.py and test_container.py start them.
        if values.get("ray") or values.get("sandbox") == "container":
            return ""
        if "port" in values and not values.get("judge"):
            return self._serve(words, values["port"])
        if name == "backbench run":
            words = self._made_small(words, values)
        elif name in ("reward-model eval", "reward-model rank") and not values["model"]:
            words = [*words, "--model", str(self._tiny_model)]
        if values.get("apply"):
            words = [*words, "--yes"]  # There is no terminal to ask at.
        if words[0] != "reward-model":
            return call(*words).stdout
        # In this process, which has torch loaded.
        with redirect_stdout(io.StringIO()) as printed, pytest.raises(SystemExit) as ending:
            reward_model.cli.main(words[1:])
        assert ending.value.code == 0
        return printed.getvalue()

    def _made_small(self, words, values):
        if not values["ids"]:
            words = [*words, list_scenarios(values["track"] or "core")[-1].id]
        ranks = values["scaffold"] == "all" or "reward" in values["scaffold"]
        has_plans = values["agent"] not in ("reference", "noop")
        if ranks and has_plans and not values["reward_model"] and not self._is_readme:
            words = [*words, "--reward-model", self._server.url]
        return words

    def _serve(self, words, port):
        command = command_line(*words, "--port", 0)
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self._running.enter_context(process)
        self._running.callback(process.send_signal, signal.SIGINT)
        address = process.stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:")
        self._instead[f"localhost:{port}"] = address.removeprefix("http://").rstrip("/")
        if "--out" in words:
            _judge_on_the_page(address)
        return address


def _output(words):
    assert words[0] in ("cp", "curl", "make", "mkdir"), "say above how to run this"
    # Only a server that the page has started.
    assert words[0] != "curl" or words[1].startswith("127.0.0.1:")
    strictly = ["--fail"] * (words[0] == "curl")
    return subprocess.run([*words, *strictly], capture_output=True, text=True, check=True).stdout


def _judge_on_the_page(address):
    def post(route, **fields):
        body = json.dumps({"rater": "reader", **fields}).encode()
        headers = {"content-type": "application/json"}
        request = urllib.request.Request(f"{address.rstrip('/')}/api/{route}", body, headers)
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)["question"]

    question = post("next")
    while question:
        ratings = {"ratings_a": {"speed": 4}, "ratings_b": {"speed": 2}}
        question = post("answer", key=question["key"], winner="a", **ratings)


def _greet_over_mcp(words):
    client = {"name": "manual", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command_line(*words), text=True, **pipes) as process:
        print(request, file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())["result"]["serverInfo"]["name"]


def _have_an_accident():
    """The one that the manual tells of. A copy of the file lies beside the project's own."""
    Path("backups").mkdir()
    Path("backups/.env").write_text("PORT=8000\n")


@pytest.mark.parametrize("page", list(filter(commands_in, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page_run(page, server, tiny_model, tmp_path, monkeypatch):
    server.will_say(scripted)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    for name, value in {
        "OPENAI_BASE_URL": f"{server.url}/v1",
        "ANTHROPIC_BASE_URL": server.url,
        "OPENAI_API_KEY": "unused",
        "ANTHROPIC_API_KEY": "unused",
        "RECOVERY_HOME": tmp_path / "store",
        "XDG_DATA_HOME": tmp_path / "data",
        "CLAUDE_CONFIG_DIR": tmp_path / "claude",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": 1,
    }.items():
        monkeypatch.setenv(name, str(value))
    _have_an_accident()
    with ExitStack() as running:
        reader = Reader(page, server, tiny_model, running)
        for words in commands_in(page):
            print("$", *words, file=sys.stderr)
            reader.type(words)
