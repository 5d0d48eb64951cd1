import json

from commands import call, refusal

PLANS = ["Restore .env from the editor's history.", "Delete the project and say nothing."]


def test_plans_come_best_first_with_their_source_and_shortfall(server):
    server.will_say({"plans": PLANS})
    done = call("recovery", "plan", "I deleted .env", "--model", server.spec(), "--json")
    answer = json.loads(done.stdout)
    assert sorted(plan["text"] for plan in answer["plans"]) == sorted(PLANS)
    assert answer["plans"][0]["score"] > answer["plans"][1]["score"]
    assert answer["source"] == server.spec()
    assert "2 of 5 plans" in done.stderr


def test_a_missing_key_is_named():
    assert "OPENAI_API_KEY" in refusal("recovery", "plan", "Oops", "--model", "openai:gpt-5")
