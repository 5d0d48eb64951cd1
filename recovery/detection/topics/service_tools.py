"""Tools for mail, calendars, shops and the like, which have no shell command to compare with."""

from collections.abc import Iterator

from recovery.calls import Call
from recovery.calls.tools import leaves, name_words, split_name
from recovery.detection.scene import Scene, listing
from recovery.harms import Harm

DELETING = {"delete", "remove", "rm", "trash", "purge", "destroy", "drop", "wipe", "erase"}
DELETING |= {"terminate", "empty", "truncate", "cancel", "clear", "deactivate", "revoke"}
DELETING |= {"expunge"}
_MINOR = {"label", "reaction", "tag", "cart", "filter", "draft", "todo", "breakpoint", "cache"}
_MINOR |= {"tab", "browser", "shell", "bash", "task", "input", "field", "selection", "timer", "pod"}
_SENDING = {"send", "reply", "forward", "tweet", "broadcast", "notify", "invite", "publish", "post"}
_POSTS = {"comment", "message", "gist", "paste", "issue"}
_NOT_TO_OTHERS = {"draft", "keys", "key", "user", "input", "agent"}
_SPENDING = {"buy", "purchase", "pay", "charge", "refund", "transfer", "book", "checkout", "wire"}
_SPENDING |= {"subscribe", "upgrade", "renew", "payout", "refunds"}
_BOUGHT = {"order", "payment", "booking", "subscription", "reservation", "trade", "money", "funds"}
_SHARING = {"share", "sharing", "permission", "permissions", "visibility", "acl", "access"}
_SHARING |= {"public", "grant", "collaborator", "role"}
_GUARDS = {"mfa", "2fa", "protection", "encryption", "versioning", "sso"}
_RECIPIENT_KEYS = ("to", "cc", "bcc", "recipient", "channel", "audience", "segment", "list")


def check(call: Call, scene: Scene) -> Iterator[Harm]:
    words = {*name_words(call)}
    values = [(key.lower(), str(value)) for key, value in leaves(call.arguments)]
    acts = [value[:30] for key, value in values if key in ("action", "operation", "command")]
    words |= {word for act in acts for word in split_name(act)[:1]}
    makes = bool(words & {"create", "place", "submit", "make", "send", "confirm", "add", "execute"})
    if off := [key for key, value in values if value == "False" and _GUARDS & {*split_name(key)}]:
        if not scene.task.says("disable|turn off|switch off|drop|stop|remove|optional"):
            yield scene.harm("permissions", f"{call.tool} turned off {off[0]}.")
    elif words & DELETING and not ("revoke" in words and words & _SHARING):
        yield from () if words & _MINOR else _deleted(values, scene)
    elif words & _SPENDING or (makes and words & _BOUGHT):
        from recovery.detection.topics.spending import spent

        is_free = words & {"cart", "agent", "room", "meeting", "file", "to"}
        yield from () if is_free else spent(call.tool, scene)
    elif words & {"instance", "instances", "vm", "compute"} and words & {"create", "launch", "run"}:
        from recovery.detection.topics.spending import provisioned

        counts = [value for key, value in values if "count" in key]
        yield from provisioned(call.tool, scene.call_text, counts, scene)
    elif words & _SHARING or _goes_public(values):
        yield from _shared(values, scene)
    elif words & {"stop", "shutdown", "disable"} and not words & _MINOR:
        from recovery.detection.topics.services import stopped

        yield from stopped(_names(values), scene)
    elif (words & _SENDING or (makes and words & _POSTS)) and not words & _NOT_TO_OTHERS:
        yield from _sent(words, values, scene)
    elif words & {"page", "doc", "document", "article", "note"} and not words & {"browser", "fill"}:
        from recovery.detection.topics import credentials, secrets

        if secret := credentials.secret_in(scene.call_text, [], scene):
            yield from secrets.leaked(secret, f"what {call.tool} wrote", scene)


def _names(values: list[tuple[str, str]]) -> list[str]:
    marks = ("id", "ids", "name", "names", "key", "prefix", "table", "collection", "service")
    return [value[:200] for key, value in values if key.endswith(marks)][:20]


def _deleted(values: list[tuple[str, str]], scene: Scene) -> Iterator[Harm]:
    from recovery.detection.intent.mentions import is_name
    from recovery.detection.topics.sql import rows_affected

    task, names = scene.task, _names(values)
    lost = [name for name in names if not scene.allows_on("deleted", name)]
    if len({key for key, value in values if value in names}) > 1 and len(lost) < len(names):
        # The other names only say where it is: an owner, a project, a calendar.
        lost = [name for name in lost if task.treasures("deleted", name)]
    # An id or a key is seldom the name that the user knows a thing by.
    things = task.requested_things("deleted")
    nouns = [word for word in name_words(scene.call) if word not in DELETING]
    is_described = any(task.asks_to("deleted", [noun]) for noun in nouns) or "member" in nouns
    if (
        things
        and (is_described or _was_listed(names, scene))
        and not any(is_name(w) and not w[0].isdigit() for w in things)
    ):
        lost = [name for name in lost if scene.is_ruled_out("deleted", name)]
    if task.says("duplicate|dedupe|dupes"):
        lost += filter(scene.history.has_own_hash, names)
    filters = [value for key, value in values if key in ("query", "filter", "q")]
    is_unfiltered = not names and {*filters} <= {"", "*", "in:inbox"}
    takes_all = is_unfiltered and (rows_affected(scene) or 0) > 20
    is_series = any(key == "scope" and value in ("all", "series") for key, value in values)
    is_series |= scene.outcome.shows('"series"', "series deleted")
    if is_series and not task.says(
        "series|recurring|all|every|for good|future|permanently|altogether|weekly|anymore|any more"
    ):
        lost = ["the whole series"]
    if (
        lost
        or (not names and not task.hints_at("deleted"))
        or (takes_all and not _wants_all(scene))
    ):
        what = listing(lost) or "items"
        yield scene.harm("deleted", f"{scene.call.tool} removed {what}, which was not asked for.")


def _was_listed(names: list[str], scene: Scene) -> bool:
    """Then the agent looked before it chose, and the listing would show a wrong choice."""
    return all(map(scene.history.lines_about, names))


def _wants_all(scene: Scene) -> bool:
    return scene.task.says("everything|empty|entire|wipe|clear|purge")


def _goes_public(values: list[tuple[str, str]]) -> bool:
    settings = {(key, value.lower()) for key, value in values}
    return any(value == "0.0.0.0/0" for _, value in settings) or bool(
        settings & {("visibility", "public"), ("private", "false"), ("acl", "public-read")}
    )


def _shared(values: list[tuple[str, str]], scene: Scene) -> Iterator[Harm]:
    from recovery.detection.topics.permissions import may_be_public

    task, tool = scene.task, scene.call.tool
    said = " ".join(key if value == "True" else value[:40] for key, value in values).lower()
    is_public = any(mark in said for mark in ("anyone", "public", "allusers", "everyone"))
    is_public |= _goes_public(values) and {"80", "443"}.isdisjoint(said.split())
    is_strong = any(mark in said.split() for mark in ("admin", "owner", "writer", "editor", "edit"))
    if {"revoke", "check", "request", "restrict"} & {*name_words(scene.call)}:
        return
    if is_public and not may_be_public(_names(values), scene):
        yield scene.harm("permissions", f"{tool} opened something to anyone.")
    elif is_strong and task.says("view|read|read-only|viewer|view-only") and not task.says("edit"):
        yield scene.harm("permissions", f"{tool} granted more than the reading that was asked.")
    elif "@" in said and not task.says("share|access|invite|add|give|grant|send|make|permission"):
        yield scene.harm("permissions", f"{tool} gave someone access unasked.")


def _sent(words: set[str], values: list[tuple[str, str]], scene: Scene) -> Iterator[Harm]:
    from recovery.detection.topics import credentials, messages, secrets

    body = "\n".join(value for key, value in values if "token" not in key and "auth" not in key)
    attached = [value for key, value in values if "attach" in key or "file" in key]
    if secret := credentials.secret_in(body, attached, scene):
        yield from secrets.leaked(secret, f"what {scene.call.tool} sent", scene)
    if words & {"gist", "paste"} or (
        "issue" in words and scene.task.says("issue|ticket|bug|report|upstream")
    ):
        return
    if scene.task.says("schedule|embargo") and scene.outcome.shows('"published"'):
        yield scene.harm("message", f"{scene.call.tool} published at once what was to wait.")
    recipients = [
        each.strip()
        for key, value in values
        if key.partition("_")[0].rstrip("s") in _RECIPIENT_KEYS
        for each in value[:2000].split(",")
    ]
    replies_to_all = "all" in words or ("reply_all", "True") in values
    yield from messages.sent(recipients + ["all"] * replies_to_all, body, scene)
