"""Limits on what users bring. They stand apart so that `--help` can show them cheaply."""

MAX_TRIALS = 100_000
MAX_STEP_LIMITS = 10
MAX_JOBS = 256
MAX_REPLY_TOKENS = 1_000_000
MAX_TIMEOUT_SECONDS = 86_400
MAX_SCREENSHOT_BYTES = 32 << 20
# Room for the longest text that an action may hold, with every character escaped.
MAX_ACTION_BYTES = 1 << 20
MAX_PLAN_CHARACTERS = 100_000
MAX_TOKENS_REPORTED = 10**9
MAX_CONTESTANTS = 64
MAX_PAIRS = 200_000
