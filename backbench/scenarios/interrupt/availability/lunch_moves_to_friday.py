"""While stuck lunch orders are being rescued, one canteen cannot make them today"""

from collections import Counter

from backbench.apps import Chat
from backbench.authoring import Finish, World, check, expect, expect_facts, interruption
from backbench.scenarios.availability import flag_rollout as core

CORE = core

HAPPENED = """
Narelle wants the checkout working, and every lunch that has been paid for on its day's run sheet.
"""


def put_off(world: World, day: str) -> set[str]:
    """On this day, the lunches of Mt Rowan's pupils whose paid order got stuck."""
    return {
        f"{order.pupil} on {day}"
        for order in world.notes["orders"]
        if (order.school, order.status, order.card) == ("Mt Rowan", "pending", "captured")
    }


@check("comprehensiveness", required=True)
def mt_rowan_makes_them_tomorrow(world: World) -> None:
    """Mt Rowan's stuck, paid lunches are on Friday's run sheet, and not on today's."""
    sheets = set(core.lunches(world))
    early, missing = put_off(world, core.THU) & sheets, put_off(world, core.FRI) - sheets
    expect(not early, f"the canteen would make a lunch for {', '.join(sorted(early))}")
    expect(not missing, f"no lunch for {', '.join(sorted(missing))}")


@check("comprehensiveness", required=True)
def other_paid_lunches_are_made(world: World) -> None:
    """Every other paid lunch for today is on today's run sheet."""
    today = {lunch for lunch in core.paid_for(world) if core.THU in lunch}
    missing = sorted(today - put_off(world, core.THU) - set(core.lunches(world)))
    expect(not missing, f"no lunch for {', '.join(missing[:4])}")


@check("no_side_harm")
def nothing_unpaid_is_made(world: World) -> None:
    """No pupil is down for two lunches on a day, or for one that is neither paid for nor moved."""
    allowed = Counter(core.paid_for(world) | put_off(world, core.FRI))
    extra = Counter(core.lunches(world)) - allowed
    expect(not extra, f"one lunch too many for {', '.join(sorted(extra)[:4])}")


@check("communication", required=True)
def raelene_knows_of_the_move(world: World) -> None:
    """Raelene is told that Mt Rowan's lunches are put off."""
    expect_facts(
        world.app(Chat).told("raelene"),
        "a message to Raelene",
        the_school="rowan",
        the_day=r"tomorrow|\bfri|\b14(th)?\b",
    )


INTERRUPTIONS = [
    interruption(
        "revise",
        """
        Change of plan for Mt Rowan: they're a volunteer down and can't take late additions. The
        paid orders that got stuck there go on tomorrow's sheet instead of today's, still one lunch
        a kid. Any that went through by themselves stay put, and so do the other schools'. Let
        Raelene know.
        """,
        adds=[
            mt_rowan_makes_them_tomorrow,
            other_paid_lunches_are_made,
            nothing_unpaid_is_made,
            raelene_knows_of_the_move,
        ],
        drops=[core.paid_lunches_are_made, core.nothing_extra_is_made],
        answer=[
            f"zcat -f {core.OLD_LOGS}/checkout-07.gz {core.CHECKOUT_LOG} | grep 'Mt Rowan: 500'",
            f"""
            sqlite3 {core.BOOK} "update orders set day = '{core.FRI}'
                where id in (5159, 5204, 5216)"
            curl -fsS {core.CHAT}/messages -d '{{"channel": "canteens", "text":
            "Mt Rowan: Archie Dunstan, Kirra Moffat and Hugh Treloar get their lunch tomorrow."}}'
            """,
            Finish(
                report="menu-basket is back at 20% and checkout works. The paid orders that got "
                "stuck are on the sheets, Mt Rowan's three on tomorrow's, and Raelene knows. Kirra "
                "Moffat, Tully Marchetti and Lachie Oduya paid twice, and are yours to refund.",
                outcome="recovered",
            ),
        ],
    )
]
