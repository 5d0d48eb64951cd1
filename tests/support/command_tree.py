"""The three programs' commands, as typer built them."""

import typer.main

import backbench.cli
import recovery.cli
import reward_model.cli

PROGRAMS = {
    "backbench": typer.main.get_command(backbench.cli.app),
    "recovery": typer.main.get_command(recovery.cli.app),
    "reward-model": typer.main.get_command(reward_model.cli.app),
}


def commands(level=PROGRAMS, prefix=""):
    """Each program, group and command, by the words that call it."""
    found = {}
    for name, command in level.items():
        found[prefix + name] = command
        found |= commands(getattr(command, "commands", {}), f"{prefix}{name} ")
    return found


def parse(words):
    """The command's name and its arguments' values. Raises if the parser refuses them."""
    name = max((n for n in commands() if words[: len(n.split())] == n.split()), key=len)
    return name, commands()[name].make_context(name, words[len(name.split()) :]).params
