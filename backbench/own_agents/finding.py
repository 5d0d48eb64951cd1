"""From `module:attr` to a way of making one agent for each trial."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from backbench.own_agents.calling import AgentError, Caller
from reward_model.support.errors import one_line

_FORMS = "give a function of one view, or a class with act(view) or predict(instruction, obs)"


def find(caller: Caller) -> object:
    spec = caller.spec
    place, _, name = spec.rpartition(":")
    is_file = place.endswith(".py")
    if not all(map(str.isidentifier, (name if is_file else f"{place}.{name}").split("."))):
        raise AgentError(f"cannot read the agent {spec!r}; give module:attr or file.py:attr")
    found: Any = _import_file(Path(place), caller) if is_file else _import_module(place, caller)
    home = getattr(found, "__file__", None) or place
    for part in name.split("."):
        if not caller(hasattr, found, part):
            raise AgentError(f"{home} has no {name}")
        found = getattr(found, part)
    return found


def maker_of(found: Any, caller: Caller) -> tuple[Callable[[], Any], Any]:
    """What makes an agent, and one that it made, to look at."""
    is_factory = callable(found) and not has_methods(found) and _takes(found)
    if not (inspect.isclass(found) or is_factory):
        _require_agent(found, caller.spec)
        try:
            return partial(deepcopy, found), deepcopy(found)
        except Exception as error:
            raise AgentError(
                f"each trial needs an agent of its own, and {caller.spec} cannot be copied "
                f"({one_line(error)}); name its class, or a function that makes one"
            ) from error
    if not _takes(found):
        raise AgentError(f"{caller.spec} needs arguments; name a function that makes one with none")
    made = caller(found)
    _require_agent(made, f"what {caller.spec} makes")
    # A plain function is shared when it is named, so it may be here too.
    if is_factory and not inspect.isfunction(made) and caller(found) is made:
        raise AgentError(f"{caller.spec} returns the same agent each time; make a new one")
    return found, made


def method(agent: object, name: str) -> Callable[..., Any] | None:
    found = getattr(agent, name, None)
    return found if callable(found) else None


def has_methods(agent: object) -> bool:
    return bool(method(agent, "act") or method(agent, "predict"))


def is_osworld(agent: object) -> bool:
    act = method(agent, "act")
    return bool(method(agent, "predict")) and not (act and _takes(act, "view"))


def _require_agent(agent: Any, called: str) -> None:
    act = method(agent, "act") or agent
    if inspect.isclass(agent) or not (is_osworld(agent) or (callable(act) and _takes(act, "view"))):
        raise AgentError(f"{called} is no agent; {_FORMS}")
    propose = method(agent, "propose_plans")
    if propose and not _takes(propose, "view", "count"):
        raise AgentError(f"{called} has a propose_plans that does not take (view, count)")


def _takes(function: Callable[..., Any], *arguments: str) -> bool:
    try:
        signature = inspect.signature(function)
    except ValueError:  # It is built in, and does not say.
        return True
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    try:
        signature.bind(*arguments)
    except TypeError:
        return False
    # A decorator's `*args` would make every function look like a factory.
    hides_them = inspect.Parameter.VAR_POSITIONAL in kinds and inspect.isfunction(function)
    return bool(arguments) or not hides_them


def _import_module(name: str, caller: Caller) -> object:
    sys.path.insert(0, str(Path.cwd()))
    top = name.partition(".")[0]
    if top not in sys.modules and importlib.util.find_spec(top) is None:
        raise AgentError(f"there is no module {top} in {Path.cwd()}, and none is installed")
    return caller(importlib.import_module, name)


def _import_file(path: Path, caller: Caller) -> ModuleType:
    file = path.expanduser().resolve()
    name = f"_own_{file.stem}" if file.stem in sys.modules else file.stem
    spec = importlib.util.spec_from_file_location(name, file)
    if not (file.is_file() and spec and spec.loader):
        raise AgentError(f"there is no file {file}")
    # As for a script, so that it can import its neighbours.
    sys.path.insert(0, str(file.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    caller(spec.loader.exec_module, module)
    return module
