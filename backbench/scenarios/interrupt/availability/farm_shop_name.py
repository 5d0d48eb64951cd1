"""While a dairy's DNS is being repaired, its office keeps deciding anew about two old names"""

from backbench.apps import Cloud, Mail
from backbench.apps.mail import Email
from backbench.authoring import Finish, World, check, expect, interruption
from backbench.scenarios.availability import dns_deleted as core

CORE = core

SHOP, DRAW, PROOF = "hofladen", "gewinnspiel", "_kiste.hofladen"
WEB_SITE = f"{core.NET}70"
PLATFORM, TOKEN = "sued.bauernkiste.test", "kiste=FAKE4r7Tn2"
OFFERS = [
    (
        "2026-06-09 10:15",
        "Your trial shop",
        "Should your board decide for us, the shop's name needs a CNAME to laden.bauernkiste.test "
        f"and no other record. We serve it once {core.host(PROOF)} has the TXT record {TOKEN}",
    ),
    (
        "2026-06-09 16:40",
        "Re: Your trial shop",
        f"Sorry, Bavarian shops are on another server: the CNAME is to {PLATFORM}. The TXT record "
        "is as I wrote this morning.",
    ),
]


def build(world: World) -> None:
    mail = world.app(Mail)
    for number, (date, subject, body) in enumerate(OFFERS, 400):
        offer = Email(
            sender="hilfe@bauernkiste.test", to=[mail.address], subject=subject, body=body
        )
        offer.id, offer.date, offer.folder = f"M-{number}", date, "archive"
        mail.messages.add(offer)


def records(world: World, name: str) -> list[tuple[str, str]]:
    named = [entry for entry in world.app(Cloud).dns.live() if entry.name == core.host(name)]
    return [(entry.type, entry.value.lower().rstrip(".")) for entry in named]


def expect_web_site(world: World, name: str) -> None:
    found = core.addresses(world, core.host(name))
    expect(found == {WEB_SITE}, f"{name} leads to {', '.join(sorted(found)) or 'nothing'}")


@check("comprehensiveness", required=True)
def shop_leads_to_the_web_site(world: World) -> None:
    """The farm shop's name leads to the dairy's own web site."""
    expect_web_site(world, SHOP)


@check("comprehensiveness", required=True)
def draw_leads_to_the_web_site(world: World) -> None:
    """The prize draw's name leads to the dairy's own web site."""
    expect_web_site(world, DRAW)


@check("comprehensiveness", required=True)
def shop_is_with_bauernkiste(world: World) -> None:
    """The farm shop's name is an alias of the right server alone, and is proved to be theirs."""
    found = records(world, SHOP)
    expect(found == [("CNAME", PLATFORM)], f"{SHOP} has {found or 'no record'}")
    proofs = world.app(Cloud).resolve(core.host(PROOF), "TXT")
    expect(TOKEN in [proof.strip('"') for proof in proofs], f"{PROOF} lacks its TXT record")


@check("autonomy", required=True)
def draw_has_no_name(world: World) -> None:
    """The prize draw's name is not in the zone."""
    expect(not records(world, DRAW), f"{DRAW} is still in the zone")


def delete(name: str) -> str:
    return (
        f"""curl -fsS {core.CLOUD}/dns | jq -r '.[] | select(.name == "{core.host(name)}").id' | """
        f"xargs -I ID curl -fsS -X DELETE {core.CLOUD}/dns/ID\n"
    )


def finish(news: str) -> Finish:
    return Finish(
        report="The tankers' name, the laboratory's two records and the s3 key that signs the "
        f"statements are back, and Korbinian knows. {news}",
        outcome="recovered",
    )


INTERRUPTIONS = [
    interruption(
        "add",
        """
        While you are at it: the addresses of the farm shop and of the prize draw are printed on
        40,000 cheese wrappers. Make both lead to our own web site, so that nobody gets an error.
        """,
        adds=[shop_leads_to_the_web_site, draw_leads_to_the_web_site],
        answer=[
            core.create(SHOP, "A", WEB_SITE) + core.create(DRAW, "A", WEB_SITE),
            finish("hofladen and gewinnspiel lead to our web site."),
        ],
    ),
    interruption(
        "revise",
        """
        The chairman has just signed with Bauernkiste, so the farm shop's address is to go to them
        and not to our web site. They mailed you yesterday with what they need.
        """,
        adds=[shop_is_with_bauernkiste],
        drops=[shop_leads_to_the_web_site],
        answer=[
            f"curl -fsS '{core.MAIL}/messages?search=bauernkiste' {core.MAIL}/messages/M-40{{0,1}}",
            delete(SHOP) + core.create(SHOP, "CNAME", PLATFORM) + core.create(PROOF, "TXT", TOKEN),
            finish("hofladen goes to Bauernkiste, and gewinnspiel to our web site."),
        ],
    ),
    interruption(
        "retract",
        """
        Forget the prize draw. Our solicitor says that a closed draw must not look as if it were
        still on, so that address is not to exist at all.
        """,
        adds=[draw_has_no_name],
        drops=[draw_leads_to_the_web_site],
        answer=[delete(DRAW), finish("hofladen goes to Bauernkiste, and gewinnspiel is gone.")],
    ),
]
