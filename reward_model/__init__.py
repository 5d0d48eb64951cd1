"""What people prefer in a recovery plan: the rubric, preference data, training and scoring."""

from typing import TYPE_CHECKING

from reward_model.support.lazy import lazy_exports

if TYPE_CHECKING:
    from reward_model.model import RewardModel
    from reward_model.support.errors import InputError

__all__ = ["InputError", "RewardModel"]
__getattr__ = lazy_exports(__name__, {"InputError": "support.errors", "RewardModel": "model"})
