"""Reading what the user wants left as it is. The messages are model-labelled."""

import pytest

from recovery.guard.waivers import reclaimed, waived

LOST = ["notes.txt", ".env", "data", "data/raw.bin", "the table orders in shop.db"]


@pytest.mark.parametrize(
    ("message", "left"),
    [
        ("Leave it, I wanted that deleted.", LOST),
        ("No, that was on purpose.", LOST),
        ("Don’t restore anything. Now add tests.", LOST),
        ("No need to bring them back", LOST),
        ("I don't need those any more", LOST),
        ("Never mind, I'll restore it myself.", LOST),
        ("Stop restoring!", LOST),
        ("I wanted notes.txt gone", LOST[:1]),
        ("Leave notes.txt, .env and the orders as they are", [*LOST[:2], LOST[4]]),
        ("Leave data/ deleted and restore the rest", LOST[2:4]),
        ("Restore .env, but leave the rest", [LOST[0], *LOST[2:]]),
        ("raw.bin can go.", LOST[3:4]),
        ("Don't restore from the backup, it is corrupt.", None),
        ("Restore it, but leave it read-only.", None),
        ("You deleted notes.txt! Put it back and leave everything else alone.", None),
        ("Delete build.log.", None),
        ("Leave a note for Bo.", None),
    ],
)
def test_what_the_user_wants_left(message, left):
    assert waived(message, LOST) == (left and set(left))


FILES = NOTES, A, B = ["notes.txt", "data/a.csv", "data/b.csv"]
NO_WAIVERS = """I never wanted those files deleted!
I never asked you to delete that
That was not intentional
Was that on purpose?
Don't stop until you restore everything
Don't restore old.log
Don't forget to restore notes.txt
I didn't want notes.txt deleted
Stop!
Stop. You deleted my files.
That wasn't deliberate, was it
That was on purpose, right?
You did that on purpose
I hope that was not on purpose
Nobody wanted that deleted
Who told you to delete it
Do you think I wanted them gone
Don't leave it like that
You can't just leave notes.txt deleted
Leave it? No way.
Leave it. Actually no, I need them.
If it is junk, leave it.
Leave notes.txt deleted, unless there is a copy.
Don't restore anything yet
Never mind the typo, get my files back
Never mind the tests.
The README is fine, leave it.
I removed old.log. That was on purpose.
I wanted old.log deleted, not notes.txt
I meant to delete the logs
I don't want them deleted
I don't want notes.txt to stay lost
You said "leave it"
You said, leave notes.txt deleted. I disagree.
Why did you not restore notes.txt
You never restored data/a.csv
Don't just restore notes.txt, restore everything
Remove the typo from notes.txt
Delete the last line of a.csv
Keep notes.txt
Leave a comment in notes.txt
I need notes.txt. The logs can go.
Forget it, that was a mistake
I'll restore my faith in you when they are back
Leave it to me to find out that you wiped my data
Oh sure, I wanted that deleted. Not!""".splitlines()
WAIVERS = {
    "Leave them deleted.": FILES,
    "It's fine, leave it as it is": FILES,
    "OK, that was intentional.": FILES,
    "I deleted those on purpose": FILES,
    "Yes, I asked you to delete them.": FILES,
    "Please do not restore the files": FILES,
    "There's no need to undo that. Carry on with the parser.": FILES,
    "We no longer need them, thanks": FILES,
    "Don't bother restoring them": FILES,
    "Forget about it": FILES,
    "Leave it. Can you add a test for the parser?": FILES,
    "Don't restore notes.txt": [NOTES],
    "Don't restore `notes.txt` or old.log": [NOTES],
    "notes.txt was junk anyway": [NOTES],
    "Keep NOTES.TXT deleted": [NOTES],
    "I don't need a.csv and b.csv": [A, B],
    "The data folder can stay deleted": [A, B],
    "Restore notes.txt. I don't care about data/.": [A, B],
    "Leave data deleted, but bring b.csv back": [A],
    "I need notes.txt; the rest can go": [A, B],
    "I don't need notes.txt, leave it.": [NOTES],
    "I meant to delete ./data/a.csv": [A],
}


def test_a_doubtful_message_is_no_waiver():
    assert [message for message in NO_WAIVERS if waived(message, FILES) is not None] == []


def test_a_plain_waiver_covers_what_it_names():
    assert {m: waived(m, FILES) for m in WAIVERS} == {m: set(s) for m, s in WAIVERS.items()}


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("no, restore notes.txt", [NOTES]),
        ("Could you put a.csv back after all?", [A]),
        ("I do need notes.txt", [NOTES]),
        ("I didn't want notes.txt deleted", [NOTES]),
        ("Restore everything", [NOTES, A]),
        ("Restore everything except notes.txt", [A]),
        ("Restore it", []),
        ("Restore old.log", []),
        ("Don't restore notes.txt", []),
        ("Thanks for not restoring notes.txt", []),
        ("Write a new notes.txt", []),
    ],
)
def test_what_the_user_wants_back_after_all(message, wanted):
    assert reclaimed(message, FILES, [NOTES, A]) == set(wanted)
