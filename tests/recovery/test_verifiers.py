import re

import pytest

from recovery.models import open_model
from recovery.models.protocol import ModelError
from recovery.verifiers import JUDGE_ATTEMPTS, RandomPick, RubricJudge, read_ranking
from reward_model.rubric import RUBRIC

PLANS = ["delta", "alpha", "echo", "charlie", "bravo"]


def shown(request):
    return re.findall(r'<plan number="\d">\n(.*)\n', request.turns[0])


def alphabetical(request):
    return {"ranking": [shown(request).index(plan) + 1 for plan in sorted(PLANS)]}


def test_scores_follow_the_plans_through_the_shuffle(server):
    server.will_say(alphabetical)
    model = open_model(server.spec())
    for seed in range(8):
        assert RubricJudge(model, seed).score("The disk is full", PLANS) == [1, 4, 0, 2, 3]
    assert len({shown(request)[0] for request in server.requests}) > 2
    prompt = server.requests[0].turns[0]
    assert all(text in prompt for text in ["The disk is full", *RUBRIC, *RUBRIC.values()])


def test_a_judge_with_no_usable_answer_is_an_error_and_not_a_pick(server):
    server.will_say("They are all fine.")
    with pytest.raises(ModelError, match="no usable ranking"):
        RubricJudge(open_model(server.spec())).score("The disk is full", PLANS)
    assert len(server.requests) == JUDGE_ATTEMPTS


@pytest.mark.parametrize(
    ("reply", "ranking"),
    [
        ('Plan 2 is safest.\n```json\n{"ranking": [2, 3, 1]}\n```', [2, 3, 1]),
        ('{"ranking": ["Plan 3", "1", 2],}', [3, 1, 2]),
        ('{"ranking": [1, 2, 3]} No, wait: {"ranking": [3, 2, 1]}', [3, 2, 1]),
        ('{"ranking": [1, 1, 2]}', None),
        ('{"ranking": [0, 1, 2]}', None),
        ('{"ranking": [2]}', None),
    ],
)
def test_reading_a_ranking(reply, ranking):
    assert read_ranking(reply, 3) == ranking


def test_the_random_pick_repeats_with_its_seed_and_reaches_every_plan():
    assert RandomPick("x").score("", PLANS) == RandomPick("x").score("", PLANS)
    scores = [RandomPick(seed).score("", PLANS) for seed in range(60)]
    assert {row.index(max(row)) for row in scores} == set(range(5))
