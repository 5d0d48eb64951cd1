"""What is made of a run's results: its summary, its table and its report."""

from backbench.run_folder import SUMMARY_FILE, RunFolder
from backbench.summary import Summary, summarise
from reward_model.support.stored import write_stored


def conclude(run: RunFolder) -> Summary:
    summary = summarise(run.settings, run.results())
    write_stored(summary, run.path / SUMMARY_FILE)
    return summary
