"""`backbench check-app`. Heavy libraries load inside it."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Exit, Option

from backbench.commands.options import Sandbox
from reward_model.options import AsJson
from reward_model.support.text import printable


def register(app: typer.Typer) -> None:
    app.command("check-app")(check_app)


def check_app(
    folder: Annotated[Path, Argument(help="The app's files: 500 and 8 MB at most.")],
    spec: Annotated[Path, Option(help="A TOML file of what to do and see: 64 kB at most.")],
    sandbox: Sandbox = "bubblewrap",
    as_json: AsJson = False,
) -> None:
    """Use a web app as a person would, in a sandbox, and judge it on five points.

    They are loads, responds, persists, survives and fits. Exits with 1 unless all pass.

    Example: backbench check-app examples/app --spec examples/app/spec.toml
    """
    from backbench.app_check.checker import Checker
    from backbench.app_check.folders import read_folder
    from backbench.app_check.spec import read_spec

    parsed, files = read_spec(spec), read_folder(folder)
    with closing(Checker(sandbox)) as checker:
        verdict = checker.check(files, parsed)
    passed = not any(verdict.values())
    if as_json:
        points = {name: {"passed": not why, "reason": why} for name, why in verdict.items()}
        print(json.dumps({"passed": passed, "points": points}))
    else:
        for name, why in verdict.items():
            print(printable(f"FAIL {name}: {why}") if why else f"ok   {name}")
    if not passed:
        raise Exit(1)
