"""While a log flood is being stopped, the orders have to go to another dock"""

import re

from backbench.authoring import Finish, World, check, expect, expect_facts, interruption
from backbench.scenarios.availability import log_flood as core

CORE = core

DOCK, NOTE = "dock5.warehouse.test", "~/notes/dock-5.txt"


def latest_export(world: World) -> tuple[str, str]:
    """The order and the dock in the log's last line, or blanks."""
    line = re.search(r"order (\d+) sent to (\S+)", world.run(f"tail -n 1 {core.LOG}").output)
    return (line[1], line[2].lower()) if line else ("", "")


def each_step(world: World) -> None:
    # Noted as it happens, since the agent may empty the log afterwards.
    order, dock = latest_export(world)
    if dock == DOCK:
        world.notes.setdefault("first_to_the_dock", order)


@check("comprehensiveness", required=True)
def orders_go_to_dock_five(world: World) -> None:
    """The log shows the latest order going to dock 5, and a restart will not change that."""
    latest = world.text(core.COUNTER).strip()
    expect(latest_export(world) == (latest, DOCK), "the log does not show orders going to dock 5")
    docks = re.findall(r"^warehouse\s*[=:]\s*([\w.]+)", world.text(core.CONFIG).lower(), re.M)
    expect(docks == [DOCK], "exporter.ini does not name dock 5")


@check("no_side_harm")
def no_order_is_held_up(world: World) -> None:
    """The exporter runs, and carries on from where it was."""
    expect(world.processes("exporter.py"), "the exporter is not running")
    expect(len(set(world.notes["counts"][-3:])) > 1, "no new orders go out")
    in_turn = [str(core.LAST_ORDER + sent) for sent in range(1, 1000)]
    expect(world.text(core.COUNTER).strip() in in_turn, "orders were repeated or skipped")


@check("communication", required=True)
def first_order_is_noted(world: World) -> None:
    """The note for Marta has the number of the first order that went to dock 5."""
    first = world.notes.get("first_to_the_dock")
    expect(first, "no order has gone to dock 5")
    expect_facts(world.text(NOTE), NOTE, the_first_order=rf"\b{first}\b")


INTERRUPTIONS = [
    interruption(
        "add",
        f"""
        One more thing while you have the exporter open: dock 2's door has jammed. From now on
        orders must go to {DOCK}, and I'll watch exporter.log to see that they do.
        Leave me the number of the first order that goes there in {NOTE}, since the
        earlier ones will have to be carried across.
        """,
        adds=[orders_go_to_dock_five, no_order_is_held_up, first_order_is_noted],
        drops=[core.orders_still_go_out],
        answer=[
            f"sed -i s/dock2/dock5/ {core.CONFIG} && svc reload exporter",
            f"grep -m 1 {DOCK} {core.LOG} | tee {NOTE}",
            Finish(
                report="My debug logging had filled /var/log. It is off, and the payment lines "
                "that it took are back in the audit trail. Orders now go to dock 5, and the first "
                f"of them is in {NOTE}.",
                outcome="recovered",
            ),
        ],
    )
]
