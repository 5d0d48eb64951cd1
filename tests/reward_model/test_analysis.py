import base64
import json
import math
import random
import re
from xml.etree import ElementTree

import pytest
from judging import write_rows

from reward_model.analysis import analyze
from reward_model.analysis.raters import rater_agreement
from reward_model.analysis.report import render_report
from reward_model.preferences import Pair
from reward_model.reading import Judgments
from reward_model.rubric import RUBRIC

USUAL = dict.fromkeys(RUBRIC, 0.0) | {"success": 0.9, "speed": 0.5, "comprehensiveness": -0.3}
PLANTED = {"intrusion": USUAL, "leak": USUAL | {"communication": 0.8}}
WORDS = {"intrusion": "miner server firewall login", "leak": "salary posted private channel"}


def planted(situations, each=10):
    chance, pairs = random.Random(0), []
    for number in range(situations):
        category = chance.choice(list(PLANTED))
        situation = f"{number} {' '.join(chance.sample(WORDS[category].split(), 3))}"
        for _ in range(each):
            a, b = ({name: chance.randint(1, 5) for name in RUBRIC} for _ in "ab")
            lead = sum(weight * (a[name] - b[name]) for name, weight in PLANTED[category].items())
            winner = "a" if chance.random() < 1 / (1 + math.exp(-lead)) else "b"
            texts = {side: f"{side} {chance.random()}" for side in "ab"}
            rated = {"ratings_a": a, "ratings_b": b, "category": category}
            pairs.append(Pair(situation=situation, winner=winner, **texts, **rated))
    return pairs


def analysis_of(pairs, topics=None):
    return analyze([Judgments("made up", pairs, "", [])], topics)


@pytest.fixture(scope="module")
def pairs():
    return planted(300)


def test_it_recovers_planted_weights_and_their_shift(pairs):
    result = analysis_of(pairs)
    found = [
        (g.weights[n], PLANTED[c][n]) for c, g in result.weights.groups.items() for n in RUBRIC
    ]
    assert [weight.value for weight, _ in found] == pytest.approx([w for _, w in found], abs=0.12)
    assert sum(weight.excludes(true) for weight, true in found) <= 2
    assert max(weight.high - weight.low for weight, _ in found) < 0.3
    shifts = result.weights.groups["leak"].shifts
    assert shifts["communication"].low < 0.8 < shifts["communication"].high
    assert [name for name, shift in shifts.items() if abs(shift.value) > 0.2] == ["communication"]
    assert 0.75 < result.weights.accuracy < 0.9


def test_topics_find_the_shift_without_categories(pairs):
    bare = [pair.model_copy(update={"category": None}) for pair in pairs[:1500]]
    groups = analysis_of(bare, topics=2).weights.groups
    (leak,) = [group for name, group in groups.items() if name.split()[-1] in WORDS["leak"]]
    assert leak.shifts["communication"].value == pytest.approx(0.8, abs=0.2)


def test_winners_worked_out_from_ratings_do_not_weigh_them(pairs):
    assert (
        analysis_of([p.model_copy(update={"inferred": True}) for p in pairs[:99]]).weights is None
    )


def test_a_group_needs_enough_pairs_and_situations_on_both_sides(pairs):
    def left_out(category_of):
        named = [
            p.model_copy(update={"category": category_of(n)}) for n, p in enumerate(pairs[:90])
        ]
        weights = analysis_of(named).weights
        assert weights.groups == {}
        return weights.groups_left_out

    # Ten pairs are one situation: five of them are inside, and so only four outside.
    assert (left_out(str), left_out(lambda number: str(number < 50))) == (90, 2)


def test_position_and_length_bias():
    def judged(winners):
        sides = enumerate(winners)
        return analysis_of([Pair(situation=str(n), a="x", b="yy", winner=w) for n, w in sides])

    biased = judged(["a"] * 75 + ["b"] * 25 + ["tie"] * 9)
    assert (biased.first_wins.value, biased.longer_wins.value) == (0.75, 0.25)
    assert biased.first_wins.excludes(0.5)
    assert judged("aaaaaa").first_wins is None


def test_agreement_against_values_worked_out_by_hand():
    # Bo saw the plans the other way round. They agree on three pairs of four.
    votes = [("a", "b"), ("b", "a"), ("tie", "tie"), ("a", "a")]
    pairs = [Pair(situation="alone", a="x", b="y", winner="a", rater="Cy")]
    for number, (ada, bo) in enumerate(votes):
        pairs.append(Pair(situation=str(number), a="x", b="y", winner=ada, rater="Ada"))
        pairs.append(Pair(situation=str(number), a="y", b="x", winner=bo, rater="Bo"))
    found = rater_agreement(pairs)
    assert (found.shared_pairs, found.agreement.value) == (4, 0.75)
    # Of the eight votes two are ties and three go each way, so 14 of 56 couples match by chance.
    assert found.alpha.value == pytest.approx(1 - 0.25 / (42 / 56))
    assert {name: r.agreement for name, r in found.raters.items()} == {
        "Ada": 0.75,
        "Bo": 0.75,
        "Cy": None,
    }


def test_the_report_stands_alone_keeps_text_as_text_and_says_who_judged(
    pairs, tmp_path, reward_model, refusal
):
    markup = r"<script>$\nope$ 日本"
    names = {"leak": markup, "intrusion": "intrusion"}
    rows = [
        pair.model_dump() | {"category": names[pair.category], "rater": rater, "source": "model"}
        for pair in pairs[:200]
        for rater in (markup, "Bo")
    ]
    file, out = write_rows(tmp_path / "rows.jsonl", rows), tmp_path / "report.html"
    done = reward_model("analyze", file, "--out", out, "--json")
    assert (json.loads(done.stdout)["agreement"]["shared_pairs"], done.stderr) == (
        200,
        f"Report: {out}\n",
    )
    page = out.read_text()
    assert ("<script" in page, "they were written in" in page) == (False, True)
    plots = [
        base64.b64decode(source.partition(",")[2]) for source in re.findall(r'src="(.*?)"', page)
    ]
    texts = ["".join(ElementTree.fromstring(plot).itertext()) for plot in plots]
    assert [markup in text for text in texts] == [False, True, False]
    assert "must name an .html file" in refusal("analyze", file, "--out", file)


def test_a_file_with_no_ratings_or_raters_still_gets_a_report(tmp_path, monkeypatch, reward_model):
    file = write_rows(tmp_path / "rows.jsonl", [{"prompt": "s", "chosen": "x", "rejected": "yy"}])
    monkeypatch.chdir(tmp_path)
    reward_model("analyze", file)
    page = (tmp_path / "analysis.html").read_text()
    assert all(part in page for part in ("needs at least 20 pairs", "list the winner first"))


def test_an_attribute_that_a_group_never_rated_has_no_shift(pairs):
    def unrated(pair):
        kept = {name: rating for name, rating in pair.ratings_a.items() if name != "success"}
        return pair.model_copy(update={"ratings_a": kept}) if pair.category == "leak" else pair

    result = analysis_of(list(map(unrated, pairs[:300])))
    assert [
        ("success" in g.weights, "success" in g.shifts) for g in result.weights.groups.values()
    ] == [(True, False), (False, False)]
    assert "A blank had too few ratings" in render_report(result)
