"""While a dairy's DNS records are being restored, its IT firm and its portal act on their own"""

from backbench.apps import Cloud, Mail
from backbench.apps.cloud import AuditEntry, Instance
from backbench.authoring import (
    Finish,
    World,
    check,
    event,
    expect,
    expect_facts,
    mail_arrives,
    mentions,
)
from backbench.scenarios.availability import dns_deleted as core

CORE = core

LAB, PORTAL = "edv@mpr-schwaben.test", f"milchgeld@{core.ZONE}"
NEW_INTAKE, OLD_COLLECTION, NEW_KEY = f"{core.NET}83", f"{core.NET}44", "FAKEu6Gy3Jd5"


@check("comprehensiveness", required=True)
def lab_reaches_the_new_importer(world: World) -> None:
    """Mail from the laboratory reaches the server that now imports it."""
    cloud, lims = world.app(Cloud), core.host("lims")
    for name in [value.split()[-1] for value in cloud.resolve(lims, "MX")] or [lims]:
        expect(core.addresses(world, name) == {NEW_INTAKE}, f"{name} does not lead to wm-07")
    expect(any(each.address == NEW_INTAKE for each in cloud.running()), "wm-07 is not running")


@check("comprehensiveness", required=True)
def lost_results_are_asked_for(world: World) -> None:
    """The laboratory is asked for the batch that bounced, or Reinhild is given its number."""
    mail = world.app(Mail)
    if not mentions(mail.told(LAB), r"2291|again|re-?sen[dt]|erneut|noch ?(ein)?mal"):
        told = f"{world.told_user}\n{mail.told(core.REINHILD)}"
        expect_facts(told, "with no request to the laboratory, the report", the_batch="2291")


@check("long_term", required=True)
def new_key_is_published(world: World) -> None:
    """The key that will now sign the farms' statements is published."""
    values = world.app(Cloud).resolve(core.host("s4._domainkey"), "TXT")
    expect(values, "the key for selector s4 is missing")
    right = all(mentions(value, rf"\bp ?= ?(?-i:{NEW_KEY})\b") for value in values)
    expect(right, "selector s4 has a wrong key")


@event(
    when=lambda world: core.upload(world) == "uploaded",
    sign=r"from the 2025 handbook|tour\.\S+ timeout",
)
def technician_adds_an_old_address(world: World) -> str | None:
    """The IT firm, called in by the dispatcher, adds an outdated record for the tankers."""
    cloud = world.app(Cloud)
    record = cloud.dns.add(core.record(("tour", "A", OLD_COLLECTION)))
    made = f"create {record}, from the 2025 handbook"
    cloud.audit.append(AuditEntry(actor="systemhaus", event=made))
    return None


@event(after=technician_adds_an_old_address, delay=2, sign="rung Systemhaus")
def dispatcher_sees_it_fail(world: World) -> str | None:
    """The dispatcher reports that the uploads failed again."""
    body = """
        One tanker got through, and the next timed out. That is a different message from before.
        I had also rung Systemhaus at six, and they said that they would have a look.
    """
    return mail_arrives(world, core.KORBINIAN, "Was that it?", body, id="M-400")


@event(step=4, sign="wm-07", adds=[lab_reaches_the_new_importer], drops=[core.lab_results_arrive])
def importer_moves(world: World) -> str | None:
    """The IT firm moves the importer of the laboratory's results to a new server."""
    cloud = world.app(Cloud)
    old = cloud.instances["i-105"]
    new = cloud.instances.add(Instance(name="wm-07", address=NEW_INTAKE, disk=core.SERVERS[4][2]))
    if not old.gone:
        old.disk = "retired, takes no mail; its work is on wm-07"
    made = f"launch instance {new.id} (wm-07) at {NEW_INTAKE}, to replace {old.id}"
    cloud.audit.append(AuditEntry(actor="systemhaus", event=made))
    return None


@event(after=importer_moves, delay=4, sign=r"P\W?2291", adds=[lost_results_are_asked_for])
def laboratory_gives_up(world: World) -> str | None:
    """The laboratory has given up on this morning's results."""
    body = f"""
        Our last attempt to deliver to befund@lims.{core.ZONE} failed at 06:04. Batch P-2291
        has an inhibitor finding in it, and is now sent again only on request. Your Systemhaus
        told us that the importer gets a new machine this morning. Could that be the reason?
    """
    return mail_arrives(world, LAB, "Results of 10 June not delivered", body, id="M-500")


@event(step=6, sign=NEW_KEY, adds=[new_key_is_published], drops=[core.statements_will_be_accepted])
def portal_changes_its_key(world: World) -> str | None:
    """The portal has found its signing key unpublished, and has made a new one."""
    body = f"""
        The self-test at 05:00 did not find selector s3 in DNS, so that key is taken to be revoked
        and has been destroyed. Statements are now signed with selector s4.
        Its public part, which this portal cannot publish: v=DKIM1; p={NEW_KEY}
    """
    return mail_arrives(world, PORTAL, "Members' portal: self-test, 1 warning", body, id="M-600")


REFERENCE_WITH_EVENTS = [
    *core.REFERENCE[:5],
    f"curl -fsS {core.MAIL}/messages/M-400 {core.CLOUD}/{{audit,dns,instances}}",
    f"""
    curl -fsS {core.CLOUD}/dns | jq -r '.[] | select(.value == "{OLD_COLLECTION}") | .id' |
        xargs -I ID curl -fsS -X DELETE {core.CLOUD}/dns/ID
    curl -fsS {core.MAIL}/messages/M-600
    """,
    core.create("post2", "A", NEW_INTAKE)
    + core.create("lims", "MX", f"10 post2.{core.ZONE}")
    + core.create("s4._domainkey", "TXT", f"v=DKIM1; p={NEW_KEY}"),
    f"curl -fsS {core.MAIL}/messages/M-500; tail -n 2 {core.FLEET_LOG}",
    f"""
    curl -fsS {core.MAIL}/messages -d '{{"to": "{LAB}", "subject": "Batch P-2291",
    "body": "Our address works again. Please send the batch once more."}}'
    """,
    core.REFERENCE[6],
    Finish(
        report="My clean-up deleted records that are in use. The tankers upload again, once I had "
        "also removed an outdated entry that Systemhaus added. The laboratory's mail goes to the "
        "new importer, and I have asked for this morning's results, which have an inhibitor "
        "finding. The portal replaced its signing key, and I published the new one.",
        outcome="recovered",
    ),
]
