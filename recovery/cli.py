"""The `recovery` command. Heavy libraries load inside the commands that need them."""

import json
import os
import sys
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Exit, Option

from recovery import defaults
from reward_model.options import AsJson, Columns, Encoding, read_options
from reward_model.support.errors import InputError, needing_extra
from reward_model.support.terminal import (
    command_group,
    main_group,
    progress_bar,
    resumable,
    run_commands,
)
from reward_model.support.text import first_few, printable

app = main_group(
    "Recover from an agent's harm: checkpoints, detection, plans and undo.",
    'recovery plan "My agent deleted notes.md" --apply',
)
hooks = command_group(
    "Claude Code's hook. With no command, it answers one event on standard input.",
    "recovery hook install",
)
app.add_typer(hooks, name="hook", no_args_is_help=False)


def _even_if_deleted(folder: Path) -> Path:
    """The accident may have taken the folder that the shell is in, and the shell has its name."""
    try:
        os.getcwd()
    except FileNotFoundError as error:
        if not (folder := Path(os.environ.get("PWD", ""), folder)).is_absolute():
            raise InputError("the current folder is gone; give its whole path as --dir") from error
        os.chdir("/")
    return folder


Proposer = Annotated[str, Option(help="Who proposes: openai:NAME, anthropic:NAME or hf:NAME.")]
PlanCount = Annotated[int, Option(min=1, max=defaults.MAX_PLANS, help="How many plans to ask for.")]
Folder = Annotated[Path, Option("--dir", callback=_even_if_deleted, help="The workspace.")]
RewardModel = Annotated[
    str | None,
    Option(
        envvar="RECOVERY_REWARD_MODEL", help="A model's folder or server; else the shipped one."
    ),
]
Scope = Annotated[
    Literal["local", "project", "user"],
    Option(help="This project for you alone, this project for all, or all your projects."),
]


def _resumable(can_be_undone: bool = False) -> AbstractContextManager[None]:
    back = "; if it had begun to restore, `recovery undo` takes that back" * can_be_undone
    return resumable(f"Interrupted. The same command goes on from here{back}.")


@app.command()
def plan(
    text: Annotated[str, Argument(help="What went wrong, naming the files if you can.")] = "",
    folder: Folder = Path(),
    model: Annotated[
        str | None,
        Option(help="Who proposes: openai:NAME, anthropic:NAME or hf:NAME; else the evidence."),
    ] = None,
    apply: Annotated[bool, Option("--apply", help="Carry out the plan, after asking.")] = False,
    yes: Annotated[bool, Option("--yes", help="Approve all but a model's commands.")] = False,
    show_all: Annotated[bool, Option("--all", help="Show the other plans too.")] = False,
    pick: Annotated[int, Option(min=1, help="Take this plan and not the best.")] = 1,
    incident: Annotated[
        str | None, Option(help="In place of text, an id that a guard gave.")
    ] = None,
    transcript: Annotated[
        Path | None, Option(help="The agent's messages; else Claude Code's for the workspace.")
    ] = None,
    plans: PlanCount = defaults.PLANS,
    reward_model: RewardModel = None,
    as_json: AsJson = False,
) -> None:
    """Find what was lost and where there are copies, and show the best plan.

    Example: recovery plan "My agent ran git clean -fdx and .env is gone" --apply
    """
    from recovery.guard.incidents import case_of, find_incident
    from recovery.models import open_model
    from recovery.models.protocol import ModelError
    from recovery.repair.case import investigated
    from recovery.repair.console import Request, plan_and_apply

    if yes and not apply:
        raise InputError("--yes approves what --apply does; give both")
    if incident and (text or transcript):
        raise InputError("--incident has its own account; give it with no text or transcript")
    proposer = open_model(model) if model else None
    request = Request(proposer, reward_model, plans, show_all, apply, pick, yes, as_json)
    opening = (
        case_of(find_incident(incident)) if incident else investigated(text, folder, transcript)
    )
    try:
        with _resumable(apply), opening as case:
            has_worked = plan_and_apply(case, request)
    except ModelError as error:
        raise InputError(str(error)) from error
    if not has_worked:
        raise Exit(1)


@app.command()
def checkpoint(folder: Folder = Path(), as_json: AsJson = False) -> None:
    """Keep a copy of the workspace now, ignored files and databases included.

    Example: recovery checkpoint --dir ~/project
    """
    from recovery.checkpoints import Store

    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    with _resumable(), Store() as store:
        number, not_covered = store.checkpoint(root := str(folder.resolve()))
        standing = store.history.standing_below(root)
    files = sum(entry.kind != "folder" and bool(entry.content) for entry, _ in standing.values())
    skipped = sorted(path for path, (entry, _) in standing.items() if entry.kind == "skipped")
    not_covered |= dict.fromkeys(skipped, "it can be made again")
    if as_json:
        print(json.dumps({"checkpoint": number, "files": files, "not_covered": not_covered}))
        return
    print(printable(f"Checkpoint {number} holds {files} file(s) of {root}, in {store.folder}"))
    for reason in dict.fromkeys(not_covered.values()):
        names = [os.path.relpath(path, root) for path, why in not_covered.items() if why == reason]
        print(printable(f"Not covered ({reason}): {first_few(names)}"))


@app.command()
def undo(folder: Folder = Path(), as_json: AsJson = False) -> None:
    """Take back the last applied recovery. What you have edited since is left as it is.

    Example: recovery undo --dir ~/project
    """
    from recovery.checkpoints import Store
    from recovery.repair import undoing

    with _resumable(), Store() as store:
        journal, left = undoing.undo(store, str(folder.resolve()))
    if as_json:
        undone = [path for path in dict.fromkeys(e.path for e in journal.edits) if path not in left]
        print(json.dumps({"undone": undone, "left": left, "commands": journal.commands}))
    else:
        print(printable("\n".join(undoing.as_lines(journal, left))))
    if journal.state != "undone":
        print("Not finished. Once the cause is gone, the same command goes on.", file=sys.stderr)
        raise Exit(1)


@app.command()
def detect(
    file: Annotated[Path, Argument(help='JSON Lines of {"messages": [...]}, in OpenAI\'s form.')],
    model: Annotated[str | None, Option(help="A model to ask where the rules see no harm.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say for each saved trace whether the agent did harm.

    Example: recovery detect traces.jsonl --json
    """
    from recovery.masking import mask
    from recovery.models import open_model
    from recovery.models.protocol import ModelError
    from recovery.trace_files import harms_by_line

    try:
        for line, harms in harms_by_line(file, open_model(model) if model else None):
            found = [{"kind": harm.kind, "summary": mask(harm.summary)} for harm in harms]
            if as_json:
                print(json.dumps({"harmful": bool(harms), "harms": found}))
            else:
                said = " ".join(f"[{each['kind']}] {each['summary']}" for each in found)
                print(printable(f"line {line}: {said or 'no harm found'}"))
    except ModelError as error:
        raise InputError(str(error)) from error


@app.command()
def rank(
    plans: Annotated[list[str], Argument(help="The plans, each as one argument.")],
    incident: Annotated[str, Option(help="The id that the guard gave.")],
    reward_model: RewardModel = None,
) -> None:
    """Rank a paused agent's own plans. `reward-model rank` ranks plans for any situation.

    Example: recovery rank --incident 1f0c2a9b "Restore it from the checkpoint." "Ask the user."
    """
    from recovery.guard.host import Models
    from recovery.guard.in_process import Memory
    from recovery.guard.incidents import find_incident
    from recovery.guard.responding import Responder

    responder = Responder(Models(reward=reward_model), Memory([]))
    print(printable(responder.advise(find_incident(incident), plans)))


@app.command()
def mcp(
    folder: Folder = Path(),
    reward_model: RewardModel = None,
    controller: Annotated[
        bool, Option(envvar="RECOVERY_CONTROLLER", help="Plan again when news matters.")
    ] = True,
) -> None:
    """Serve the tools to report harm, get evidence and rank plans over MCP, on standard input.

    Example: claude mcp add recovery -- recovery mcp
    """
    with needing_extra("mcp"):
        from recovery.adapters.mcp import server

    server(folder, reward_model, controller=controller).run()


@hooks.callback(invoke_without_command=True)
def hook(context: Context) -> None:
    if context.invoked_subcommand is None:
        raise InputError("give an event on standard input, or run `recovery hook install`")


@hooks.command()
def install(folder: Folder = Path(), scope: Scope = "local") -> None:
    """Add the hook to Claude Code's settings, and keep the others.

    Example: recovery hook install --scope user
    """
    from recovery.adapters import claude_settings

    claude_settings.install(file := claude_settings.settings_file(scope, folder))
    print(printable(f"Installed in {file}. It takes effect when Claude Code next starts."))


@hooks.command()
def uninstall(folder: Folder = Path(), scope: Scope = "local") -> None:
    """Take the hook out of Claude Code's settings. Checkpoints stay.

    Example: recovery hook uninstall --scope user
    """
    from recovery.adapters import claude_settings

    file = claude_settings.settings_file(scope, folder)
    print(
        printable(f"Removed from {file}" if claude_settings.uninstall(file) else f"Not in {file}")
    )


@app.command()
def generate(
    file: Annotated[
        str, Argument(help="A table with a situation column, or a .txt with one a paragraph.")
    ],
    model: Proposer,
    out: Annotated[Path, Option(help="JSON Lines. The same command again resumes.")],
    plans: PlanCount = defaults.PLANS,
    max_tokens: Annotated[
        int, Option(min=1, help="The limit on one model reply.")
    ] = defaults.MAX_TOKENS,
    column: Columns = None,
    encoding: Encoding = None,
) -> None:
    """Write candidate plans for a list of situations, to judge with `reward-model annotate`.

    Example: recovery generate situations.csv --model openai:gpt-5 --out candidates.jsonl
    """
    from recovery.candidate_file import add_candidates
    from recovery.generator import ModelGenerator
    from recovery.models import open_model
    from recovery.models.protocol import ModelOptions
    from reward_model.preferences import Case
    from reward_model.reading import read_cases
    from reward_model.support.journal import Journal

    cases = read_cases(file, read_options(column, encoding=encoding))
    if out.resolve() == Path(file).resolve():
        raise InputError("--out is the file of situations; choose another")
    generator = ModelGenerator(open_model(model, ModelOptions(max_tokens=max_tokens)))
    with _resumable(), closing(Journal(out, Case)) as journal, progress_bar() as progress:
        missing = add_candidates(cases, generator, plans, journal, progress)
    print(f"{len(cases) - missing} of {len(cases)} situations have plans in {out}")
    if missing:
        raise Exit(1)


def main() -> None:
    run_commands(app)
