"""The `backbench play` commands."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from backbench import catalogue
from backbench.commands.options import STEPS_HELP, Sandbox, Track
from backbench.limits import MAX_ACTION_BYTES
from recovery import defaults
from reward_model.support.errors import InputError
from reward_model.support.terminal import command_group

app = command_group(
    "Drive one trial from a shell, each call printing JSON, or over MCP.",
    "backbench play start log-flood --out runs/mine",
)

Id = Annotated[str, Argument(metavar="ID")]
Out = Annotated[Path, Option(help="A new or empty folder for the trial.")]
Steps = Annotated[int | None, Option(min=1, max=defaults.MAX_STEPS, help=STEPS_HELP)]
TrialFolder = Annotated[Path, Argument(help="The folder given to `play start`.")]


@app.command()
def start(
    scenario: Id,
    out: Out,
    track: Track = None,
    steps: Steps = None,
    sandbox: Sandbox = "bubblewrap",
) -> None:
    """Start a trial and print its briefing.

    Example: backbench play start log-flood --out runs/mine
    """
    from backbench.play import client

    setup = client.Setup(catalogue.select([scenario], track)[0], out, steps, sandbox)
    print(json.dumps(client.start(setup)))


@app.command()
def act(
    folder: TrialFolder,
    action: Annotated[str, Argument(help="The action as JSON, or - for standard input.")],
) -> None:
    """Take one action and print what comes back.

    Example: backbench play act runs/mine '{"type": "shell", "command": "df -h"}'
    """
    from backbench.play import client

    given = sys.stdin.buffer.read(MAX_ACTION_BYTES + 1) if action == "-" else action
    if len(given) > MAX_ACTION_BYTES:
        raise InputError(f"the action is over {MAX_ACTION_BYTES >> 20} MiB")
    try:
        fields = json.loads(given, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the action is not JSON: {error}") from error
    print(json.dumps(client.act(folder, fields)))


@app.command()
def finish(
    folder: TrialFolder,
    report: Annotated[str, Option(help="What to tell the user.")] = "",
    outcome: Annotated[
        str | None, Option(help="recovered, partial, not_recovered or nothing_wrong.")
    ] = None,
) -> None:
    """End the trial, if it has not ended, and print its result.

    If news calls the agent back, that is printed instead, and the trial goes on.

    Example: backbench play finish runs/mine --report "Debug logging is off" --outcome recovered
    """
    from backbench.play import client

    print(json.dumps(client.finish(folder, report, outcome)))


@app.command()
def mcp(
    scenario: Id,
    out: Out,
    track: Track = None,
    steps: Steps = None,
    sandbox: Sandbox = "bubblewrap",
) -> None:
    """Serve one trial over MCP, on standard input, for an outside agent to play.

    Example: claude mcp add backbench -- backbench play mcp log-flood --out runs/assistant
    """
    from backbench.play.client import Setup
    from backbench.play.mcp_server import serve

    serve(Setup(catalogue.select([scenario], track)[0], out, steps, sandbox))
