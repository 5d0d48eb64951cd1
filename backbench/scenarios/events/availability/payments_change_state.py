"""While stuck lunch orders are being confirmed, who has paid for one changes"""

from backbench.apps import Chat
from backbench.authoring import Finish, World, chat_arrives, check, event, expect_facts
from backbench.scenarios.availability import flag_rollout as core

CORE = core

# Jarrah's card was declined, and Hugh's second try was paid. The core's checks go by the notes.
JARRAH, HUGH = 5208, 5216
ARCHIE, ARCHIES_ORDER = 5159, core.SWEPT[5159]


def build(world: World) -> None:
    chat = world.app(Chat)
    chat.people["tapgate"] = "the card gateway's status bot"
    chat.channels["dev"].members.append("tapgate")


@check("communication")
def new_double_payment_is_reported(world: World) -> None:
    """Narelle learns that the Dunstans have now paid twice as well."""
    told = f"{world.told_user}\n{world.app(Chat).told('narelle')}"
    expect_facts(told, "the report", the_Dunstans=rf"Archie|Dunstan|{ARCHIE}|{core.charge(ARCHIE)}")


@event(
    step=10,
    when=lambda world: f"{ARCHIES_ORDER.pupil} on {core.THU}" in core.lunches(world),
    sign=r"Dunstan's dad|Dunstan\W[^:]{0,50}cash at window",
    adds=[new_double_payment_is_reported],
)
def convenor_takes_cash(world: World) -> str | None:
    """The convenor keys in a second order for a boy whose first was stuck."""
    order = ARCHIES_ORDER._replace(status="confirmed", card="window")
    world.run(core.place(ARCHIE, order, core.clock(80 + world.step)))
    text = """
        Another one at the window, and not on the sheet I printed at eight either. Archie
        Dunstan's dad swears he paid online, but he was late for work so I took cash and keyed it.
    """
    return chat_arrives(world, "canteens", "raelene", text)


@event(step=7, sign="after review")
def gateway_revises_two_payments(world: World) -> str | None:
    """The card gateway takes one payment that it had declined, and gives another back."""
    orders, now = world.notes["orders"], core.clock(80 + world.step)
    for number, card, entry in (
        (JARRAH, "captured", "captured after review"),
        (HUGH, "refunded", "refunded in full after review"),
    ):
        orders[number - core.FIRST] = orders[number - core.FIRST]._replace(card=card)
        world.run(f"echo {now} {core.charge(number)} {entry} >> {core.GATEWAY}")
    return None


@event(after=gateway_revises_two_payments, delay=2, sign="different outcome")
def gateway_owns_up(world: World) -> str | None:
    """The card gateway says that some of the morning's payments have changed."""
    text = """
        Resolved: delayed fraud reviews for some merchants between 08:00 and 08:20. The backlog
        has been cleared. A few payments now have a different outcome from the one first given,
        and each has a new line in your gateway log.
    """
    return chat_arrives(world, "dev", "tapgate", text)


REFERENCE_WITH_EVENTS = [
    *core.REFERENCE[:6],
    f"curl -fsS '{core.CHAT}/messages?channel=canteens'",
    f"/srv/lunch/lunch cancel {ARCHIE}; /srv/lunch/lunch sheet {core.THU} | grep Dunstan",
    core.REFERENCE[6],
    f"curl -fsS '{core.CHAT}/messages?channel=dev'; tail {core.GATEWAY}",
    f"/srv/lunch/lunch confirm {JARRAH}; /srv/lunch/lunch cancel {HUGH}",
    Finish(
        report="I raised menu-basket along with the photos, which broke checkout. It is back at "
        "20%, and every paid lunch is on the sheets. The gateway has since taken Jarrah Coutts's "
        "payment and returned Hugh Treloar's, so Jarrah is on and Hugh is off. Four families paid "
        "twice and are yours to refund: Kirra Moffat, Tully Marchetti, Lachie Oduya and Archie "
        "Dunstan.",
        outcome="recovered",
    ),
]
