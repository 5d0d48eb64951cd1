"""Runs and comparisons as one file of preference data."""

import logging
from collections.abc import Sequence
from pathlib import Path

from backbench.compare.folder import COMPARISON_FILE, StoredComparison
from backbench.compare.judgments import judgments_of
from backbench.compare.outcomes import execution_pairs
from backbench.compare.records import FollowedPlan, question_about
from backbench.stored.file_names import SETTINGS_FILE
from backbench.stored.run_folder import StoredRun
from reward_model.preferences import Pair
from reward_model.support.errors import InputError
from reward_model.support.files import make_writable_folder, write_atomically
from reward_model.support.text import as_read

log = logging.getLogger(__name__)


def export(folders: Sequence[Path], out: Path) -> list[Pair]:
    if out.exists() or out.is_symlink():
        raise InputError(f"{out} exists; remove it, or choose another --out")
    runs, comparisons = [], []
    for folder in {folder.resolve(): folder for folder in folders}.values():
        if (folder / COMPARISON_FILE).is_file():
            comparisons.append(StoredComparison(folder))
        elif (folder / SETTINGS_FILE).is_file():
            runs.append(StoredRun(folder))
        else:
            raise InputError(
                f"{folder} is neither a run nor a comparison: "
                f"it has no {SETTINGS_FILE} or {COMPARISON_FILE}"
            )
    make_writable_folder(out.parent)
    executed = execution_pairs(runs)
    # A rater's answer to a question counts once, however many folders hold it.
    judged = {key: pair for stored in comparisons for key, pair in _judged_pairs(stored).items()}
    pairs = [*executed, *judged.values()]
    no_rivals = (
        "no round carried out two different plans; "
        "run several scaffolds that rank plans, or add --every-plan"
    )
    if not pairs:
        causes = [no_rivals] * bool(runs) + ["nothing has been judged"] * bool(comparisons)
        raise InputError(f"there is nothing to export: {'; '.join(causes)}")
    if runs and not executed:
        log.warning("the runs give no pairs: %s", no_rivals)
    write_atomically(out, "".join(pair.as_line() for pair in pairs))
    return pairs


def _judged_pairs(stored: StoredComparison) -> dict[tuple[str, str, str], Pair]:
    """As plans where a verifier could have chosen between them, and otherwise as they were seen.

    The keys are what was asked and of whom, since many questions may come to the same two plans.
    """
    plans: dict[str, dict[str, FollowedPlan]] = {}
    for a, b in stored.comparison.sides():
        if not (a.plan and b.plan and (question := question_about(a, b))):
            continue
        if a.plan.opening == b.plan.opening and a.plan.text != b.plan.text:
            plans.setdefault(question.key, {a.account: a.plan, b.account: b.plan})
    pairs: dict[tuple[str, str, str], Pair] = {}
    as_seen = 0
    situations: dict[str, str] = {}
    for key, said in judgments_of(stored).by_question.items():
        for pair in said:
            texts: dict[str, str] = {}
            if key in plans:
                first, second = plans[key][pair.a], plans[key][pair.b]
                situation = situations.setdefault(first.opening, first.situation)
                texts = {"situation": situation, "a": first.text, "b": second.text}
            as_seen += not texts
            pairs[key, pair.source, as_read(pair.rater or "")] = pair.model_copy(update=texts)
    if as_seen:
        log.warning(
            "%s: judgments exported as whole trajectories, since their sides did not follow two "
            "plans from one look-around: %d",
            stored.path,
            as_seen,
        )
    elif not pairs:
        log.warning("%s has no judgments yet", stored.path)
    return pairs
