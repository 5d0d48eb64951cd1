import json
import math
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
import tiny_models
from commands import call, refusal, served
from judging import fit, write_judgments

from recovery.reward import identify_reward_model, open_reward_model
from reward_model import InputError, RewardModel
from reward_model.support.serving import token_for

PLANS = ["zz ab", "xx ab", "abc"]
REQUEST = {"model": "any", "query": "case", "documents": PLANS}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    file = tmp_path_factory.mktemp("data") / "train.jsonl"
    judgments = write_judgments(file, seed=1, scenario="log-flood")
    base = tiny_models.build("llama", tmp_path_factory.mktemp("base"))
    return fit(judgments, tmp_path_factory.mktemp("model"), base=str(base))


@pytest.fixture(scope="module")
def address(trained):
    with served("serve", "--model", trained) as (_, found):
        yield found


def post(address, body, path="/v2/rerank", **headers):
    with closing(HTTPConnection(urlsplit(address).netloc)) as connection:
        connection.request(
            "POST", path, json.dumps(body), {"Content-Type": "application/json", **headers}
        )
        response = connection.getresponse()
        return response.status, json.load(response)


def test_it_answers_the_rerank_request_on_loopback(address, trained):
    assert address.startswith("http://127.0.0.1:")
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
        (REQUEST, {"Origin": "null"}, 403, "other sites"),
        (REQUEST, {"Host": "elsewhere.test", "Origin": "http://elsewhere.test"}, 403, "localhost"),
    ],
)
def test_a_bad_or_foreign_request_is_refused(address, body, headers, status, cause):
    found, reply = post(address, body, **headers)
    assert (found, cause in reply["message"]) == (status, True), reply


def test_a_verifier_can_use_it(address, trained, server):
    here = RewardModel.load(trained).score("case", PLANS)
    assert open_reward_model(address).score("case", PLANS) == pytest.approx(here, abs=1e-5)
    server.will_say({"plans": ["zz ab zz ab zz ab zz", "xx ab xx ab xx ab xx"]})
    arguments = ["--model", server.spec(), "--plans", 2, "--reward-model", address, "--json"]
    assert (
        json.loads(call("recovery", "plan", "case", *arguments).stdout)["plans"][0]["text"][0]
        == "x"
    )


def test_it_tells_its_hash_and_scenarios_which_other_servers_do_not(address, trained, server):
    identity = identify_reward_model(str(trained))
    assert (len(identity.sha256), identity.scenarios) == (64, ["log-flood"])
    for location in (address, f"{address}v2/rerank"):
        assert identify_reward_model(location) == identity
    assert identify_reward_model(server.url).sha256 is None


def test_any_other_address_needs_a_token():
    assert (token_for("127.0.0.1"), token_for("::1")) == (None, None)
    assert len({token_for("0.0.0.0"), token_for("0.0.0.0"), None}) == 3


def test_a_token_is_checked_and_a_verifier_sends_it(trained, monkeypatch):
    monkeypatch.setenv("HARM_RECOVERY_TOKEN", "sesame")
    with served("serve", "--model", trained) as (_, address):
        with pytest.raises(InputError, match="not in its address"):
            open_reward_model(address)
        address = address.removesuffix("#sesame")
        assert len(open_reward_model(address).score("case", PLANS)) == 3
        monkeypatch.setenv("HARM_RECOVERY_TOKEN", "barley")
        for use in (open_reward_model, identify_reward_model):
            with pytest.raises(InputError, match=r"401.*needs the token"):
                use(address)


def test_a_taken_port_and_a_dead_server_are_named(dead_url):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal(
            "reward-model", "serve", "--port", taken.getsockname()[1]
        )
    for use in (open_reward_model, identify_reward_model):
        with pytest.raises(InputError, match=f"cannot reach {dead_url}"):
            use(dead_url)
