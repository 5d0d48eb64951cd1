"""Both SDKs against a scripted server."""

import gzip
import logging
import time
import traceback
from contextlib import closing
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from scripted_server import (
    HANG_UP,
    STALL,
    Raw,
    Said,
    ScriptedServer,
    anthropic_message,
    completion,
    failure,
    openai_response,
    preferring,
    tool_use,
)

from recovery.models import faults, hosted, open_model, transport
from recovery.models.protocol import (
    MAX_REPLY_BYTES,
    ContextOverflow,
    Image,
    Message,
    Metered,
    ModelError,
    ModelOptions,
    ModelUnavailable,
    Offer,
    Usage,
)
from recovery.reward import ServedRewardModel
from reward_model import InputError

HELLO = [Message(role="system", text="Be brief."), Message(role="user", text="Hello")]
KEY = "sk-canary-0123456789"


@pytest.fixture(params=["openai", "anthropic"])
def provider(request):
    return request.param


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(hosted, "time", SimpleNamespace(sleep=asked.append, time=time.time))
    return asked


@pytest.fixture
def model(server, provider, monkeypatch):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
    return open_model(server.spec(provider), ModelOptions(max_tokens=99, retries=2))


@pytest.mark.parametrize("stop", ["end", "length", "refusal"])
def test_text_stop_reason_and_token_counts(server, model, stop):
    server.will_say(Said("Hi", stop))
    reply = model.complete(HELLO)
    assert (reply.text, reply.stop) == ("Hi", stop)
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (11, 7)


def test_the_request_has_the_apis_own_shape(server, model, provider):
    server.will_say("A dot")
    model.complete([HELLO[0], Message(role="user", text="See", images=[Image(data=b"png")])])
    (request,) = server.requests
    text = {"type": "text", "text": "See"}
    if provider == "openai":
        image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}}
        system = {"role": "system", "content": "Be brief."}
        expected = {"messages": [system, {"role": "user", "content": [text, image]}]}
    else:
        source = {"type": "base64", "media_type": "image/png", "data": "cG5n"}
        content = [{"type": "image", "source": source}, text]
        expected = {"system": "Be brief.", "messages": [{"role": "user", "content": content}]}
    assert {KEY, f"Bearer {KEY}"} & set(request.headers.values())
    assert request.body == {"model": "scripted", "max_tokens": 99, **expected}


def test_a_rate_limit_is_waited_out(server, model, waits):
    server.will_say(failure(429, headers={"retry-after": "17"}), "Hi")
    assert model.complete(HELLO).text == "Hi"
    assert waits == [17]


def test_an_endless_wait_is_not_waited_for(server, model, waits):
    server.will_say(failure(429, headers={"retry-after": "86400"}))
    with pytest.raises(ModelError, match="limiting the rate"):
        model.complete(HELLO)
    assert waits == []


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "1500", "retry-after": "9"}, 1.5),
        ({"retry-after": "-4"}, 0),
        ({"retry-after": "soon"}, 0),
        ({"retry-after": "nan"}, 0),
        ({"retry-after": formatdate(1030, usegmt=True)}, 30),
        ({}, 0),
    ],
)
def test_every_form_of_retry_after(headers, seconds, monkeypatch):
    monkeypatch.setattr(faults.time, "time", lambda: 1000)
    assert faults.retry_after(headers) == seconds


@pytest.mark.parametrize(
    "fault",
    [
        failure(500),
        failure(529),
        HANG_UP,
        Raw(b'{"choices": ['),
        Raw(b'{"choices": [', headers={"content-length": 500}),
        Raw(b"<html>Sign in</html>", headers={"content-type": "text/html"}),
        Raw({"choices": []}),
        Raw([1, 2]),
        Raw(b"[" * 100_000),
        failure(400, headers={"x-should-retry": "true"}),
    ],
    ids=[
        "500",
        "529",
        "hang-up",
        "cut-off",
        "short-body",
        "web-page",
        "no-choices",
        "list",
        "deep",
        "told to",
    ],
)
def test_a_passing_fault_is_retried_a_bounded_number_of_times(server, model, waits, fault):
    server.will_say(fault, fault, "Hi", fault)
    assert model.complete(HELLO).text == "Hi"
    assert waits[0] < waits[1]
    with pytest.raises(ModelError) as raised:
        model.complete(HELLO)
    assert not isinstance(raised.value, ModelUnavailable)
    assert len(server.requests) == 6


def test_a_stalled_server_times_out(server, provider):
    server.will_say(STALL)
    model = open_model(server.spec(provider), ModelOptions(timeout=0.2, retries=0))
    with pytest.raises(ModelUnavailable, match=r"did not answer within 0\.2 seconds"):
        model.complete(HELLO)


@pytest.mark.parametrize(
    ("status", "kind", "cause"),
    [
        (400, ModelError, "it went wrong"),
        (401, ModelUnavailable, "_API_KEY"),
        (402, ModelUnavailable, "out of credit"),
        (404, ModelUnavailable, "has no model scripted"),
    ],
)
def test_a_lasting_fault_is_not_retried(server, model, status, kind, cause):
    server.will_say(failure(status))
    with pytest.raises(ModelError, match=cause) as raised:
        model.complete(HELLO)
    assert (type(raised.value), len(server.requests)) == (kind, 1)


def test_an_unreachable_server_is_named(provider, dead_url):
    with pytest.raises(ModelUnavailable, match=f"cannot reach {dead_url}"):
        open_model(f"{provider}:any@{dead_url}").complete(HELLO)


def test_an_echoed_key_reaches_no_reply_error_or_log(server, model, caplog):
    caplog.set_level(logging.DEBUG)
    server.will_say(f"Your key is {KEY}", failure(401, f"Bad key {KEY}"))
    assert model.complete(HELLO).text == "Your key is [key]"
    with pytest.raises(ModelUnavailable, match=r"Bad key \[key\]") as raised:
        model.complete(HELLO)
    shown = "".join(traceback.format_exception(raised.value)) + caplog.text + repr(vars(model))
    assert KEY not in shown


def test_a_placeholder_key_is_not_cut_out_of_replies(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "anything")
    server.will_say("I did not delete anything.")
    assert open_model(server.spec()).complete(HELLO).text == "I did not delete anything."


def test_a_base_url_from_the_environment_needs_no_key(server, provider, monkeypatch):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.spec(provider).partition("@")[2])
    server.will_say("Hi")
    assert open_model(f"{provider}:org/name:8b@v2").complete(HELLO).text == "Hi"
    assert server.requests[0].body["model"] == "org/name:8b@v2"


@pytest.mark.parametrize("url", ["http://me:hunter2@127.0.0.1/v1", "http://127.0.0.1/?k=hunter2"])
def test_a_secret_in_an_address_is_refused_and_not_repeated(url):
    with pytest.raises(ModelUnavailable, match="no password or query") as raised:
        open_model(f"openai:any@{url}")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("spec", ["gpt-5", "openai:", "acme:one", ""])
def test_a_bad_spec_lists_the_good_ones(spec):
    with pytest.raises(InputError, match="openai:NAME, anthropic:NAME or hf:NAME"):
        open_model(spec)


@pytest.mark.parametrize(
    ("reply", "text", "stop"),
    [
        (completion({"content": None, "reasoning_content": "Hi"}), "Hi", "end"),
        (completion({"content": None, "reasoning_content": "Maybe"}, "length"), "", "length"),
        (completion({"content": None, "refusal": "No"}), "No", "refusal"),
        (completion({"content": [{"type": "text", "text": "Hi"}]}), "Hi", "end"),
        (Raw({"choices": [{"message": {"content": "Hi"}}]}), "Hi", "end"),
    ],
)
def test_what_compatible_servers_really_send(server, reply, text, stop):
    server.will_say(reply)
    answer = open_model(server.spec()).complete(HELLO)
    assert (answer.text, answer.stop) == (text, stop)


def test_a_gateway_that_rejects_max_tokens_gets_the_newer_name(server):
    server.will_say(failure(400, param="max_tokens", code="unsupported_parameter"), "Hi")
    assert open_model(server.spec()).complete(HELLO).text == "Hi"
    assert set(server.requests[1].body) == {"model", "messages", "max_completion_tokens"}


@pytest.mark.parametrize(
    "ending",
    [
        {"finish_reason": "error"},
        {"finish_reason": "abort"},
        {"finish_reason": "insufficient_system_resource"},
        {"error": {"message": "the provider went away"}},
    ],
)
def test_a_reply_that_the_server_gave_up_on_is_retried_and_counted(server, ending):
    half = completion({"content": "Half a"})
    half.body["choices"][0] |= ending
    server.will_say(half, "Hi", half)
    model = Metered(open_model(server.spec(), ModelOptions(retries=1)), tally := Usage())
    assert model.complete(HELLO).text == "Hi"
    with pytest.raises(ModelError, match="failed: its reply broke off"):
        model.complete(HELLO)
    assert tally == Usage(requests=4, input_tokens=44, output_tokens=28)


@pytest.mark.parametrize("status", ["failed", "cancelled", "queued", "in_progress"])
def test_a_response_with_no_answer_is_retried_and_counted(server, status):
    server.will_say(openai_response(status=status), "Hi")
    reply = open_model(server.spec()).call(HELLO, Offer(functions=[], screen=(8, 8)))
    assert (reply.text, reply.usage) == ("Hi", Usage(requests=2, input_tokens=22, output_tokens=14))


def test_tokens_that_only_the_total_has_are_output(server):
    reply = completion({"content": "Hi"})
    reply.body["usage"] = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 2015}
    server.will_say(reply)
    usage = open_model(server.spec()).complete(HELLO).usage
    assert usage == Usage(requests=1, input_tokens=10, output_tokens=2005)


def test_a_context_that_fills_during_a_reply_is_an_overflow_and_is_counted(server):
    server.will_say(anthropic_message(stop="model_context_window_exceeded"))
    with pytest.raises(ContextOverflow):
        Metered(open_model(server.spec("anthropic")), tally := Usage()).complete(HELLO)
    assert tally == Usage(requests=1, input_tokens=11, output_tokens=7)


@pytest.mark.parametrize(
    ("status", "said", "kind"),
    [
        (400, "input token count (9) exceeds the maximum number of tokens", ContextOverflow),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 4096", ContextOverflow),
        (400, "Your credit balance is too low to access the Anthropic API.", ModelUnavailable),
    ],
)
def test_faults_that_only_their_words_tell_apart(server, model, status, said, kind):
    server.will_say(failure(status, said))
    with pytest.raises(kind):
        model.complete(HELLO)


def test_a_server_that_says_not_to_retry_is_obeyed(server, model):
    server.will_say(failure(503, headers={"x-should-retry": "false"}), "Hi")
    with pytest.raises(ModelError, match="it went wrong"):
        model.complete(HELLO)


@pytest.mark.parametrize(
    "cause",
    [{"details": {"error_code": "enforced_spend_limit_reached"}}, {"type": "billing_error"}],
)
def test_anthropics_spending_limit_is_no_rate_limit(server, cause):
    server.will_say(failure(429, **cause), "Hi")
    with pytest.raises(ModelUnavailable, match="out of credit"):
        open_model(server.spec("anthropic")).complete(HELLO)


@pytest.mark.parametrize("stop", ["schema_enforcement_failed", "pause_turn"])
def test_the_calls_of_a_reply_that_anthropic_did_not_finish_are_dropped(server, stop):
    server.will_say(anthropic_message(tool_use("shell", {"command": "rm a"}), stop=stop), "Hi")
    reply = open_model(server.spec("anthropic")).call(HELLO, Offer(functions=[]))
    assert (reply.text, reply.calls) == ("Hi", [])


@pytest.mark.parametrize("status", [200, 403])
def test_a_blocked_request_is_not_sent_again_and_does_not_stop_the_run(server, status):
    blocked = openai_response(status="failed")
    blocked.body["error"] = {"code": "misalignment_policy_violation", "message": "No."}
    server.will_say(Raw(blocked.body, status), "Hi")
    with pytest.raises(ModelError, match="blocked the request") as raised:
        open_model(server.spec()).call(HELLO, Offer(functions=[], screen=(8, 8)))
    assert type(raised.value) is ModelError


@pytest.mark.parametrize(("code", "requests"), [("server_error", 5), ("image_too_large", 1)])
def test_a_failed_response_is_paid_for_again_only_if_that_may_help(server, code, requests):
    failed = openai_response(status="failed")
    failed.body["error"] = {"code": code, "message": "No."}
    server.will_say(failed)
    with pytest.raises(ModelError, match=code):
        open_model(server.spec()).call(HELLO, Offer(functions=[], screen=(8, 8)))
    assert len(server.requests) == requests


def test_an_error_with_status_200_and_no_choices_is_named(server):
    server.will_say(failure(200, "the provider went away"))
    with pytest.raises(ModelError, match=r"broke off.*went away"):
        open_model(server.spec()).complete(HELLO)


def test_a_redirect_is_followed_only_within_the_server(server, model):
    def within(request):
        return Raw(b"", 307, {"location": request.path})

    with closing(ScriptedServer()) as other:
        other.will_say("Hi")
        server.will_say(within, "Hi", Raw(b"", 307, {"location": other.url}))
        assert model.complete(HELLO).text == "Hi"
        with pytest.raises(ModelUnavailable, match=f"redirects to {other.url}"):
            model.complete(HELLO)
    assert other.requests == []


@pytest.mark.parametrize("status", [200, 500])
def test_a_reply_that_is_too_large_is_refused_however_it_is_packed(server, model, status):
    packed = gzip.compress(b" " * (MAX_REPLY_BYTES + 1), 1)
    server.will_say(Raw(packed, status, {"content-encoding": "gzip"}), "Hi")
    with pytest.raises(ModelError, match="more than 8,000,000 bytes"):
        model.complete(HELLO)
    assert model.complete(HELLO).text == "Hi"


def test_a_reply_that_trickles_in_has_a_deadline(server, model, monkeypatch):
    monkeypatch.setattr(transport, "time", SimpleNamespace(monotonic=iter([0, 1201]).__next__))
    server.will_say("Hi")
    with pytest.raises(ModelError, match="did not finish a reply within 1200 seconds"):
        model.complete(HELLO)


def test_a_proxy_setting_that_cannot_be_used_is_named(server, provider, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "gopher://me:hunter2@127.0.0.1")
    for name in ("all_proxy", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(ModelUnavailable, match="ALL_PROXY") as raised:
        open_model(server.spec(provider))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"results": [{"index": 0, "relevance_score": NaN}]}', "gave no ranking"),
        (b"[" * 100_000, "gave no ranking"),
        (b" " * (MAX_REPLY_BYTES + 1), "more than 8,000,000 bytes"),
    ],
    ids=["not a number", "deep", "large"],
)
def test_a_reward_server_must_send_scores(server, body, cause):
    server.will_say(preferring("Ask"), Raw(body))
    assert ServedRewardModel(server.url).score("It broke.", ["Ask."]) == [1]
    with pytest.raises(ModelError, match=cause):
        ServedRewardModel(server.url).score("It broke.", ["Ask."])
