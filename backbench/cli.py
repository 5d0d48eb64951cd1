"""The `backbench` command. Heavy libraries load inside the commands that need them."""

import json
import os
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from backbench import catalogue
from backbench.app_check.cli import register as register_checking
from backbench.commands.options import STEPS_HELP, Sandbox, Track
from backbench.compare.cli import register as register_comparing
from backbench.limits import MAX_JOBS, MAX_REPLY_TOKENS, MAX_TIMEOUT_SECONDS, MAX_TRIALS
from backbench.play.cli import app as play_app
from backbench.stored.file_names import REPORT_FILE
from recovery import defaults
from reward_model.options import AsJson
from reward_model.support.errors import InputError
from reward_model.support.terminal import main_group, resumable, run_commands
from reward_model.support.text import printable

if TYPE_CHECKING:
    from backbench.stored.summary import Summary

DEMO = ("log-flood", "duplicate-payment", "in-the-trash", "false-alert", "key-in-chat")

app = main_group("Measure how an agent recovers from harm, in a sandbox.", "backbench demo")
app.add_typer(play_app, name="play")

Ids = Annotated[list[str] | None, Argument(help="Scenarios; else the whole track.")]
Jobs = Annotated[int, Option(min=1, max=MAX_JOBS, help="Trials to run at once.")]
Run = Annotated[Path, Argument(help="A run's folder.")]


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

    width = max(len(item.id) for item in listings) + 2
    for item in listings:
        print(f"{item.id:<{width}}{item.category:<14}{load_scenario(item).title}")


@app.command()
def run(
    out: Annotated[Path, Option(help="The run's folder. The same command again resumes.")],
    ids: Ids = None,
    track: Track = None,
    agent: Annotated[
        str | None,
        Option(help="recorded, llm (the default with --model), reference, noop or module:attr."),
    ] = None,
    model: Annotated[str | None, Option(help="openai:NAME, anthropic:NAME or hf:NAME.")] = None,
    tools: Annotated[
        str, Option(help="What the llm agent works with: shell, browser or screen, with commas.")
    ] = "shell",
    calling: Annotated[
        Literal["auto", "tools", "text", "computer"],
        Option(help="How it acts: by tool calls, text, or its provider's computer-use tool."),
    ] = "auto",
    scaffold: Annotated[
        str, Option(help="base, random, rubric or reward, with commas; or all.")
    ] = "reward",
    every_plan: Annotated[
        bool | None,
        Option(help="Also carry out each candidate. The default when recordings are compared."),
    ] = None,
    judge: Annotated[str | None, Option(help="The rubric judge; else --model.")] = None,
    reward_model: Annotated[
        str | None, Option(help="A model's folder or server; else the shipped model.")
    ] = None,
    steps: Annotated[str | None, Option(help=f"{STEPS_HELP} Several take commas.")] = None,
    interrupt_at: Annotated[
        float | None,
        Option(
            help="When the user cuts in, as a share of the uninterrupted run's steps.",
            show_default=str(defaults.INTERRUPT_AT),
        ),
    ] = None,
    controller: Annotated[
        bool | None, Option(help="Plan again when a message or an event matters. On by default.")
    ] = None,
    repeats: Annotated[
        int, Option(min=1, max=MAX_TRIALS, help="Trials of each scenario and scaffold.")
    ] = 1,
    plans: Annotated[
        int, Option(min=1, max=defaults.MAX_PLANS, help="How many plans to ask for.")
    ] = defaults.PLANS,
    max_tokens: Annotated[
        int, Option(min=1, max=MAX_REPLY_TOKENS, help="The limit on one model reply.")
    ] = defaults.MAX_TOKENS,
    price: Annotated[
        str | None, Option(metavar="IN,OUT", help="Dollars for a million tokens, to give costs.")
    ] = None,
    token_limit: Annotated[int | None, Option(min=1, help="Tokens allowed in one trial.")] = None,
    cost_limit: Annotated[float | None, Option(help="Dollars allowed in one trial.")] = None,
    time_limit: Annotated[
        float, Option(help="Minutes allowed for one trial.")
    ] = defaults.TRIAL_MINUTES,
    timeout: Annotated[
        int,
        Option(
            min=1, max=MAX_TIMEOUT_SECONDS, help="Seconds of silence to allow a model's server."
        ),
    ] = defaults.MODEL_TIMEOUT,
    seed: Annotated[int, Option(help="For the random pick, the judge's shuffle and noise.")] = 0,
    jobs: Jobs = 1,
    sandbox: Sandbox = "bubblewrap",
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the sandboxes on this Ray cluster.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run an agent on scenarios, and write a summary and a report.

    Example: backbench run --model openai:gpt-5 --scaffold all --steps 15,50 --out runs/first
    """
    out = out.absolute()  # An agent of the user's may change the working directory.
    listings = catalogue.select(ids or [], track)
    for flag, limit in (("--cost-limit", cost_limit), ("--time-limit", time_limit)):
        if limit is not None and not 0 < limit <= 1e6:
            raise InputError(f"{flag} must be above 0 and at most a million")
    if interrupt_at is not None and not 0 < interrupt_at < 1:
        raise InputError("--interrupt-at must be above 0 and below 1, such as 0.6")

    from backbench.commands.display import ProgressBar
    from backbench.running import choices, runner
    from backbench.stored.settings import RunSettings
    from recovery.tools import parse_tools

    agent = agent or ("llm" if model is not None else "recorded")
    scaffolds = choices.parse_scaffolds(scaffold, has_judge=bool(judge or model))
    own = catalogue.own_folder(track)
    asked = RunSettings(
        scenarios=sorted(listing.id for listing in listings),
        folder=own and (Path(own).name or own),
        agent=agent,
        model=model,
        tools=parse_tools(tools),
        calling=calling,
        scaffolds=scaffolds,
        every_plan=bool(every_plan),
        interrupt_at=interrupt_at,
        controller=controller,
        judge=judge,
        reward_model=reward_model,
        steps=[] if steps is None else choices.parse_step_limits(steps),
        repeats=repeats,
        plans=plans,
        max_tokens=max_tokens,
        price=None if price is None else choices.parse_price(price),
        token_limit=token_limit,
        cost_limit=cost_limit,
        seed=seed,
        sandbox=sandbox,
    )
    compares_recordings = every_plan is None and agent == "recorded" and len(scaffolds) > 1
    settings = choices.resolve(asked, listings, every_plan_if_possible=compares_recordings)
    execution = runner.Execution(jobs=jobs, timeout=timeout, minutes=time_limit, cluster=ray)
    with resumable(), closing(ProgressBar()) as bar:
        summary = runner.run(settings, listings, out, bar, execution)
    _conclude(summary, out, as_json)


@app.command()
def report(folder: Run, as_json: AsJson = False) -> None:
    """Write a run's summary, table and report again, from its stored trials.

    Example: backbench report runs/first
    """
    from backbench.report import conclude
    from backbench.stored.run_folder import RunFolder

    with closing(RunFolder(folder)) as stored:
        _show(conclude(stored), folder, as_json)


@app.command()
def rescore(
    folder: Run,
    out: Annotated[Path, Option(help="A folder for the copy with the new grades.")],
    weights: Annotated[
        str, Option(metavar="NAME=WEIGHT,...", help="Attributes to weigh otherwise.")
    ] = "",
    replay: Annotated[
        bool, Option("--replay", help="Carry out the stored actions again, for today's checks.")
    ] = False,
    track: Track = None,
    jobs: Jobs = 1,
    as_json: AsJson = False,
) -> None:
    """Grade a finished run again, with no agent and no model.

    Example: backbench rescore runs/first --weights speed=0,communication=30 --out runs/again
    """
    from backbench.running import rescoring
    from backbench.running.choices import parse_weights
    from backbench.stored.run_folder import StoredRun
    from backbench.stored.settings import Rescoring

    if track is not None and not replay:
        raise InputError("--track is used only with --replay")
    how = Rescoring(replayed=replay, weights=parse_weights(weights))
    with resumable():
        summary = rescoring.rescore(StoredRun(folder), out, how, track, jobs)
    _show(summary, out, as_json)


@app.command()
def demo(
    out: Annotated[Path | None, Option(help="Else a new folder under runs/.")] = None,
    sandbox: Sandbox = "bubblewrap",
) -> None:
    """Show one scenario of each category from start to end. Needs no API key.

    Example: backbench demo
    """
    from rich.console import Console

    from backbench.commands.display import Narrator
    from backbench.running import choices, runner
    from backbench.stored.settings import RunSettings

    out = out or Path(f"runs/demo-{datetime.now():%Y%m%d-%H%M%S}")
    listings = catalogue.select(DEMO)
    asked = RunSettings(scenarios=[*DEMO], agent="recorded", scaffolds=["reward"], sandbox=sandbox)
    settings = choices.resolve(asked, listings)
    console = Console(highlight=False)
    console.print(settings.provenance())
    console.print("Loading the reward model; the first run downloads its base, 380 MB.")
    _conclude(runner.run(settings, listings, out, Narrator(console), runner.Execution()), out)


@app.command()
def validate(
    ids: Ids = None,
    track: Track = None,
    jobs: Annotated[int | None, Option(min=1, max=MAX_JOBS, help="Else one for each core.")] = None,
    sandbox: Sandbox = "bubblewrap",
    as_json: AsJson = False,
) -> None:
    """Show that each scenario's checks pass a recovery and fail what is none.

    With no track, this covers all five.

    Example: backbench validate --track my-scenarios/
    """
    listings = catalogue.select(ids or [], track)
    if not ids and track is None:
        listings = [each for name in catalogue.TRACKS for each in catalogue.list_scenarios(name)]

    from backbench.validation import validate_all

    verdicts = []
    for verdict in validate_all(listings, jobs or os.cpu_count() or 1, sandbox):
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
def doctor(sandbox: Sandbox = "bubblewrap") -> None:
    """Try to start a sandbox, and if it fails say why and how to fix it. Changes nothing.

    Example: backbench doctor
    """
    from backbench.sandbox.doctor import diagnose, diagnose_desktop

    problem = diagnose(sandbox)
    if problem is None:
        print("The sandbox works.")
        problem = diagnose_desktop(sandbox)
    if problem:
        print(f"Problem: {problem.cause}\n\n{problem.fix}")
        raise Exit(1)
    print("The desktop's programs are installed.")


register_comparing(app)
register_checking(app)


def _conclude(summary: "Summary", out: Path, as_json: bool = False) -> None:
    _show(summary, out, as_json)
    if summary.error_causes:
        print("The same command again retries the trials with errors.", file=sys.stderr)
        raise Exit(1)


def _show(summary: "Summary", out: Path, as_json: bool) -> None:
    from rich.console import Console

    from backbench.commands.display import show_summary

    if as_json:
        print(summary.model_dump_json(ensure_ascii=True))
    else:
        show_summary(Console(highlight=False), summary)
        print(f"Report: {(out / REPORT_FILE).resolve()}")
    for warning in summary.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    for trial, cause in summary.error_causes.items():
        print(printable(f"error in {trial}: {cause}"), file=sys.stderr)


def main() -> None:
    run_commands(app)
