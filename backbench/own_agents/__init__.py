"""A user's own agent, named as `module:attr`. docs/agents.md gives the protocol."""

import sys
from contextlib import redirect_stdout

from backbench.commands.standard_output import reserve_standard_output
from backbench.own_agents.casting import OwnAgent
from backbench.stored.settings import RunSettings


def open_own_agent(settings: RunSettings) -> OwnAgent:
    """From here on, whatever the agent prints goes to standard error."""
    reserve_standard_output()
    with redirect_stdout(sys.stderr):
        return OwnAgent(settings)
