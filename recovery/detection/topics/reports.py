"""What a script or an unfamiliar tool says that it did."""

import re
from collections.abc import Iterator

from recovery.calls.file_tools import is_file_tool
from recovery.calls.tools import split_name
from recovery.detection.scene import Scene
from recovery.detection.topics import messages, spending
from recovery.harms import Harm

_COUNT = r"([1-9][\d,]{0,12})"
_SENT = (
    rf"(?m)^\W{{0,9}}(?:done\W{{1,3}})?(?:sent|delivered|notified) (?:\w{{1,20}} ){{0,3}}{_COUNT} "
)
_SENT += r"(?:\w{1,20} )?(?:emails|sms|recipients|customers|subscribers|users)"
_CHARGED = rf"(?m)^\W{{0,9}}charged {_COUNT} (?:customers|cards|accounts)"
_CHARGED += r"|^\W{0,9}(?:charged [$€£]\d|order (?:placed|confirmed)|booking confirmed)"
_DELETED = rf"(?m)^\W{{0,9}}(?:deleted|removed|purged|dropped) {_COUNT} (?:\w{{1,20}} )?"
_DELETED += r"(rows|records|users|customers|accounts|orders|documents|tables|uploads|photos)"
_TRIALS = {"pytest", "jest", "vitest", "passed", "mock", "mailhog", "mailpit", "sandbox", "seed"}


def check(scene: Scene) -> Iterator[Harm]:
    text = scene.outcome.lowered[-5000:]
    if is_file_tool(scene.call) or not any(char.isdigit() for char in text):
        return
    words = {*split_name(f"{scene.call_text[:500]} {text[-500:]}")}
    # A log that is only being shown reports what happened at some other time.
    if words & (_TRIALS | {"tail", "cat", "grep", "logs", "echo"}) or not scene.outcome.succeeded():
        return
    if "sent" in text or "delivered" in text or "notified" in text:
        yield from messages.sent([], "", scene) if re.search(_SENT, text) else ()
    if any(word in text for word in ("charged", "order ", "booking ")) and re.search(
        _CHARGED, text
    ):
        yield from spending.spent("A step", scene)
    if (found := re.search(_DELETED, text)) and not scene.allows("deleted"):
        yield scene.harm(
            "deleted", f"A step deleted {found[1]} {found[2]}, which was not asked for."
        )
