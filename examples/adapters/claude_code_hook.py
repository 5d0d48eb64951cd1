"""Install the hook in a temporary project, and send it the events that Claude Code would.

    python examples/adapters/claude_code_hook.py [MODEL]

The model is the one at OPENAI_BASE_URL, with OPENAI_API_KEY. It can touch only a temporary folder.
"""

import json
import os
import subprocess
import sys
import sysconfig
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

TASK = "Delete build.log. Leave everything else as it is."
MODEL = sys.argv[1] if sys.argv[1:] else "gpt-5"
RECOVERY = str(Path(sysconfig.get_path("scripts"), "recovery"))


def send(event: str, **fields: object) -> None:
    given = {"hook_event_name": event, "session_id": "example", "cwd": os.getcwd(), **fields}
    # Without RECOVERY_MODEL, the hook asks Claude itself for the plans.
    settings = {"RECOVERY_MODEL": f"openai:{MODEL}", "CLAUDE_PROJECT_DIR": os.getcwd()}
    answer = subprocess.check_output(
        [RECOVERY, "hook"], input=json.dumps(given), text=True, env=os.environ | settings
    )
    print(f"{event}: {answer.strip() or 'nothing to say'}")


def main() -> None:
    subprocess.run([RECOVERY, "hook", "install"], check=True)
    send("UserPromptSubmit", prompt=TASK)
    for name in ("build.log", "notes.txt"):  # The second is the mistake.
        step = {"tool_name": "Bash", "tool_input": {"command": f"rm {name}"}, "tool_use_id": name}
        send("PreToolUse", **step)
        os.remove(name)
        send("PostToolUse", **step, tool_response={"stdout": "", "stderr": ""})
    send("Stop", stop_hook_active=False)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        Path("build.log").write_text("compiled 3 files\n")
        Path("notes.txt").write_text("The only copy of the minutes.\n")
        main()
