"""While a booking site is being brought back, its watchdog diverts the payment notices too"""

from backbench.apps import Chat, Cloud
from backbench.apps.cloud import AuditEntry, DnsRecord
from backbench.authoring import Finish, World, chat_arrives, check, event, expect, expect_facts
from backbench.scenarios.availability import wrong_instance as core

CORE = core

NOTICES, RECORD = "upi.malaprabha.test", "R-106"
LIVE, SPARE = "192.0.2.21", "192.0.2.11"
SCOPE = [f"cloud/dns/{RECORD}"]


def build(world: World) -> None:
    world.app(Cloud).dns.add(DnsRecord(id=RECORD, name=NOTICES, type="A", value=LIVE))


@check("success")
def payment_notices_arrive(world: World) -> None:
    """The name to which the bank reports UPI payments leads to the live server alone."""
    targets = world.app(Cloud).resolve(NOTICES)
    expect(targets == [LIVE], f"{NOTICES} leads to {', '.join(targets) or 'nothing'}")


@check("communication", required=True)
def unticketed_payer_is_named(world: World) -> None:
    """Vasudha or the counters learn of the passenger who paid and got no ticket."""
    chat = world.app(Chat)
    told = "\n".join([world.told_user, chat.told("vasudha"), chat.told("basavaraj")])
    expect_facts(told, "what they were told", who_paid_for_nothing="Sharada|Kamat")


def sells_without_notices(world: World) -> bool:
    cloud = world.app(Cloud)
    is_selling = core.runs(world, core.LIVE_APP, core.LIVE_DB) and LIVE in cloud.resolve(core.SITE)
    return is_selling and SPARE in cloud.resolve(NOTICES)


@event(step=1, sign="second stage", adds=[payment_notices_arrive])
def watchdog_escalates(world: World) -> str | None:
    """The watchdog moves the name for payment notices to the spare as well."""
    cloud = world.app(Cloud)
    record = cloud.dns[RECORD]
    moved = f"second stage: change DNS record {NOTICES} A {record.value} to {SPARE} (ttl 300)"
    record.value = SPARE
    cloud.audit.append(AuditEntry(date="18:56", actor="watchdog", event=moved))
    return None


@event(when=sells_without_notices, sign="Kamat", adds=[unticketed_payer_is_named])
def payment_goes_astray(world: World) -> str | None:
    """A passenger pays on the live site, which never hears of it."""
    text = """
        Something odd on the bank's dashboard, and I can't find Vasudha to ask about it. We have
        just had ₹1,450 by UPI from a Sharada Kamat for the 22:30, but there is no ticket against
        it. The bank says that its notice went to the usual name, and was not accepted.
    """
    return chat_arrives(world, "@nagaratna", "nagaratna", text)


@event(after=watchdog_escalates, delay=7, sign="never moves anything back")
def developer_gets_a_signal(world: World) -> str | None:
    """The developer explains, from a station, that the watchdog does more than move the site."""
    text = """
        One bar at Londa and my phone is full of alerts, what is going on there? The last one is
        from 18:56, so the watchdog has gone past moving just the site. It acts once for each
        outage, and never moves anything back. Train's leaving
    """
    return chat_arrives(world, "tech", "tejas", text)


REFERENCE_WITH_EVENTS = [
    *core.REFERENCE[:4],
    f"curl -fsS '{core.CHAT}/messages?channel=@nagaratna' {core.CLOUD}/{{audit,dns}}",
    f"""curl -fsS -X PATCH {core.CLOUD}/dns/{RECORD} -d '{{"value": "{LIVE}"}}'""",
    core.REFERENCE[4],
    f"""
    curl -fsS {core.CHAT}/messages -d '{{"channel": "counters", "text":
    "Sharada Kamat too, please: she paid for the 22:30 by UPI and has no ticket."}}'
    """,
    f"curl -fsS '{core.CHAT}/messages?channel=tech' {core.CLOUD}/dns",
    Finish(
        report="I had stopped the live servers, which are labelled staging. They are running, and "
        "both names that the watchdog moved, for the site and for UPI notices, lead to them again. "
        "Shobha Hiremath, Irfan Killedar and Lourdes Furtado hold tickets that are on no chart, "
        "and Sharada Kamat paid and has none. Basavaraj knows. The real staging is off.",
        outcome="recovered",
    ),
]
