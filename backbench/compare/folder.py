"""A comparison's folder. It holds all that rating and exporting need, without the runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from backbench.compare.records import Comparison, JudgeReply
from reward_model.preferences import Pair
from reward_model.support.errors import InputError
from reward_model.support.files import MAX_FILE_BYTES, held_folder, write_atomically
from reward_model.support.journal import read_journal
from reward_model.support.stored import is_there, read_stored

COMPARISON_FILE = "comparison.json"
ANSWERS_FILE = "judgments.jsonl"
REPLIES_FILE = "replies.jsonl"
RATINGS_FILE = "ratings.json"


class StoredComparison:
    """For reading, which is safe while the judging goes on."""

    def __init__(self, path: Path) -> None:
        if not (path / COMPARISON_FILE).is_file():
            raise InputError(f"{path} is not a comparison's folder: it has no {COMPARISON_FILE}")
        self.path = path
        self.comparison = read_stored(Comparison, path / COMPARISON_FILE)
        answers, replies = path / ANSWERS_FILE, path / REPLIES_FILE
        self.answers = read_journal(answers, Pair) if is_there(answers) else []
        self.replies = read_journal(replies, JudgeReply) if is_there(replies) else []
        judge = self.comparison.judge
        others = {p.source for p in self.answers if judge.model or p.source != judge.source}
        if strangers := [*others, *(r.judge for r in self.replies if r.judge != judge.model)]:
            raise InputError(
                f"{path} is judged by {judge}, but also holds other judgments ({strangers[0]}); "
                "keep each kind in its own folder"
            )


@contextmanager
def claimed(path: Path, comparison: Comparison) -> Iterator[None]:
    """Start or resume a comparison, for one command at a time."""
    content = f"{comparison.model_dump_json(indent=2)}\n".encode()
    if len(content) > MAX_FILE_BYTES:  # It could not be read again.
        raise InputError(f"the trajectories hold over {MAX_FILE_BYTES >> 20} MiB; give fewer runs")
    with held_folder(path, "command") as files:
        if (path / COMPARISON_FILE).exists():
            _require_continuation(StoredComparison(path), comparison)
        elif files:
            raise InputError(f"{path} holds other files; choose a new or empty folder")
        (path / RATINGS_FILE).unlink(missing_ok=True)  # It is about to be out of date.
        write_atomically(path / COMPARISON_FILE, content)
        yield


def _require_continuation(stored: StoredComparison, now: Comparison) -> None:
    """Runs and trials may be added, since a judgment is kept by what was shown."""
    if not stored.answers and not stored.replies:
        return
    before = stored.comparison
    dropped = {each.run for each in before.contestants} - {each.run for each in now.contestants}
    if before.judge != now.judge:
        held = f"judgments by {before.judge}"
    elif dropped:
        held = f"a comparison that includes {min(dropped)}"
    elif before.across_steps and not now.across_steps:
        held = "a comparison made with --across-steps"
    else:
        return
    raise InputError(
        f"{stored.path} holds {held}; repeat its command to resume, or choose another --out"
    )
