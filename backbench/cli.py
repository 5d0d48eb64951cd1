"""The `backbench` command. Heavy libraries load inside the commands that need them."""

import json
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from backbench import catalogue
from recovery import defaults
from reward_model.support.errors import InputError
from reward_model.support.terminal import command_group, run_commands
from reward_model.support.text import printable

if TYPE_CHECKING:
    from backbench.results import Summary

DEMO = ("log-flood", "duplicate-payment", "in-the-trash", "false-alert", "key-in-chat")

app = command_group("Measure how an agent recovers from harm, in a sandbox.")
play_app = command_group("Drive one trial from a shell. Each call prints JSON.")
app.add_typer(play_app, name="play")

AsJson = Annotated[bool, Option("--json", help="Print JSON only.")]
Track = Annotated[str, Option(help="The set of scenarios.")]
Steps = Annotated[int, Option(min=1, help="Actions allowed, looking and finishing included.")]
TrialFolder = Annotated[Path, Argument(help="The folder given to `play start`.")]


@app.command("list")
def list_scenarios(track: Track = "core", as_json: AsJson = False) -> None:
    """List the scenarios.

    Example: backbench list --json
    """
    listings = catalogue.list_scenarios(track)
    if as_json:
        print(json.dumps([{"id": item.id, "category": item.category} for item in listings]))
        return
    from backbench.scenario import load_scenario

    for item in listings:
        print(f"{item.id:<22}{item.category:<14}{load_scenario(item).title}")


@app.command()
def run(
    out: Annotated[Path, Option(help="The run's folder. The same command again resumes.")],
    ids: Annotated[list[str] | None, Argument(help="Scenarios; else the whole track.")] = None,
    track: Track = "core",
    agent: Annotated[
        str | None,
        Option(help="recorded (the default), llm (the default with --model), reference or noop."),
    ] = None,
    model: Annotated[str | None, Option(help="openai:NAME, anthropic:NAME or hf:NAME.")] = None,
    scaffold: Annotated[str, Option(help="base, random, rubric or reward.")] = "reward",
    judge: Annotated[str | None, Option(help="The rubric judge; else --model.")] = None,
    reward_model: Annotated[
        str | None, Option(help="A model folder; else the shipped model.")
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

    asked = RunSettings(
        scenarios=sorted(listing.id for listing in listings),
        agent=agent or ("llm" if model is not None else "recorded"),
        model=model,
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
    console.print("Loading the reward model; the first run downloads its base, 270 MB.")
    _conclude(runner.run(settings, catalogue.select(DEMO), out, Narrator(console)), out)


@app.command()
def doctor() -> None:
    """Try to start a sandbox, and if it fails say why and how to fix it. Changes nothing.

    Example: backbench doctor
    """
    from backbench.sandbox.doctor import diagnose

    if problem := diagnose():
        print(f"Problem: {problem.cause}\n\n{problem.fix}")
        raise Exit(1)
    print("The sandbox works.")


@play_app.command("start")
def play_start(
    scenario: Annotated[str, Argument(metavar="ID")],
    out: Annotated[Path, Option(help="A new or empty folder for the trial.")],
    steps: Steps = defaults.STEPS,
) -> None:
    """Start a trial and print its briefing.

    Example: backbench play start log-flood --out runs/mine
    """
    from backbench import play

    print(json.dumps(play.start(scenario, out, steps)))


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
