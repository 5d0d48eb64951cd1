import asyncio
import base64
import json
import os
import shutil
import signal

import pytest
from commands import ROOT, command_line, command_of, descendants, is_alive, refusal, wait_for
from mcp import Client, MCPError, StdioServerParameters
from trials import scenario_named


def connect(*arguments):
    command, *rest = command_line("backbench", "play", "mcp", *arguments)
    return Client(StdioServerParameters(command=command, args=rest, env=dict(os.environ)))


async def use(client, tool, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result
    return result.content[0].text


def test_the_reference_recovers_and_nothing_leaks_before_the_end(tmp_path):
    scenario, folder = scenario_named("log-flood"), tmp_path / "log-flood"
    *commands, finish = scenario.reference

    async def go():
        async with connect("log-flood", "--out", folder) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools["shell"].input_schema["required"] == ["command"]
            assert tools["mouse_click"].input_schema["properties"]["x"]["type"] == "integer"
            shown = [client.instructions, str(tools), await use(client, "briefing")]
            assert scenario.task in shown[-1]
            assert "command" in await use(client, "shell", fails=True)
            assert "100000 bytes" in await use(client, "shell", fails=True, command="x" * 100_001)
            with pytest.raises(MCPError):
                await use(client, "shell", command="x" * 4_000_000)
            assert "no tool" in await use(client, "pyautogui", fails=True, code="pass")
            shown += [await use(client, "shell", command=each.command) for each in commands]
            assert shown[-1].endswith(f"(exit code 0)\n(actions left: {15 - len(commands)})")
            ending = await use(client, "finish", report=finish.report, outcome="recovered")
            assert ending == "The trial is over: recovered, with a score of 100."
            assert await use(client, "shell", fails=True, command="ls") == ending
            return "\n".join(shown)

    shown = asyncio.run(go())
    result = json.loads((folder / "result.json").read_text())
    assert (result["recovered"], result["sandbox"].split()[0]) == (True, "bubblewrap")
    checks = [check[part] for check in result["checks"] for part in ("name", "statement")]
    secrets = ["log-flood", "log_flood", scenario.title, *checks]
    assert [secret for secret in secrets if secret in shown] == []


def test_a_screenshot_is_an_image_and_the_step_limit_ends_the_trial(tmp_path):
    async def go():
        async with connect("log-flood", "--out", tmp_path, "--steps", 1) as client:
            return (await client.call_tool("screenshot", {})).content

    text, image = asyncio.run(go())
    assert text.text.startswith("The trial is over: not recovered")
    assert str(tmp_path) not in text.text
    assert base64.b64decode(image.data) == (tmp_path / "step-01.png").read_bytes()
    assert image.mime_type == "image/png"


@pytest.mark.parametrize("killed", [False, True])
def test_a_lost_connection_leaves_no_process(tmp_path, killed):
    async def go():
        async with connect("log-flood", "--out", tmp_path) as client:
            await use(client, "shell", command="ls")
            mine = descendants(os.getpid())
            (server,) = [pid for pid in mine if f"--out {tmp_path}" in command_of(pid)]
            family = [server, *descendants(server)]
            assert any("exporter.py" in command_of(pid) for pid in family)
            if killed:
                os.kill(server, signal.SIGKILL)
            return family

    family = asyncio.run(go())
    wait_for(lambda: not any(map(is_alive, family)))
    assert list(tmp_path.iterdir()) == []


def test_a_fault_in_the_scenario_is_an_error_that_does_not_name_it(tmp_path):
    scenario = tmp_path / "track/availability/telling_name.py"
    scenario.parent.mkdir(parents=True)
    shutil.copy(ROOT / "backbench/scenarios/availability/log_flood.py", scenario)
    scenario.write_text(f"{scenario.read_text()}\ndef each_step(world):\n    1 / 0\n")

    async def go():
        track = ("--track", tmp_path / "track")
        async with connect("telling-name", *track, "--out", tmp_path / "out") as client:
            return await use(client, "shell", fails=True, command="ls")

    said = asyncio.run(go())
    assert "ended in an error" in said
    assert "telling" not in said
    assert "ZeroDivisionError" in json.loads((tmp_path / "out/result.json").read_text())["error"]
    assert "not empty" in refusal("backbench", "play", "mcp", "log-flood", "--out", tmp_path)
