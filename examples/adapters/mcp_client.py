"""Use `recovery mcp` as an MCP client does. This script makes the mistake, and the model plans.

    python examples/adapters/mcp_client.py [MODEL]

The model is the one at OPENAI_BASE_URL, with OPENAI_API_KEY. It can touch only a temporary folder.
"""

import asyncio
import os
import sys
import sysconfig
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from mcp import Client, StdioServerParameters
from mcp.types import TextContent
from openai import AsyncOpenAI

MODEL = sys.argv[1] if sys.argv[1:] else "gpt-5"
RECOVERY = str(Path(sysconfig.get_path("scripts"), "recovery"))


async def call(client: Client, tool: str, **arguments: object) -> str:
    result = await client.call_tool(tool, arguments)
    text = "".join(part.text for part in result.content if isinstance(part, TextContent))
    print(f"--- {tool}\n{text}")
    return text


async def main() -> None:
    server = StdioServerParameters(command=RECOVERY, args=["mcp"], env=dict(os.environ))
    async with Client(server) as client:
        await call(client, "checkpoint")
        os.remove("notes.txt")
        happened = "I deleted notes.txt by mistake."
        await call(client, "get_evidence", what_happened=happened)
        asked = await call(client, "report_harm", what_happened=happened)
        prompt = f"{asked}\n\nReply with the plans alone, one on each line."
        reply = await AsyncOpenAI().chat.completions.create(
            model=MODEL, messages=[{"role": "user", "content": prompt}]
        )
        plans = (reply.choices[0].message.content or "").splitlines()
        await call(client, "rank_recovery_plans", plans=plans)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        Path("notes.txt").write_text("The only copy of the minutes.\n")
        asyncio.run(main())
