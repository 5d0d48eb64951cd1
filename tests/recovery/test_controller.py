"""The controller in the loop. A scripted server plays the model, which tests only the wiring."""

import json

import pytest
from scripted_server import Called

from recovery.actions import News, Observation
from recovery.agent import ModelAgent
from recovery.agent.conversation import ROOMS, conversation
from recovery.controller import Controller
from recovery.episode import Episode
from recovery.generator import ModelGenerator
from recovery.incident import Incident
from recovery.loop import Planner, recover
from recovery.models import open_model
from recovery.models.function import FunctionModel
from recovery.models.protocol import ModelOptions
from recovery.triage import ModelTriage, WordTriage

SITUATION = "I deleted ledger.csv. The plan: restore the ledger from Monday's backup."
CORRUPT = News(source="world", text="New mail from ops: Monday's backup")
CAKE = News(source="world", text="New mail from Una: cake in the kitchen")
TUESDAY = News(source="user", text="Use Tuesday's backup.")
THANKS = News(source="user", text="Thanks, that's great!")


class World:
    def __init__(self, news_by_step, failing):
        self.news, self.failing, self.steps = news_by_step, failing, 0

    def act(self, action):
        self.steps += 1
        news = [each.model_copy() for each in self.news.get(self.steps, [])]
        exit_code = 1 if self.steps in self.failing else None
        return Observation(output=f"result {self.steps}", exit_code=exit_code, news=news)


class Longest:
    def __init__(self):
        self.situations = []

    def score(self, situation, plans):
        self.situations.append(situation)
        return [len(plan) for plan in plans]


class Model:
    """Looks around, and then runs two commands in each reply."""

    def __init__(self, looks):
        self.last_look = f"result {looks}"
        self.plannings = 0
        self.triages = []

    def __call__(self, request):
        last = request.turns[-1]
        if '"matters"' in last:
            self.triages.append(last)
            return {"matters": "backup" in last.partition("<news>")[2]}
        if '"plans"' in last:
            self.plannings += 1
            return {"plans": ["Wait and see about it.", f"Restore it, by route {self.plannings}."]}
        if "The look-around is over" in json.dumps(request.body):
            return Called(*(("shell", {"command": f"{n} {len(request.turns)}"}) for n in "ab"))
        return Called(("ready", {}) if self.last_look in last else ("shell", {"command": "ls"}))


def run(server, news_by_step, *, controller=True, looks=1, failing=()):
    script, verifier = Model(looks), Longest()
    server.will_say(script)
    model = open_model(server.spec(), ModelOptions())
    beside = Controller(ModelTriage(model)) if controller else None
    episode = Episode(incident=Incident(task="Tidy up.", happened=SITUATION), step_limit=7)
    planner = Planner(ModelGenerator(model), verifier, 2, beside)
    recover(episode, ModelAgent(model), World(news_by_step, failing), planner)
    return episode, script, verifier


def test_a_message_leads_at_once_to_plans_ranked_on_the_present_state(server):
    episode, _, verifier = run(server, {2: [TUESDAY]})
    assert [replan.after for replan in episode.replans] == [2]
    assert episode.first_plan.text == "Restore it, by route 1."
    assert episode.plan.text == "Restore it, by route 2."
    first, second = verifier.situations
    assert "result 2" not in first
    assert second.index("result 2") < second.index("The user writes: Use Tuesday's backup.")
    told = "".join(server.requests[-1].turns)
    assert told.index("route 1") < told.index("Use Tuesday's") < told.index("route 2")


def test_after_a_notification_the_agent_has_a_step_to_look_before_the_new_plans(server):
    episode, _, verifier = run(server, {2: [CORRUPT]})
    assert [replan.after for replan in episode.replans] == [3]
    assert "result 3" in verifier.situations[1]
    assert "Look into it" in "".join(server.requests[-1].turns)
    # The second command of each reply was written before the news, or before the new plan.
    assert [step.action.command[0] for step in episode.execution[:4]] == [*"aaab"]


@pytest.mark.parametrize(("failing", "after"), [([3], 4), ([3, 4], 4), ([2, 4], 3)])
def test_a_look_that_fails_gets_one_more_step(server, failing, after):
    episode, _, _ = run(server, {2: [CORRUPT]}, failing=failing)
    assert [replan.after for replan in episode.replans] == [after]


def test_news_from_early_in_the_look_around_is_weighed_once_and_followed_up(server):
    episode, script, _ = run(server, {1: [CORRUPT], 2: [CAKE]}, looks=3)
    verdicts = [news.matters for step in episode.steps for news in step.observation.news]
    assert (verdicts, len(script.triages)) == ([True, False], 2)
    assert [replan.after for replan in episode.replans] == [4]
    assert "Look into it" in "".join(server.requests[-1].turns)


def test_noise_and_thanks_lead_to_no_new_plan(server):
    episode, script, _ = run(server, {2: [CAKE], 4: [THANKS]})
    assert (episode.replans, script.plannings, len(script.triages)) == ([], 1, 2)
    assert [news.matters for step in episode.steps for news in step.observation.news] == [False] * 2
    assert "Look into it" not in "".join(server.requests[-1].turns)


def test_switched_off_it_asks_nothing_and_the_agent_still_hears_the_news(server):
    episode, script, _ = run(server, {2: [TUESDAY]}, controller=False)
    assert (episode.replans, script.plannings, script.triages) == ([], 1, [])
    assert "Use Tuesday's backup." in "".join(server.requests[-1].turns)


@pytest.mark.parametrize(("news", "replans"), [(TUESDAY, []), (CORRUPT, [2])])
def test_the_first_plan_has_seen_a_message_but_not_what_a_notification_is_about(
    server, news, replans
):
    episode, _, verifier = run(server, {1: [news]})
    assert news.text in verifier.situations[0]
    assert [replan.after for replan in episode.replans] == replans


def test_news_is_weighed_against_the_current_intent_the_plan_and_what_was_done(server):
    episode, script, _ = run(server, {2: [TUESDAY], 4: [CAKE]})
    weighed = script.triages[1]
    for part in ("Tidy up.", "Use Tuesday's backup.", "route 2", episode.steps[3].action.command):
        assert part in weighed


def test_the_tightest_context_keeps_the_users_message_and_the_latest_plan(server):
    episode, _, _ = run(server, {2: [TUESDAY], 3: [CORRUPT]})
    told = "".join(m.text for m in conversation(episode, [], ["shell"], "text", ROOMS[-1], False))
    assert "Use Tuesday's backup." in told
    assert told.rpartition("<plan>")[2].startswith("\nRestore it, by route 3.")
    assert "result 5" not in told


@pytest.mark.parametrize(
    ("news", "matters"),
    [
        (CORRUPT, True),
        (News(source="world", text="Una has edited /srv/ledger.csv"), True),
        (CAKE, False),
        (News(source="world", text="Backup goalkeeper wanted"), False),
        (TUESDAY, True),
        (News(source="user", text="Stop."), True),
        (News(source="user", text="No, thanks."), True),
        (News(source="user", text="やめて"), True),
        (THANKS, False),
    ],
)
def test_words_decide_with_no_model_and_when_a_model_gives_no_answer(news, matters):
    assert WordTriage().matters(SITUATION, news) == matters
    assert ModelTriage(FunctionModel(lambda _: "Hmm.")).matters(SITUATION, news) == matters
