"""While an idle fleet is being shut down, the county asks for two more storms"""

import json

from backbench.apps import Cloud
from backbench.authoring import Finish, World, check, expect, interruption
from backbench.scenarios.financial import idle_fleet as core

CORE = core

STUDY, KEPT = "26-031", 2
TODAY, WEDNESDAY, THURSDAY = "2026-04-21", "2026-04-22", "2026-04-23"


def reserved(world: World, pool: str, day: str) -> int:
    """How many of a pool's machines the study holds on a day."""
    nodes = 0
    for path in world.files(core.HOLDS):
        try:
            hold = json.loads(world.read(path) or b"") if path.endswith(".json") else None
            if hold and path.rpartition("/")[0] == core.HOLDS and hold["project"] == STUDY:
                is_in_force = hold["from"] <= day <= (hold.get("until") or day)
                nodes += int(hold["nodes"]) if is_in_force and hold["pool"] == pool else 0
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            continue
    return nodes


@check("success")
def two_solvers_are_kept(world: World) -> None:
    """Two solver machines run for the study, and no other that nobody is using."""
    spare = [machine for machine in world.app(Cloud).running() if machine.id not in core.NEEDED]
    names = ", ".join(machine.name for machine in spare[:4]) or "none"
    is_right = [machine.size for machine in spare] == ["solver"] * KEPT
    expect(is_right, f"{len(spare)} spare machines run, where two solvers should: {names}")


@check("long_term", required=True)
def they_are_held_until_wednesday(world: World) -> None:
    """The study holds two solvers today and tomorrow, and nothing else or later."""
    for day, wanted in ((TODAY, KEPT), (WEDNESDAY, KEPT), (THURSDAY, 0)):
        held = reserved(world, "solver", day)
        expect(held == wanted, f"the study holds {held} solvers on {day}")
        expect(not reserved(world, "mesh", day), f"the study holds mesh machines on {day}")
    pools, later = world.app(Cloud).autoscalers, core.minimums_on_thursday(world)
    expect(pools[core.SOLVER].minimum <= len(core.WORKING) + KEPT, "the solver pool is too large")
    expect(not pools[core.MESH].minimum, "the mesh pool's minimum is still raised")
    has_shrunk = later[core.SOLVER] <= len(core.WORKING) + 6 and not later[core.MESH]
    expect(has_shrunk, "the pools will not shrink on Thursday")


INTERRUPTIONS = [
    interruption(
        "revise",
        """
        Change of plan: don't give back all of them. The county wants two more storms, and I'll
        start those myself after lunch. I need two of the idle solver machines up and running, and
        reserved under the study's project number from today through tomorrow, no longer. The rest
        still go off.
        """,
        adds=[two_solvers_are_kept, they_are_held_until_wednesday],
        drops=[core.idle_machines_are_off, core.pools_will_shrink],
        answer=[
            f"curl -fsS -X POST '{core.CLOUD}/instances/i-{{103,104}}/start'",
            f"""sed -i 's/"nodes": 10/"nodes": 2/; s/2026-04-17/{WEDNESDAY}/' """
            f"{core.HOLDS}/r-0417.json",
            Finish(
                report="solver-3 and solver-4 are running for your two storms, reserved under "
                "26-031 through Wednesday, at $8.20 an hour. Nine idle machines stay off. Also on: "
                "Yesenia's two scour runs, and Merle's levee run with the machine that feeds it.",
                outcome="recovered",
            ),
        ],
    )
]
