"""Actions as functions that a model can call."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from recovery import prompts
from recovery.actions import LISTED_ACTIONS
from recovery.desktop_actions import SCREEN_HEIGHT, SCREEN_WIDTH
from recovery.models.protocol import Function, Offer
from recovery.tools import Calling, Tool, tool_for

READY = "ready"


def function_names(tools: Sequence[Tool], calling: Calling) -> list[str]:
    """The same throughout a trial, since a change would void the provider's cache."""
    chosen = [tool for tool in tools if (tool, calling) != ("screen", "computer")]
    names = [name for name, kind in LISTED_ACTIONS.items() if tool_for(kind) in (None, *chosen)]
    return [*names, READY]


def offer_for(tools: Sequence[Tool], calling: Calling) -> Offer:
    return Offer(
        functions=[_function(name) for name in function_names(tools, calling)],
        screen=(SCREEN_WIDTH, SCREEN_HEIGHT) if calling == "computer" else None,
    )


@cache
def _function(name: str) -> Function:
    lines = prompts.render("agent_functions", width=SCREEN_WIDTH, height=SCREEN_HEIGHT).splitlines()
    descriptions = dict(line.split(": ", 1) for line in lines)
    schema = LISTED_ACTIONS[name].model_json_schema() if name != READY else {"properties": {}}
    parameters = {
        "type": "object",
        "properties": {
            field: _plain(about) for field, about in schema["properties"].items() if field != "type"
        },
        "required": schema.get("required", []),
    }
    return Function(name=name, description=descriptions[name], parameters=parameters)


def _plain(about: dict[str, Any]) -> dict[str, Any]:
    """Without what chat templates and local servers' grammars trip over. It is checked anyway."""
    not_null = [option for option in about.get("anyOf", []) if option["type"] != "null"]
    merged = about | (not_null[0] if not_null else {})
    dropped = ("anyOf", "title", "pattern", "maxLength", "exclusiveMinimum")
    return {key: value for key, value in merged.items() if key not in dropped and value is not None}
