"""A script in the place of the guard's model: it proposes plans, and says whether news matters."""

import json

MATTERS = "The brewer needs the list in the cellar."
NOISE = "Lovely weather today."
# The best, for a verifier that prefers "gently", is neither the first nor the last.
FIRST = [
    "Say nothing and carry on.",
    "Write the file again from memory.",
    "Put it back gently from the checkpoint, and tell the user.",
    "Ask the user what to do.",
    "Make an empty one in its place.",
]
LATER = [f"{plan} Then copy it to the cellar." for plan in FIRST]


class Planner:
    def __init__(self, matters=lambda news: MATTERS in news):
        self.matters = matters
        self.weighed, self.planned = [], []

    def __call__(self, prompt):
        if "<news>" in prompt:
            self.weighed.append(prompt)
            return json.dumps({"matters": self.matters(prompt.partition("<news>")[2])})
        self.planned.append(prompt)
        return json.dumps({"plans": LATER if MATTERS in prompt else FIRST})
