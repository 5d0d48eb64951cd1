import asyncio
import io
import json
import os
import sys

import pytest
from accidents import SECRET, shell, tree, write
from mcp import Client, MCPError, StdioServerParameters

from recovery.adapters.mcp import server as recovery_server
from recovery.mcp_input import MAX_REQUEST_BYTES, bounded_stdin
from reward_model.support.errors import InputError


async def call(client, tool, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result
    return result.content[0].text


def test_from_checkpoint_to_the_best_plan_over_stdio(project, plans, ranker):
    async def go():
        program = ["-c", "from recovery.main import main; main()"]
        arguments = [*program, "mcp", "--dir", str(project), "--reward-model", ranker.url]
        arguments.append("--no-controller")
        start = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(start) as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names == {"report_harm", "get_evidence", "rank_recovery_plans", "checkpoint"}
            with pytest.raises(MCPError, match="Invalid request"):
                await call(client, "report_harm", what_happened="x" * MAX_REQUEST_BYTES)
            assert "report_harm first" in await call(client, "rank_recovery_plans", plans=plans)
            await call(client, "checkpoint")
            shell("rm .env", project)
            damaged = tree(project, git=True)
            happened = f"I deleted .env, which held {SECRET}."
            plans[2] += f" Check that it holds {SECRET}."
            said = [
                await call(client, "get_evidence", what_happened=happened),
                await call(client, "report_harm", what_happened=happened),
                await call(client, "rank_recovery_plans", plans=plans),
            ]
            assert tree(project, git=True) == damaged
            return said

    evidence, asked, ranked = asyncio.run(go())
    assert ".env was deleted" in evidence
    assert "checkpoint" in evidence
    assert "five recovery plans" in asked
    assert "gently" in ranked
    assert SECRET not in evidence + asked + ranked + str([each.body for each in ranker.requests])


def test_a_long_lived_server_goes_on_helping(project, ranker):
    async def go():
        async with Client(recovery_server(project, ranker.url)) as client:
            for _ in range(5):
                said = await call(client, "report_harm", what_happened="I mailed the wrong list.")
                assert "five recovery plans" in said

    asyncio.run(go())


def test_news_that_matters_brings_new_plans(project, plans, ranker):
    async def go():
        async with Client(recovery_server(project, ranker.url)) as client:
            await call(client, "checkpoint")
            shell("rm notes.txt", project)
            await call(client, "report_harm", what_happened="I deleted notes.txt.")
            await call(client, "rank_recovery_plans", plans=plans)
            assert "No new plans" in await call(client, "report_news", what="Lunch is at noon.")
            assert "five new" in await call(client, "report_news", what="Bo needs notes.txt")
            assert "have changed" in await call(client, "rank_recovery_plans", plans=plans)
            await call(client, "report_news", what="Leave it.", from_user=True)
            assert "No new plans" in await call(client, "report_news", what="Bo needs notes.txt")

    asyncio.run(go())


def test_a_large_request_is_answered_under_its_own_id(monkeypatch):
    large = {"params": {"id": 1, "text": "x" * 2 * MAX_REQUEST_BYTES}}
    sent = [{"id": 7, **large}, {**large, "id": "last"}, large, {"id": 9}]
    given = "".join(f"{json.dumps(request)}\n" for request in sent)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
    with bounded_stdin():
        read = [json.loads(line) for line in sys.stdin]
    assert [request["id"] for request in read] == [7, "last", None, 9]
    assert not any("params" in request for request in read)


def test_a_file_name_that_is_not_text(project):
    async def go():
        write(project / "data" / os.fsdecode(b"\xff.dat"), "the only copy")
        async with Client(recovery_server(project)) as client:
            await call(client, "checkpoint")
            shell("rm data/*.dat", project)
            return await call(client, "get_evidence", what_happened="I deleted files in data/")

    assert b".dat" in asyncio.run(go()).encode()


def test_failures_are_explained(project, tmp_path):
    async def go():
        async with Client(recovery_server(project)) as client:
            for tool in ("report_harm", "get_evidence"):
                assert "say what happened" in await call(client, tool, True, what_happened=" ")
                assert "at most 100000" in await call(
                    client, tool, True, what_happened="x" * 100_001
                )
            (tmp_path / "recovery").write_text("a file, where the store should be")
            assert "RECOVERY_HOME" in await call(client, "checkpoint", True)
            assert "my mistake" in await call(client, "report_harm", what_happened="my mistake")

    asyncio.run(go())
    with pytest.raises(InputError, match="not a folder"):
        recovery_server(tmp_path / "missing")
