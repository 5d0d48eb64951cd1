"""An agent that is a language model."""

from recovery.agent.model_agent import ModelAgent

__all__ = ["ModelAgent"]
