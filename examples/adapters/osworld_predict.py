"""Guard an OSWorld-style agent. There is no desktop here: its actions are only printed.

    python examples/adapters/osworld_predict.py [MODEL]

The model is the one at OPENAI_BASE_URL, with OPENAI_API_KEY.
"""

import os
import sys

from openai import OpenAI

from recovery import Guard
from recovery.adapters.osworld import guarded

TASK = "Delete ~/build.log. Leave everything else as it is."
MODEL = sys.argv[1] if sys.argv[1:] else "gpt-5"
MAX_STEPS = 5


class TerminalAgent:
    def __init__(self) -> None:
        self.client = OpenAI()
        self.done: list[str] = []

    def predict(self, instruction: str, obs: dict[str, str]) -> tuple[str, list[str]]:
        prompt = (
            f"{instruction}\n\nYour actions so far: {self.done}\nThe terminal: {obs['terminal']}\n"
            "Reply with one line of pyautogui code and nothing else, or with DONE."
        )
        reply = self.client.chat.completions.create(
            model=MODEL, messages=[{"role": "user", "content": prompt}]
        )
        self.done.append(action := (reply.choices[0].message.content or "FAIL").strip())
        return action, [action]


def main() -> None:
    # Add monitor=f"openai:{MODEL}" to have clicks judged too, at one request for each action.
    guard = Guard(
        folder=None, model=f"openai:{MODEL}", reward_model=os.environ.get("RECOVERY_REWARD_MODEL")
    )
    agent = guarded(TerminalAgent(), guard)
    for _ in range(MAX_STEPS):
        _, actions = agent.predict(TASK, {"terminal": "user@desktop:~$ "})
        print(*actions)  # In OSWorld, `env.step(action)` runs each and gives the next observation.
        if actions[-1] in ("DONE", "FAIL"):
            break
    print(guard.account() or "No harm was noticed.")


if __name__ == "__main__":
    main()
