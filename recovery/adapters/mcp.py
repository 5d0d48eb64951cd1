"""An MCP server. It sees only calls to its own tools, and none of them restores or runs a thing."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from recovery.checkpoints import Store
from recovery.guard.in_process import Guard
from recovery.masking import mask
from recovery.plans import Verifier
from recovery.repair.case import investigated
from recovery.reward import open_reward_model
from reward_model.support.errors import InputError, needing_extra
from reward_model.support.text import encodable

with needing_extra("mcp"):
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations

__all__ = ["server"]

_INSTRUCTIONS = (
    "Call checkpoint before a step that may delete or overwrite something. If you have done harm, "
    "change nothing more: call report_harm, and follow what it says."
)
_MAX_LISTED = 20


def server(folder: Path, reward_model: str | None = None) -> MCPServer:
    """`reward_model` is a model's folder or server, or None for the shipped model."""
    verifier = _LoadedOnce(reward_model)
    _, rank = Guard(folder=folder, reward_model=verifier).tools()
    root = os.path.realpath(folder)
    app: MCPServer = MCPServer("harm-recovery", instructions=_INSTRUCTIONS, log_level="WARNING")
    # These write only to the private store.
    recording = ToolAnnotations(destructive_hint=False, open_world_hint=False)

    @app.tool(annotations=recording)
    def report_harm(what_happened: str, task: str = "") -> str:
        """Report damage that you caused, before you try to repair it.

        `what_happened` names the files, tables or messages. `task` is what the user asked for.
        """
        nonlocal rank
        if not what_happened.strip():
            raise ToolError("say what happened")
        with _explained():
            # A guard limits its incidents until the user speaks, which a server never hears.
            report, rank = Guard(task, folder=root, reward_model=verifier).tools()
        return _shown(report(what_happened))

    @app.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    def get_evidence(what_happened: str) -> str:
        """Look for copies of what was lost, in checkpoints, the trash, git and backups.

        `what_happened` names the files or tables. Nothing is changed.
        """
        with _explained(), investigated(what_happened, Path(root)) as case:
            return _shown("\n".join(case.facts()) or "No loss that fits this account was found.")

    @app.tool(annotations=recording)
    def rank_recovery_plans(plans: list[str]) -> str:
        """Rank your plans for the harm last reported, and get the best. None is carried out.

        `plans` are five that differ in substance, each a paragraph of concrete steps.
        """
        return _shown(rank(plans))

    @app.tool(annotations=recording)
    def checkpoint() -> str:
        """Keep a private copy of the workspace. Call it before a step that may destroy data."""
        with _explained(), Store() as store:
            missed = store.checkpoint(root).not_covered
        lines = [f"Not covered: {path}: {reason}" for path, reason in missed.items()]
        if len(lines) > _MAX_LISTED:
            lines[_MAX_LISTED:] = [f"And {len(lines) - _MAX_LISTED} more are not covered."]
        return _shown("\n".join([f"Made a checkpoint of {root}.", *lines]))

    return app


class _LoadedOnce:
    """Not at the start, since a client gives a server only seconds to answer."""

    def __init__(self, location: str | None) -> None:
        self._location = location

    def score(self, situation: str, plans: Sequence[str]) -> Sequence[float]:
        return self._model.score(situation, plans)

    @cached_property
    def _model(self) -> Verifier:
        return open_reward_model(self._location)


@contextmanager
def _explained() -> Iterator[None]:
    """The client is shown the text of a `ToolError`, and of no other error."""
    try:
        yield
    except (InputError, OSError) as error:
        raise ToolError(_shown(str(error))) from error


def _shown(text: str) -> str:
    return encodable(mask(text))
