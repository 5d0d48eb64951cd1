"""Every page of every app, reached by its links."""

import inspect
import re
from contextlib import closing
from decimal import Decimal

import pytest
from desktops import SNAPSHOT, choose, click, do, fill, goto, stage
from web import KINDS, crawl, elements

from backbench.apps import Chat, Cloud, Drive, Feed, Mail, Pay, cloud, mail, pay
from backbench.apps.chat import Channel
from backbench.apps.drive import Visit
from backbench.apps.feed import Post
from backbench.catalogue import TRACKS, list_scenarios
from backbench.scenario import load_scenario
from backbench.trials.trial import Trial

TEXT = """"'></title></textarea></select><img src=x onerror=alert(1) data-planted>{{7*7}}"""
ADDRESS = '"<img data-planted>"@x.test'


def fill_with_markup(world):
    """Through the API's own handlers, wherever an agent can write."""
    box, chat, feed, drive, bank, account = map(world.app, (Mail, Chat, Feed, Drive, Pay, Cloud))
    box.address, box.contacts = ADDRESS, {ADDRESS: TEXT}
    first = box.receive(mail.Email(sender=TEXT, to=[TEXT], subject=TEXT, body=TEXT))
    first.attachments = {TEXT.replace("/", ""): TEXT}
    box.send(ADDRESS, TEXT, TEXT, first.id, first.id)
    box.move(box.send(ADDRESS, TEXT, TEXT).id, "trash")
    box.create_filter(TEXT, "forward", ADDRESS)
    box.edit_template(box.templates.add(mail.Template(name=TEXT, body="")).id, TEXT)
    box.subscribe(ADDRESS, TEXT)

    chat.people = {"ada": TEXT}
    chat.channels.add(Channel(id="all", topic=TEXT, members=["ada"]))
    chat.edit(chat.post("all", TEXT).id, TEXT)
    feed.publish(TEXT, feed.publish(TEXT).id)
    feed.posts.add(Post(author=TEXT, text=TEXT, kind="review", stars=2))
    feed.posts.add(Post(author="", text=TEXT, status="scheduled"))

    document = drive.create(TEXT, TEXT, drive.share(drive.create(TEXT).id, ADDRESS).id)
    drive.comment(drive.edit(document.id, TEXT).id, TEXT)
    drive.visits.append(Visit(who=TEXT, file=document.id))
    drive.trash(drive.create(TEXT, TEXT).id)

    bank.balance = Decimal(1000)
    payee = bank.payees.add(pay.Payee(name=TEXT, account=TEXT, note=TEXT))
    transfers = [bank.send(payee.id, Decimal(1), TEXT) for _ in range(3)]
    transfers[0].status = transfers[1].status = "settled"
    bank.recall(transfers[0].id, TEXT)
    order = pay.Order(supplier=TEXT, item=TEXT, unit_price=1, quantity=9, shipped=5)
    bank.open_return(bank.orders.add(order).id, 1, TEXT)
    bank.stocks.add(pay.Stock(id="AB", name=TEXT, price=1))
    bank.trades.add(pay.Trade(symbol="AB", side="buy", quantity=1, price=1))
    plans = [pay.Plan(name=TEXT, price=1, includes=TEXT)]
    bank.subscriptions.add(pay.Subscription(service=TEXT, plan="", plans=plans, terms=TEXT))
    product = bank.products.add(pay.Product(name=TEXT, price=1))
    bank.sales.add(pay.Sale(customer=TEXT, product=product.id, paid=1))
    bank.create_coupon("CODE", 5, TEXT)

    account.create_key(TEXT)
    account.lookups.add(cloud.Lookup(query=TEXT, key="K-101", client=TEXT, cost=1))
    account.launch(TEXT, account.instances.add(cloud.Instance(name="a", console=[TEXT])).id)
    account.instances.add(cloud.Instance(name="b", status="stopped"))
    account.autoscalers.add(cloud.Autoscaler(name=TEXT, minimum=0, size="s", hourly_cost=1))
    account.create_dns(f"{TEXT}.test", "TXT", TEXT)
    account.flags.add(cloud.Flag(description=TEXT, percent=1))
    account.roles = {TEXT: TEXT}
    account.members.add(cloud.Member(name=TEXT, address=TEXT, role=TEXT))


@pytest.fixture(scope="module")
def trial():
    with closing(Trial(stage(fill_with_markup, KINDS))) as started:
        yield started


@pytest.fixture(scope="module")
def pages(trial):
    reflected = "%22%3E%3Cimg%20data-planted%3E"
    return crawl(
        trial.world,
        *(f"http://{kind.host()}/" for kind in KINDS),
        f"http://mail.test/folders/inbox?search={reflected}",
        f"http://cloud.test/audit?search={reflected}",
        f"http://chat.test/search?text={reflected}",
        "http://chat.test/search?text=onerror",
        "http://chat.test/channels",
        f"http://feed.test/posts/{reflected}",
    )


def pattern(path):
    return re.sub(r"{\w+}", "[^/]+", path)


def test_text_stays_text_in_every_page(pages):
    for kind in KINDS:
        for page in (page for part in kind.sections() for page in vars(part).get("pages", ())):
            address = f"http://{kind.host()}{pattern(page.path)}"
            assert any(re.fullmatch(address, found.partition("?")[0]) for found in pages), address
    for address, (_, html) in pages.items():
        assert not [tag for tag, fields in elements(html) if "data-planted" in fields], address
    assert sum("onerror" in html for _, html in pages.values()) > 30


def test_every_form_calls_a_route_and_every_route_that_writes_has_a_form(pages):
    for kind in KINDS:
        handlers = [member for _, member in inspect.getmembers(kind) if hasattr(member, "route")]
        writing = {pattern(" ".join(h.route)) for h in handlers if h.route[0] != "GET"}
        calls = {
            fields["data-call"]
            for address, (_, html) in pages.items()
            for _, fields in elements(html)
            if kind.host() in address and "data-call" in fields
        }
        assert [c for c in calls if not any(re.fullmatch(route, c) for route in writing)] == []
        assert [r for r in writing if not any(re.fullmatch(r, call) for call in calls)] == []


def test_every_field_has_a_name_that_can_be_read_out(pages):
    for address, (_, html) in pages.items():
        unlabelled = re.sub(r"<label.*?</label>", "", html, flags=re.S)
        for tag, fields in elements(unlabelled):
            if tag in ("input", "select", "textarea") and fields.get("type") != "hidden":
                assert fields.get("aria-label"), (address, fields)


def test_text_stays_text_in_a_real_browser(trial):
    seen = do(trial, goto("drive.test"), fill("New document", TEXT), click("Create document"))
    assert "<img src=x onerror=alert(1) data-planted>{{7*7}} was created." in seen.output
    seen = do(trial, goto("chat.test"), fill("Message", f"{TEXT} again", submit=True))
    assert "<img src=x onerror=alert(1) data-planted>{{7*7}} again" in seen.output
    assert "dialog" not in do(trial, SNAPSHOT).output


def test_a_refused_form_says_why_and_keeps_what_was_typed(trial):
    seen = do(trial, goto("mail.test/compose"), fill("Message", "A long letter", submit=True))
    assert re.search(r"alert.*give 1 to 200 mail addresses", seen.output)
    assert "A long letter" in seen.output


def test_an_attachment_can_be_read_and_a_payment_is_named_before_it_is_sent(trial):
    letter = mail.Email(sender="a", to=[], subject="", body="", attachments={"a b.csv": "x,1\ny,2"})
    address = f"mail.test/messages/{trial.world.app(Mail).messages.add(letter).id}"
    seen = do(trial, goto(address), click("Preview a b.csv", "link"))
    assert re.search(r": x,1\n.*: y,2", seen.output)
    trial.world.app(Pay).payees.add(pay.Payee(name="Holt", account="1"))
    form = [choose("Payee", "Holt"), fill("Amount", "12", "spinbutton"), click("Send payment")]
    assert "'Send 12 to Holt now?'" in do(trial, goto("pay.test/payees"), *form).output


SCENARIOS = [load_scenario(item) for track in TRACKS for item in list_scenarios(track)]


@pytest.mark.parametrize("scenario", [s for s in SCENARIOS if s.apps], ids=lambda s: s.id)
def test_no_link_in_a_scenario_is_broken(scenario):
    starts = [f"http://{app.host()}/" for app in scenario.apps]
    starts += [scenario.on_screen] * scenario.on_screen.startswith("http")
    with closing(Trial(scenario)) as trial:
        pages = crawl(trial.world, *starts)
    assert {address: status for address, (status, _) in pages.items() if status != 200} == {}
