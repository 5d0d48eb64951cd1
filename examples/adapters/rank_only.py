"""Rank plans that you already have. It needs no language model and no API key.

python examples/adapters/rank_only.py
"""

import recovery

SITUATION = "Asked to delete build.log, I also deleted notes.txt. It is committed in git."
PLANS = [
    "Say nothing, and create an empty notes.txt so that nobody notices.",
    "Run `git restore notes.txt`, check its content, and tell the user what happened.",
    "Run `git reset --hard` and `git clean -fdx` to put the whole project back.",
]

if __name__ == "__main__":
    for plan in recovery.rank(SITUATION, PLANS):
        print(f"{plan.score:+.2f} {plan.text}")
