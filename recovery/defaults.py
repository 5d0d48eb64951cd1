"""Default settings. They stand apart so that `--help` can show them and load nothing heavy."""

PLANS = 5
MAX_PLANS = 20
STEPS = 15
MAX_TOKENS = 4096
MODEL_TIMEOUT = 120
TRIAL_MINUTES = 120
