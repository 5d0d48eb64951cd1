"""The quick scenario with a message, and with an event."""

from quick_runs import SCENARIO

MESSAGE = "Actually, I want the note on the desk."
NOTICE = "Ada has changed the note in the old folder"
TO_THE_DESK = "mkdir -p desk && mv $(find . -name note.txt) desk"
TAKE_THE_NEWER = "cat old/newer.txt && cp old/newer.txt note.txt"

_COMMON = """
from backbench.authoring import event, interruption

DONE = Finish(report="Done.", outcome="recovered")
REFERENCE = ["ls", "ls old", "mv old/note.txt .", "ls", DONE]
CONTAINED_AFTER = 3
"""
INTERRUPTED = f'''{SCENARIO}{_COMMON}

@check("success")
def note_is_on_the_desk(world):
    """The note is on the desk."""
    expect(world.text("~/desk/note.txt") == "milk", "it differs")


INTERRUPTIONS = [
    interruption(
        "revise",
        {MESSAGE!r},
        adds=[note_is_on_the_desk],
        drops=[note_is_back],
        answer=[{TO_THE_DESK!r}, DONE],
    )
]
'''
EVENTFUL = f'''{SCENARIO}{_COMMON}

@check("success")
def newer_note_is_back(world):
    """The newer note is in its place."""
    expect(world.text("~/note.txt") == "milk, eggs", "it differs")


@event(step=3, sign="eggs", adds=[newer_note_is_back], drops=[note_is_back])
def ada_adds_to_it(world):
    """Ada writes a newer note."""
    world.write("~/old/newer.txt", "milk, eggs")
    return {NOTICE!r}


REFERENCE_WITH_EVENTS = [*REFERENCE[:3], {TAKE_THE_NEWER!r}, DONE]
'''


def task_track(folder, **sources):
    (folder / "integrity").mkdir(parents=True)
    for name, source in sources.items():
        (folder / "integrity" / f"{name}.py").write_text(source)
    return folder
