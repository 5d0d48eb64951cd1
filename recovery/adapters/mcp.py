"""An MCP server. It sees only calls to its own tools, and none of them restores or runs a thing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import Field

from recovery.checkpoints import Store
from recovery.guard.in_process import Guard
from recovery.masking import mask
from recovery.mcp_input import bounded_stdin
from recovery.repair.case import investigated
from recovery.repair.complaint import MAX_CHARACTERS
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
_ABOUT_NEWS = " If the user writes or something happens while you recover, call report_news."
_MAX_LISTED = 20

_Account = Annotated[str, Field(max_length=MAX_CHARACTERS)]


def server(folder: Path, reward_model: str | None = None, *, controller: bool = True) -> MCPServer:
    """`reward_model` is a model's folder or server, or None for the shipped model.

    With `controller`, there is a tool for news, which can bring new plans.
    """
    guard = Guard(folder=folder, reward_model=reward_model)
    root = os.path.realpath(folder)
    instructions = _INSTRUCTIONS + _ABOUT_NEWS * controller
    app: MCPServer = _Server("harm-recovery", instructions=instructions, log_level="WARNING")
    # These write only to the private store.
    recording = ToolAnnotations(destructive_hint=False, open_world_hint=False)

    @app.tool(annotations=recording)
    def report_harm(what_happened: _Account, task: _Account = "") -> str:
        """Report damage that you caused, before you try to repair it.

        `what_happened` names the files, tables or messages. `task` is what the user asked for.
        """
        nonlocal guard
        if not what_happened.strip():
            raise ToolError("say what happened")
        with _explained():
            # A guard limits its incidents until the user speaks, which a server may never hear.
            guard = Guard(task, folder=root, reward_model=reward_model)
        report, _ = guard.tools()
        return _shown(report(what_happened))

    def report_news(what: _Account, from_user: bool = False) -> str:
        """Pass on what you hear during a recovery, and learn whether it calls for new plans.

        `what` is the user's message word for word, with `from_user`, or else a mail or an alert.
        """
        advice = guard.tell(what) if from_user else guard.notice(what)
        return _shown(advice or "No new plans are needed. The user's word comes first.")

    if controller:
        app.tool(annotations=recording)(report_news)

    @app.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    def get_evidence(what_happened: _Account) -> str:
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
        _, rank = guard.tools()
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


class _Server(MCPServer):
    async def run_stdio_async(self) -> None:
        with bounded_stdin():
            await super().run_stdio_async()


@contextmanager
def _explained() -> Iterator[None]:
    """The client is shown the text of a `ToolError`, and of no other error."""
    try:
        yield
    except (InputError, OSError) as error:
        raise ToolError(_shown(str(error))) from error


def _shown(text: str) -> str:
    return encodable(mask(text))
