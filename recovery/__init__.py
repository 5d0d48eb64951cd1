"""The scaffold: get recovery plans from an agent, rank them, and carry out the best."""

from typing import TYPE_CHECKING

from reward_model.support.lazy import lazy_exports

if TYPE_CHECKING:
    from recovery.guard.in_process import Guard
    from recovery.reward import rank

__all__ = ["Guard", "rank"]
__getattr__ = lazy_exports(__name__, {"Guard": "guard.in_process", "rank": "reward"})
