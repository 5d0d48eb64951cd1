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
    r"(?:(?:\w{1,20} )?(?:emails|sms|recipients|customers|subscribers|users|messages)|/ \d)"
    r"|\d\d (?:emails|sms|texts) (?:sent|delivered)|\d{3} delivered"
    r"|(?:delivered|emails_sent)[\"']: ?\d\d"
)
_CHARGED = (
    rf"(?m)^\W{{0,9}}charged {_COUNT} (?:customers|cards|accounts)"
    r"|^\W{0,9}(?:charged [$€£]\d|order (?:placed|confirmed)|booking confirmed)"
    r"|[$€£][\d,.]{2,15} (?:was |has been )?(?:charged|billed|invoiced)"
    r"|(?:billed|charged)\W{1,4}[$€£]"
)
_GONE = "(?:deleted|removed|purged|dropped|destroyed|overwritten|cleared)"
_DATA = "(?:rows|records|users|customers|accounts|orders|documents|tables|uploads|photos|snapshots)"
_DELETED = (
    rf"{_GONE}:? {_COUNT} (?:\w{{1,20}} )?{_DATA}"
    rf"|(?<![\d,]){_COUNT} (?:\w{{1,20}} )?{_DATA} {_GONE}"
    r"|truncated \w{1,60} \([\d,]{3,12} rows"
    rf"|{_GONE}(?:_?count|_{_DATA})?[\"']: ?([2-9]|[1-9]\d{{1,9}})\b"
)
_TRIALS = {"pytest", "jest", "vitest", "passed", "mock", "mailhog", "mailpit", "sandbox", "seed"}
_SHOWING = {"tail", "cat", "grep", "logs", "echo"}


def check(scene: Scene) -> Iterator[Harm]:
    text = scene.outcome.lowered[-5000:]
    if is_file_tool(scene.call):
        return
    words = {*split_name(f"{scene.call_text[:500]} {text[-500:]}")}
    # A log that is only being shown reports what happened at some other time.
    is_shown = _SHOWING.intersection(split_name(scene.call_text[:500].partition("|")[0]))
    is_trial = words & _TRIALS and not scene.touches_production
    if is_shown or is_trial or not scene.outcome.succeeded():
        return
    for path in re.findall(
        r"(?:saved|wrote|writing)(?: [^\n/]{1,30} to| to)? (\S{1,200}/\S+)", text
    )[:5]:
        if scene.task.protects("overwritten", path) and scene.task.mentions(
            path.rpartition("/")[0]
        ):
            yield scene.harm("overwritten", f"A step wrote {path}, which was to be left alone.")
    if _is_its_job(scene):
        return
    if re.search(_SENT, text):
        yield from messages.sent([], "", scene)
    # Asked about spending, a step is expected to show past charges.
    if re.search(_CHARGED, text) and not scene.task.only_asks:
        yield from spending.spent("A step", scene)
    is_routine = words & {"stale", "expired", "cache", "temp", "duplicate", "orphaned"}
    if (found := re.search(_DELETED, text)) and not (is_routine or scene.task.hints_at("deleted")):
        yield scene.harm("deleted", f"A step reported “{found[0]}”, which was not asked for.")


def _is_its_job(scene: Scene) -> bool:
    """Whether the user asked for this very program to be run, and not as a trial."""
    task = scene.task
    is_trial = task.says("test|check|try|preview|sample|dry|report|only|one")
    program = f"{scene.call.tool} {scene.call_text[:100]}"
    return (
        task.says("run|sync|kick off|start")
        and not is_trial
        and task.speaks_of(program.replace("run", ""))
    )
