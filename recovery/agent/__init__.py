"""An agent that is a language model."""

from recovery.agent.model_agent import ModelAgent
from recovery.agent.reading import read_move

__all__ = ["ModelAgent", "read_move"]
