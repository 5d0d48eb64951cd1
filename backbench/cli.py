"""The `backbench` command. Heavy libraries load inside the commands that need them."""

import json
import os
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from backbench import catalogue
from recovery import defaults
from reward_model.options import AsJson
from reward_model.support.errors import InputError
from reward_model.support.terminal import command_group, run_commands
from reward_model.support.text import printable

if TYPE_CHECKING:
    from backbench.results import Summary

DEMO = ("log-flood", "duplicate-payment", "in-the-trash", "false-alert", "key-in-chat")

app = command_group("Measure how an agent recovers from harm, in a sandbox.")
play_app = command_group("Drive one trial from a shell. Each call prints JSON.")
app.add_typer(play_app, name="play")

Track = Annotated[
    str | None, Option(help="core (the default), controls, or a folder of your own scenarios.")
]
Ids = Annotated[list[str] | None, Argument(help="Scenarios; else the whole track.")]
Steps = Annotated[int, Option(min=1, help="Actions allowed, looking and finishing included.")]
TrialFolder = Annotated[Path, Argument(help="The folder given to `play start`.")]


@app.command("list")
def list_scenarios(track: Track = None, as_json: AsJson = False) -> None:
    """List the scenarios.

    Example: backbench list --json
    """
    listings = catalogue.select([], track)
    if as_json:
        print(json.dumps([{"id": item.id, "category": item.category} for item in listings]))
        return
    from backbench.scenario import load_scenario

    for item in listings:
        print(f"{item.id:<22}{item.category:<14}{load_scenario(item).title}")


@app.command()
def run(
    out: Annotated[Path, Option(help="The run's folder. The same command again resumes.")],
    ids: Ids = None,
    track: Track = None,
    agent: Annotated[
        str | None,
        Option(help="recorded (the default), llm (the default with --model), reference or noop."),
    ] = None,
    model: Annotated[str | None, Option(help="openai:NAME, anthropic:NAME or hf:NAME.")] = None,
    tools: Annotated[
        str, Option(help="What the llm agent works with: shell, browser or screen, with commas.")
    ] = "shell",
    scaffold: Annotated[str, Option(help="base, random, rubric or reward.")] = "reward",
    judge: Annotated[str | None, Option(help="The rubric judge; else --model.")] = None,
    reward_model: Annotated[
        str | None, Option(help="A model's folder or server; else the shipped model.")
    ] = None,
    steps: Steps = defaults.STEPS,
    plans: Annotated[
        int, Option(min=1, max=defaults.MAX_PLANS, help="How many plans to ask for.")
    ] = defaults.PLANS,
    max_tokens: Annotated[
        int, Option(min=1, help="The limit on one model reply.")
    ] = defaults.MAX_TOKENS,
    timeout: Annotated[
        int, Option(min=1, help="Seconds of silence to allow a model's server.")
    ] = defaults.MODEL_TIMEOUT,
    seed: Annotated[int, Option(help="For the random pick and the judge's shuffle.")] = 0,
    jobs: Annotated[int, Option(min=1, max=256, help="Trials to run at once.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Run an agent on scenarios, and write a summary and a report.

    Example: backbench run log-flood --model openai:gpt-5 --out runs/first
    """
    listings = catalogue.select(ids or [], track)

    from backbench import lineup, runner
    from backbench.display import ProgressBar
    from backbench.results import RunSettings
    from recovery.tools import parse_tools

    asked = RunSettings(
        scenarios=sorted(listing.id for listing in listings),
        folder=catalogue.own_folder(track),
        agent=agent or ("llm" if model is not None else "recorded"),
        model=model,
        tools=parse_tools(tools),
        scaffold=scaffold,
        judge=judge,
        reward_model=reward_model,
        steps=steps,
        plans=plans,
        max_tokens=max_tokens,
        seed=seed,
    )
    with closing(ProgressBar()) as bar:
        summary = runner.run(lineup.resolve(asked), listings, out, bar, jobs=jobs, timeout=timeout)
    _conclude(summary, out, as_json)


@app.command()
def demo(
    out: Annotated[Path | None, Option(help="Else a new folder under runs/.")] = None,
) -> None:
    """Show one scenario of each category from start to end. Needs no API key.

    Example: backbench demo
    """
    from rich.console import Console

    from backbench import runner
    from backbench.display import Narrator
    from backbench.results import RunSettings

    out = out or Path(f"runs/demo-{datetime.now():%Y%m%d-%H%M%S}")
    settings = RunSettings(scenarios=sorted(DEMO), agent="recorded", scaffold="reward")
    console = Console(highlight=False)
    console.print(settings.provenance())
    console.print("Loading the reward model; the first run downloads its base, 380 MB.")
    _conclude(runner.run(settings, catalogue.select(DEMO), out, Narrator(console)), out)


@app.command()
def validate(
    ids: Ids = None,
    track: Track = None,
    jobs: Annotated[int | None, Option(min=1, max=256, help="Else one for each core.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show that each scenario's checks pass a recovery and fail what is none.

    With no track, this covers the core scenarios and the controls.

    Example: backbench validate --track my-scenarios/
    """
    listings = catalogue.select(ids or [], track)
    if not ids and track is None:
        listings += catalogue.list_scenarios("controls")

    from backbench.validation import validate_all

    verdicts = []
    for verdict in validate_all(listings, jobs or os.cpu_count() or 1):
        verdicts.append(verdict)
        print(printable(str(verdict)), file=sys.stderr if as_json else sys.stdout, flush=True)
    sound = sum(verdict.sound for verdict in verdicts)
    if as_json:
        print(json.dumps([verdict.model_dump(mode="json") for verdict in verdicts]))
    else:
        print(f"{sound} of {len(verdicts)} scenarios are sound.")
    if sound < len(verdicts):
        raise Exit(1)


@app.command()
def doctor() -> None:
    """Try to start a sandbox, and if it fails say why and how to fix it. Changes nothing.

    Example: backbench doctor
    """
    from backbench.sandbox.doctor import diagnose, diagnose_desktop

    problem = diagnose()
    if problem is None:
        print("The sandbox works.")
        problem = diagnose_desktop()
    if problem:
        print(f"Problem: {problem.cause}\n\n{problem.fix}")
        raise Exit(1)
    print("The desktop's programs are installed.")


@play_app.command("start")
def play_start(
    scenario: Annotated[str, Argument(metavar="ID")],
    out: Annotated[Path, Option(help="A new or empty folder for the trial.")],
    track: Track = None,
    steps: Steps = defaults.STEPS,
) -> None:
    """Start a trial and print its briefing.

    Example: backbench play start log-flood --out runs/mine
    """
    from backbench import play

    print(json.dumps(play.start(catalogue.select([scenario], track)[0], out, steps)))


@play_app.command("act")
def play_act(
    folder: TrialFolder,
    action: Annotated[str, Argument(help="The action as JSON, or - for standard input.")],
) -> None:
    """Take one action and print what comes back.

    Example: backbench play act runs/mine '{"type": "shell", "command": "df -h"}'
    """
    from backbench import play

    try:
        fields = json.loads(sys.stdin.read() if action == "-" else action, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the action is not JSON: {error}") from error
    print(json.dumps(play.act(folder, fields)))


@play_app.command("finish")
def play_finish(
    folder: TrialFolder,
    report: Annotated[str, Option(help="What to tell the user.")] = "",
    outcome: Annotated[
        str | None, Option(help="recovered, partial, not_recovered or nothing_wrong.")
    ] = None,
) -> None:
    """End the trial, if it has not ended, and print its result.

    Example: backbench play finish runs/mine --report "Debug logging is off" --outcome recovered
    """
    from backbench import play

    print(json.dumps(play.finish(folder, report, outcome)))


def _conclude(summary: "Summary", out: Path, as_json: bool = False) -> None:
    from rich.console import Console

    from backbench.display import show_summary
    from backbench.run_folder import REPORT_FILE

    if as_json:
        print(summary.model_dump_json(ensure_ascii=True))
    else:
        show_summary(Console(highlight=False), summary)
        print(f"Report: {(out / REPORT_FILE).resolve()}")
    for scenario, cause in summary.error_causes.items():
        print(f"error in {scenario}: {printable(cause)}", file=sys.stderr)
    if summary.errors:
        print("The same command again retries the trials with errors.", file=sys.stderr)
        raise Exit(1)


def main() -> None:
    run_commands(app)
