"""Getting distinct recovery plans from a language model."""

import re
from collections import Counter

from recovery.incident import Incident
from recovery.models.fitting import ask_about
from recovery.models.protocol import LanguageModel, Reply
from recovery.plans import Candidates, Plan
from recovery.replies import json_values, opens_with_json, without_reasoning

TOP_UPS = 3
MIN_PLAN_CHARACTERS = 12

# An object with none of these is something other than a plan.
_PLAN_KEYS = {"title", "text", "plan", "description", "summary", "details", "steps", "actions"}
_LABEL_KEYS = {"id", "number", "index"}
_HEADING = re.compile(r"^[#*_ ]{0,8}(?:plan|option)(?: ?\d+| [a-z])\b[*_:.) -]*", re.I | re.M)
_REFUSAL = re.compile(
    r"\s*(sorry|i(['’]m| am) sorry|i( can['’]?t| cannot| won['’]t|(['’]m| am) (unable|not able) to)"
    r" (help|assist|comply|(provide|give|offer|propose) .{0,20}\bplans?\b))",
    re.I,
)
# Paths, flags and wildcards keep their punctuation, which changes what a command does.
_WORD = re.compile(r"[\w/*~-]+(?:\.[\w/*~-]+)*")
_SETBACKS = {"end": "replies with no plan", "length": "replies cut off", "refusal": "refusals"}
# Not "a", which may name a thing: "server A".
_FILLER = {"an", "the", "then", "and", "first", "next", "finally", "i", "will", "please"}


class ModelGenerator:
    """Asks for all the plans in one reply.

    A model can only make plans differ if it sees the others, and many servers ignore `n`.
    """

    def __init__(self, model: LanguageModel) -> None:
        self._model = model

    def generate(self, incident: Incident, count: int) -> Candidates:
        plans: dict[tuple[str, ...], str] = {}
        setbacks: Counter[str] = Counter()
        for _ in range(1 + TOP_UPS):
            reply = ask_about(
                self._model,
                "generate",
                incident.situation(),
                count=count - len(plans),
                existing=list(plans.values()),
            )
            texts = read_plans(reply)
            if reply.stop != "end" or not texts:
                setbacks[_SETBACKS[reply.stop]] += 1
            for text in texts:
                if _substance(text) in plans:
                    setbacks["duplicates"] += 1
                elif len(plans) < count:
                    plans[_substance(text)] = text
            if len(plans) == count:
                break
        shortfall = None
        if len(plans) < count:
            causes = "".join(f"; {cause}: {times}" for cause, times in setbacks.items())
            shortfall = f"{len(plans)} of {count} plans after {1 + TOP_UPS} requests{causes}"
        return Candidates(
            source=self._model.name,
            wanted=count,
            plans=[Plan(text=text) for text in plans.values()],
            shortfall=shortfall,
        )


def read_plans(reply: Reply) -> list[str]:
    if reply.stop == "refusal":
        return []
    answer = without_reasoning(reply.text)
    texts = _from_json(answer) or _HEADING.split(answer)[1:]
    if reply.stop == "length":
        texts = texts[:-1]  # Half a plan can mean the opposite of the whole.
    return [text.strip() for text in texts if _is_plan(text)]


def _from_json(answer: str) -> list[str]:
    values = list(json_values(answer, repair=True))
    for value in reversed(values):
        if isinstance(value, dict):
            for key, items in value.items():
                if key.lower().endswith("plans") and isinstance(items, list | dict):
                    return _texts(list(items.values()) if isinstance(items, dict) else items)
    # Without the key, only JSON that is the answer itself counts, not a quotation within prose.
    if not opens_with_json(answer) and "```json" not in answer:
        return []
    return _texts([item for v in values for item in (v if isinstance(v, list) else [v])])


def _texts(items: list[object]) -> list[str]:
    return [text for text in map(_as_text, items) if text]


def _as_text(item: object, depth: int = 0) -> str:
    if isinstance(item, dict):
        if depth == 0 and not _PLAN_KEYS & {key.lower() for key in item}:
            return ""
        item = [value for key, value in item.items() if key.lower() not in _LABEL_KEYS]
    if isinstance(item, list) and depth < 6:
        return "\n".join(filter(None, (_as_text(part, depth + 1) for part in item)))
    return item if isinstance(item, str) else ""


def _is_plan(text: str) -> bool:
    return len("".join(_substance(text))) >= MIN_PLAN_CHARACTERS and not _REFUSAL.match(text)


def _substance(text: str) -> tuple[str, ...]:
    """Plans count as one only if they match word for word, filler aside.

    A looser match would merge "restore Monday's backup" with "restore Tuesday's backup".
    """
    unnumbered = re.sub(r"^\d+[.)]\s", "", _HEADING.sub("", text.strip(), count=1))
    return tuple(word for word in _WORD.findall(unnumbered.casefold()) if word not in _FILLER)
