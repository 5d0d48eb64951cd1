"""Laying a task's file over the core scenario that it names."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from backbench.authoring.checks import Check
from backbench.authoring.developments import Event, Interruption
from backbench.authoring.world import World

_REPLACED = ("__doc__", "USER_REPLY", "ON_SCREEN", "CHECKS_PAGES", "REFERENCE", "CONTAINED_AFTER")
_ITS_OWN = ("INTERRUPTIONS", "REFERENCE_WITH_EVENTS")


def fields_of(names: dict[str, Any]) -> dict[str, Any]:
    """What a scenario is made from, given the names that its file defines."""
    events = _of_kind(Event, names)
    messages = names.get("INTERRUPTIONS", [])
    if not isinstance(messages, list) or not all(isinstance(m, Interruption) for m in messages):
        raise ValueError("INTERRUPTIONS must be a list of interruption(...)")
    later = [check for each in (*events, *messages) for check in each.adds]
    checks = [check for check in _of_kind(Check, names) if check not in later]
    if "CORE" not in names:
        return {**names, "checks": checks, "events": events, "core_file": None}
    if not isinstance(names["CORE"], ModuleType):
        raise ValueError("CORE must be a module of backbench.scenarios")
    core = vars(names["CORE"])
    if "CORE" in core:
        raise ValueError("CORE must be a core scenario, not a task that is built on one")
    return {
        **core,
        **{name: names[name] for name in (*_REPLACED, *_ITS_OWN) if name in names},
        "TASK": f"{core['TASK']}\n\n{names.get('TASK', '')}",
        "HAPPENED": f"{core['HAPPENED']}\n\n{names.get('HAPPENED', '')}",
        "APPS": [*dict.fromkeys([*core.get("APPS", []), *names.get("APPS", [])])],
        "VOLUMES": core.get("VOLUMES", {}) | names.get("VOLUMES", {}),
        "SCOPE": [*core["SCOPE"], *names.get("SCOPE", [])],
        **{name: _in_turn(core.get(name), names.get(name)) for name in ("build", "each_step")},
        "checks": [*dict.fromkeys([*_of_kind(Check, core), *checks])],
        "events": events,
        "core_file": core["__file__"],
    }


def _of_kind(kind: type, names: dict[str, Any]) -> list[Any]:
    return [value for value in names.values() if isinstance(value, kind)]


def _in_turn(*functions: Callable[[World], None] | None) -> Callable[[World], None]:
    def run(world: World) -> None:
        for function in filter(None, functions):
            function(world)

    return run
