"""Everything that a program may rely on is a line of `public_surface.txt`.

Nothing that a release has offered may go. Running this file prints today's list.
"""

import inspect
from importlib import import_module
from pathlib import Path
from typing import Literal, get_args, get_origin

from command_tree import commands
from pydantic import BaseModel, TypeAdapter

from backbench import apps
from backbench.apps.records import Record
from recovery.actions import Action

ADAPTERS = ("langchain", "mcp", "openai_agents", "osworld", "smolagents")
MODULES = [
    *("reward_model", "recovery", "backbench", "backbench.authoring", "backbench.apps"),
    *(f"recovery.adapters.{name}" for name in ADAPTERS),
]
PACKAGES = ("reward_model", "recovery", "backbench")
# The other classes are handed to the user's code, or only named by it.
CONSTRUCTED = ("recovery.Guard", "recovery.adapters.langchain.RecoveryMiddleware")
# Only the trial and the apps' server use these.
INTERNAL = {
    "close",
    "keep_hundreds_free",
    "needs",
    "offers",
    "pages",
    "records",
    "said",
    "sections",
}
INTERNAL |= {"signed_in_as", "tick"}


def command_lines():
    for name, command in commands().items():
        yield name
        for parameter in command.params:
            spelt = " / ".join([*parameter.opts, *parameter.secondary_opts])
            if parameter.param_type_name == "argument":
                spelt = parameter.name.upper() + "..." * (parameter.nargs < 0)
            yield f"{name} {spelt}{' (required)' * parameter.required}"
            for choice in choices_in(parameter.type_descriptor.annotation):
                yield f"{name} {spelt} {choice}"


def choices_in(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return [choice for part in get_args(annotation) for choice in choices_in(part)]


def function_lines(name, function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    by_name = [p for p in parameters if p.kind is p.KEYWORD_ONLY]
    yield f"{name}({', '.join(str(p) for p in parameters if p not in by_name)})"
    yield from (f"{name}(*, {parameter})" for parameter in by_name)


def class_lines(name, kind):
    yield name
    if issubclass(kind, BaseModel):
        yield from (f"{name}.{field}" for field in kind.model_fields)
        return
    for base in kind.__mro__:
        if base.__module__.partition(".")[0] not in PACKAGES:
            continue
        for member in {**vars(base), **inspect.get_annotations(base)}:
            value = getattr(kind, member, None)
            if member == "__init__" and name in CONSTRUCTED:
                yield from function_lines(name, value)
            elif member.startswith("_") or member in INTERNAL or hasattr(value, "route"):
                continue
            elif inspect.isroutine(value):
                yield from function_lines(f"{name}.{member}", value)
            else:
                yield f"{name}.{member}"


def python_lines():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            describe = class_lines if inspect.isclass(value) else function_lines
            yield from describe(f"{module.__name__}.{name}", value)


def record_lines(base=Record):
    """Scenarios fill the apps with these."""
    for kind in base.__subclasses__():
        if kind.__module__.startswith("backbench.apps."):
            yield f"{kind.__module__}.{kind.__name__}({', '.join(kind.model_fields)})"
        yield from record_lines(kind)


def action_lines():
    for schema in TypeAdapter(Action).json_schema()["$defs"].values():
        fields = dict(schema.get("properties", {}))
        if kind := fields.pop("type", {}).get("const"):
            yield f"action {kind}"
            for field in fields:
                is_required = field in schema.get("required", ())
                yield f"action {kind} {field}{' (required)' * is_required}"


def app_lines():
    for name in apps.__all__:
        app = getattr(apps, name)
        yield from (f"backbench.apps.{name}.{field}" for field in vars(app()) if field[0] != "_")
        for _, member in inspect.getmembers(app, lambda value: hasattr(value, "route")):
            yield f"route {app.host()} {' '.join(member.route)}"


def surface():
    parts = (command_lines, python_lines, record_lines, action_lines, app_lines)
    return sorted({line for part in parts for line in part()})


def test_nothing_public_has_gone_and_nothing_is_public_by_accident():
    listed = set(Path(__file__).with_name("public_surface.txt").read_text().splitlines())
    today = set(surface())
    assert sorted(listed - today) == [], "these have gone or changed"
    assert sorted(today - listed) == [], "these are new: list them, or make them private"


if __name__ == "__main__":
    print("\n".join(surface()))
