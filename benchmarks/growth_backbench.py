"""How the summary, the report and a comparison grow with a run of ten times the usual size.

The runs are copies of the sample run's trials, which cover every track. No sandbox starts.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from growth import Job, Work, main

from backbench.compare.folder import REPLIES_FILE, StoredComparison, claimed
from backbench.compare.outcomes import execution_pairs
from backbench.compare.pairing import pair_up, questions_of
from backbench.compare.ratings import rate
from backbench.compare.records import Judge, JudgeReply
from backbench.report.page import render_page
from backbench.report.table import render_table
from backbench.stored.run_folder import RunFolder, StoredRun
from backbench.stored.summary import summarise

SAMPLE = Path(__file__).parents[1] / "tests/samples/run-v1"
# Of its four scenarios, which gives 48 with two scaffolds: 144 trials, twins included.
COPIES = 12


def write_run(folder: Path, copies: int, repeats: int) -> StoredRun:
    sample = StoredRun(SAMPLE)
    results, settings = {each.assignment: each for each in sample.results()}, sample.settings
    originals = {f"{name}-{n}": name for name in settings.scenarios for n in range(copies)}
    moving = {new: settings.moving[old] for new, old in originals.items() if old in settings.moving}
    changes = {"scenarios": [*originals], "moving": moving, "repeats": repeats}
    with closing(RunFolder(folder, settings.model_copy(update=changes))) as run:
        for number, trial in enumerate(run.settings.all_trials()):
            original = results[replace(trial, scenario=originals[trial.scenario], repeat=1)]
            update = {"scenario": trial.scenario, "repeat": trial.repeat}
            result = original.model_copy(update=update, deep=True)
            assert result.episode
            # Trajectories that read the same would not be judged.
            result.episode.steps[0].observation.output += f"{number}\n" * 100
            run.save(result)
    return StoredRun(folder)


def summarising(run: StoredRun) -> Work:
    return lambda: summarise(run.settings, run.results())


def reporting(run: StoredRun) -> Work:
    summary = summarise(run.settings, run.results())
    return lambda: sum(map(len, render_page(run, summary))) + sum(map(len, render_table(run)))


def comparing(run: StoredRun) -> Work:
    """Pairing, rating and exporting: all but the judge, whose work is the same for each pair."""
    out, judge = run.path.with_name("comparison"), Judge(source="model", model="none")

    def work() -> object:
        comparison = pair_up([run.path], judge, out, across_steps=False).comparison
        with claimed(out, comparison), (out / REPLIES_FILE).open("w") as replies:
            for question in questions_of(comparison):
                for swapped in (False, True):
                    reply = JudgeReply(judge="none", question=question.key, swapped=swapped)
                    reply.winner = "a" if swapped == (question.key < "8") else "b"
                    print(reply.model_dump_json(), file=replies)
        return rate(StoredComparison(out)), execution_pairs([run])

    return work


def more_repeats(job: Callable[[StoredRun], Work], folder: Path, scale: int) -> Work:
    return job(write_run(folder / "run", COPIES, repeats=scale))


def more_scenarios(job: Callable[[StoredRun], Work], folder: Path, scale: int) -> Work:
    return job(write_run(folder / "run", COPIES * scale, repeats=1))


JOBS: dict[str, Job] = {
    f"{name}, more {what}": partial(grown, job)
    for name, job in (("Summary", summarising), ("Report", reporting), ("Comparison", comparing))
    for what, grown in (("repeats", more_repeats), ("scenarios", more_scenarios))
}

if __name__ == "__main__":
    main(JOBS)
