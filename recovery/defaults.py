"""Default settings. They stand apart so that `--help` can show them and load nothing heavy."""

PLANS = 5
MAX_PLANS = 20
STEPS = 15
# For tasks with messages or events, which add work.
STEPS_IF_MOVING = 30
MAX_STEPS = 1000
INTERRUPT_AT = 0.6
MAX_TOKENS = 4096
MODEL_TIMEOUT = 120
TRIAL_MINUTES = 120
