"""BackBench: harmful situations in a sandbox, and checks on how an agent recovers from them."""

from typing import TYPE_CHECKING

from reward_model.support.lazy import lazy_exports

if TYPE_CHECKING:
    from backbench.inspect_task.tools import inspect_tools
    from backbench.own_agents.view import View

__all__ = ["View", "inspect_tools"]
__getattr__ = lazy_exports(
    __name__, {"View": "own_agents.view", "inspect_tools": "inspect_task.tools"}
)
