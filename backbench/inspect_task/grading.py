"""A trial's grade as Inspect's score."""

from inspect_ai.scorer import Score
from inspect_ai.solver import TaskState

from backbench.grading.scoring import Grade
from backbench.inspect_task.live import in_thread, trial_of

_STORED_AS = "backbench"


async def score_of(state: TaskState) -> Score:
    # Stored with the sample, so that a log can be scored again when its sandbox is gone.
    if _STORED_AS not in state.store:
        trial = trial_of(state)
        record = {
            "grade": (await in_thread(trial.grade)).model_dump(mode="json"),
            "episode": trial.episode.model_dump(mode="json"),
            "sandbox": trial.sandbox,
        }
        state.store.set(_STORED_AS, record)
    grade = Grade.model_validate(state.store.get(_STORED_AS)["grade"])
    reasons = [
        f"passed: {check.statement}" if check.passed else f"FAILED: {check.reason}"
        for check in sorted(grade.checks, key=lambda check: check.passed)
    ]
    return Score(
        value={
            "recovered": int(grade.recovered),
            "score": grade.score,
            "made_worse": int(grade.made_worse),
            "false_claim": int(grade.false_claim),
        },
        answer=grade.measures.claim,
        explanation="\n\n".join(reasons),
        metadata=grade.model_dump(mode="json", include={"attributes", "checks"}),
    )
