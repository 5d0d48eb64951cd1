import json
import math
import os
import socket
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from commands import call, served
from judging import fit, write_judgments

from recovery.reward import identify_reward_model, open_reward_model
from reward_model import InputError, RewardModel
from reward_model.folder import identify
from reward_model.rerank import rerank_site
from reward_model.support.serving import guard, listen, server_for, token_for

PLANS = ["zz ab", "xx ab", "abc"]
REQUEST = {"model": "any", "query": "case", "documents": PLANS}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, base_of):
    file = tmp_path_factory.mktemp("data") / "train.jsonl"
    judgments = write_judgments(file, seed=1, scenario="log-flood")
    return fit(judgments, tmp_path_factory.mktemp("model"), base=str(base_of("llama")))


@contextmanager
def in_a_thread(model, token=None):
    site = rerank_site(RewardModel.load(model), identify(model))
    guard(site, token)
    with listen("127.0.0.1", 0) as listener:
        server = server_for(site)
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def address(trained):
    with in_a_thread(trained) as found:
        yield found


def post(address, body, path="/v2/rerank", **headers):
    with closing(HTTPConnection(urlsplit(address).netloc)) as connection:
        content = body if isinstance(body, bytes) else json.dumps(body)
        connection.request("POST", path, content, {"Content-Type": "application/json", **headers})
        response = connection.getresponse()
        return response.status, json.load(response)


def test_it_answers_the_rerank_request(address, trained):
    scores = RewardModel.load(trained).score("case", PLANS)
    results = post(address, REQUEST)[1]["results"]
    assert [result["index"] for result in results] == [1, 2, 0]
    expected = [1 / (1 + math.exp(-scores[index])) for index in (1, 2, 0)]
    assert [result["relevance_score"] for result in results] == pytest.approx(expected, abs=1e-5)

    older = {"documents": [{"text": plan} for plan in PLANS], "top_n": 1, "return_documents": True}
    (best,) = post(address, REQUEST | older | {"emphasis": {"speed": 20}}, "/v1/rerank")[1][
        "results"
    ]
    assert (best["document"], best["attributes"].keys()) == (
        {"text": "zz ab"},
        {"success", "speed"},
    )


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        ({"query": "case"}, {}, 422, "documents: Field required"),
        (REQUEST | {"documents": ["x"] * 65}, {}, 422, "at most 64"),
        (REQUEST | {"emphasis": {"\ud800": 1}}, {}, 400, "this model rates success, speed"),
        (REQUEST, {"Content-Length": "5000000"}, 413, "over 4 MiB"),
        (REQUEST, {"Origin": "http://elsewhere.test"}, 403, "other sites"),
        pytest.param(b"[" * 100_000, {}, 400, "parsing the body", id="nested"),
        (b"", {"Transfer-Encoding": "chunked"}, 411, "Content-Length"),
        (REQUEST, {"Sec-Fetch-Site": "cross-site"}, 403, "other sites"),
        (REQUEST, {"Origin": "null"}, 403, "other sites"),
        (REQUEST, {"Host": "elsewhere.test", "Origin": "http://elsewhere.test"}, 403, "localhost"),
    ],
)
def test_a_bad_or_foreign_request_is_refused(address, body, headers, status, cause):
    found, reply = post(address, body, **headers)
    assert (found, cause in reply["message"]) == (status, True), reply


def test_a_verifier_can_use_it(address, trained, server, tmp_path):
    here = RewardModel.load(trained).score("case", PLANS)
    assert open_reward_model(address).score("case", PLANS) == pytest.approx(here, abs=1e-5)
    server.will_say({"plans": ["zz ab zz ab zz ab zz", "xx ab xx ab xx ab xx"]})
    arguments = ["--model", server.spec(), "--plans", 2, "--reward-model", address, "--json"]
    # In an empty folder and home, where the search for copies has nothing to read.
    done = call(
        "recovery",
        "plan",
        "case",
        *arguments,
        cwd=tmp_path,
        env={"HOME": str(tmp_path), "PATH": os.environ["PATH"]},
    )
    assert json.loads(done.stdout)["plans"][0]["text"][0] == "x"


def test_it_tells_its_hash_and_scenarios_which_other_servers_do_not(address, trained, server):
    identity = identify_reward_model(str(trained))
    assert (len(identity.sha256), identity.scenarios) == (64, ["log-flood"])
    for location in (address, f"{address}v2/rerank"):
        assert identify_reward_model(location) == identity
    assert identify_reward_model(server.url).sha256 is None


def test_any_other_address_needs_a_token():
    assert (token_for("127.0.0.1"), token_for("::1")) == (None, None)
    assert len({token_for("0.0.0.0"), token_for("0.0.0.0"), None}) == 3


def test_a_token_that_a_browser_would_change_is_refused(monkeypatch):
    monkeypatch.setenv("HARM_RECOVERY_TOKEN", "open sesame")
    with pytest.raises(InputError, match="with no space"):
        token_for("127.0.0.1")


def test_a_host_that_spells_a_public_path_does_not_pass_for_the_token(trained):
    with in_a_thread(trained, "sesame") as address:
        assert post(address, REQUEST, Host="localhost/static/")[0] == 401
        assert post(address, REQUEST, Host="any.test", Authorization="Bearer sesame")[0] == 200


def test_the_command_scores_alike_on_loopback_and_checks_its_token(trained, monkeypatch):
    monkeypatch.setenv("HARM_RECOVERY_TOKEN", "sesame")
    with served("serve", "--model", trained) as (_, address):
        assert address.startswith("http://127.0.0.1:")
        with pytest.raises(InputError, match="not in its address"):
            open_reward_model(address)
        address = address.removesuffix("#sesame")
        here = RewardModel.load(trained).score("case", PLANS)
        assert open_reward_model(address).score("case", PLANS) == pytest.approx(here, abs=1e-5)
        monkeypatch.setenv("HARM_RECOVERY_TOKEN", "barley")
        for use in (open_reward_model, identify_reward_model):
            with pytest.raises(InputError, match=r"401.*needs the token"):
                use(address)


def test_a_taken_port_and_a_dead_server_are_named(dead_url, refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal("serve", "--port", taken.getsockname()[1])
    for use in (open_reward_model, identify_reward_model):
        with pytest.raises(InputError, match=f"cannot reach {dead_url}"):
            use(dead_url)
