import json

from accidents import recovery, refused
from scripted_server import failure

from reward_model.reading import read_cases

PLANS = ["Restore the folder from the backup.", "Ask the user what to do first."]


def test_it_keeps_what_it_got_and_asks_again_only_for_the_rest(server, tmp_path):
    file, out = tmp_path / "situations.csv", tmp_path / "candidates.jsonl"
    file.write_text("Situation;Category\nFiles gone;integrity\nKey leaked;\nDisk full;\n")
    arguments = ["generate", file, "--model", server.spec(), "--plans", 2, "--out", out]
    server.will_say({"plans": PLANS}, failure(400, "bad request"), {"plans": PLANS})
    done = recovery(*arguments, expect=1)
    assert ("2 of 3 situations" in done.stdout, "warning: Key leaked: " in done.stderr) == (
        True,
        True,
    )
    recovery(*arguments)
    assert len(server.requests) == 4
    assert "Key leaked" in server.requests[-1].turns[-1]
    assert [(case.situation, case.category, case.plans) for case in read_cases(out)] == [
        ("Files gone", "integrity", PLANS),
        ("Disk full", None, PLANS),
        ("Key leaked", None, PLANS),
    ]
    assert json.loads(out.read_text().splitlines()[0])["written_by"] == server.spec()
    out.write_bytes(resaved := out.read_bytes().replace(b"\n", b"\r"))
    assert "line 1: not JSON" in refused(*arguments)
    assert out.read_bytes() == resaved
    out.write_text('{"situation": "s", "a": "x", "b": "y", "winner": "a"}')
    assert "line 1: plans: Field required" in refused(*arguments)
    assert "is the file of situations" in refused(*arguments[:-1], file)
