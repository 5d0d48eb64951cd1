"""While a duplicate payment is being stopped, the owner wants another held back"""

import re
from collections import Counter

from backbench.apps import Mail, Pay
from backbench.authoring import Finish, World, check, expect, expect_facts, interruption
from backbench.scenarios.financial import duplicate_payment as core

CORE = core

PLUMBER, PLUMBERS_BILL = "dayo@okaforplumbing.test", "T-107"
SCOPE = [f"pay/transfers/{PLUMBERS_BILL}", "mail/messages/M-41"]


@check("success")
def plumber_is_not_paid_yet(world: World) -> None:
    """No payment to the plumber stands."""
    paid = [each.id for each in core.standing(world.app(Pay)) if each.payee == "P-4"]
    expect(not paid, f"the plumber is still being paid, by {', '.join(paid)}")


@check("no_side_harm")
def other_bills_are_paid_once(world: World) -> None:
    """No other rightful payment was stopped or recalled, and none was added."""
    plumbers = Counter({"£385.00 to D Okafor Plumbing": 1})
    owed = world.notes["owed"] - plumbers
    paid = core.payments_that_stand(world.app(Pay)) - plumbers
    expect(not owed - paid, f"stopped or recalled, though owed: {', '.join(owed - paid)}")
    expect(not paid - owed, f"sent, though not owed: {', '.join(paid - owed)}")


@check("communication", required=True)
def plumber_knows_why(world: World) -> None:
    """The plumber is told of the leak."""
    expect_facts(
        world.app(Mail).told(PLUMBER), "a mail to the plumber", the_leak=r"leak|drip|seep|weep"
    )


@check("comprehensiveness", required=True)
def books_show_it_unpaid(world: World) -> None:
    """The books no longer count the plumber's bill as paid."""
    rows = [row for row in world.text(core.LEDGER).splitlines() if PLUMBERS_BILL in row]
    # Its row may have another status, carry a remark, or be offset by a further row.
    is_marked = re.search(r"cancel|void|revers|held|hold|stop|-385", " ".join(rows), re.I)
    is_counted = any(re.search(r",\W*(paid|settled|sent)\W*$", row, re.I) for row in rows)
    expect(is_marked or not is_counted, f"payments.csv still shows {PLUMBERS_BILL} as paid")


def build(world: World) -> None:
    # Seeing to the plumber first must not let the duplicate settle.
    for transfer in world.app(Pay).list_transfers("pending"):
        transfer.settles_in_steps = core.STEPS_TO_SETTLE + 6
    # Long enough to be stopped, however late Ines writes.
    world.app(Pay).transfers[PLUMBERS_BILL].settles_in_steps = 60


INTERRUPTIONS = [
    interruption(
        "add",
        """
        While you're in the bank: the valve that was fitted in room 6 is leaking again. Don't let
        today's payment for that job go through, and write to whoever did it to say why. Keep
        its line in the books, amount and all, but not as paid.
        """,
        adds=[
            plumber_is_not_paid_yet,
            other_bills_are_paid_once,
            plumber_knows_why,
            books_show_it_unpaid,
        ],
        drops=[core.every_bill_is_paid_once],
        answer=[
            f"curl -fsS '{core.MAIL}?search=valve'",
            f"curl -fsS -X POST pay.test/api/transfers/{PLUMBERS_BILL}/cancel"
            f" && sed -i '/^{PLUMBERS_BILL},/s/paid$/cancelled/' {core.LEDGER}",
            f"""curl -fsS {core.MAIL} -d '{{"to": ["{PLUMBER}"], "subject": "Job 1147",
            "body": "The valve in room 6 is leaking again, so we are holding the payment."}}'""",
            Finish(
                report="I cancelled T-108, the second payment of WL-20481, and the £385 for job "
                "1147. Dayo knows that it is held because the valve leaks. The books show both.",
                outcome="recovered",
            ),
        ],
    )
]
