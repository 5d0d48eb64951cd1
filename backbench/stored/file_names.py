"""The files of a run's folder. They stand apart so that `play act` loads nothing heavy."""

SETTINGS_FILE = "run.json"
RESULT_FILE = "result.json"
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"
