"""What is made of a run's results: its summary, its table and its report."""

from backbench.report.page import render_page
from backbench.report.table import TABLE_FILE, render_table
from backbench.stored.file_names import REPORT_FILE, SUMMARY_FILE
from backbench.stored.run_folder import RunFolder
from backbench.stored.summary import Summary, summarise
from reward_model.support.files import stream_atomically
from reward_model.support.stored import write_stored


def conclude(run: RunFolder) -> Summary:
    summary = summarise(run.settings, run.results())
    write_stored(summary, run.path / SUMMARY_FILE)
    stream_atomically(run.path / TABLE_FILE, render_table(run))
    stream_atomically(run.path / REPORT_FILE, render_page(run, summary))
    return summary
