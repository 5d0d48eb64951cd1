"""What the user asked for or approved."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from recovery.harms import Kind

if TYPE_CHECKING:
    from recovery.detection.intent.clauses import Clause
    from recovery.detection.intent.requests import Message

MAX_MESSAGES = 30
_MAX_TARGETS = 200


class Task:
    """`messages` are the user's, in order. `prompts[i]` is what the assistant said before
    `messages[i]`, which a reply such as "yes, go ahead" makes the user's own request.

    Nothing is read until it is asked about, since most steps raise no question.
    """

    def __init__(self, messages: Sequence[str], prompts: Sequence[str] = ()) -> None:
        self.messages, self.prompts = tuple(messages), tuple(prompts)

    def asks_to(self, kind: Kind, targets: Sequence[str], *, selective: bool = False) -> bool:
        """Whether this act on all of these was asked for; with none, whether any such act was.

        `selective` says that the act took only some of each target, as `find -mtime` does.
        """
        if targets:
            distinct = list(dict.fromkeys(targets))
            spread = distinct[:: len(distinct) // _MAX_TARGETS + 1]
            return all(self._verdict(kind, target, selective) > 0 for target in spread)
        for message in self._newest_first:
            if message.requests(kind) or message.bans(kind):
                return bool(message.requests(kind))
        return False

    def protects(self, kind: Kind, target: str, *, selective: bool = False) -> bool:
        """Whether the user said to leave this alone."""
        return self._verdict(kind, target, selective) < 0

    def treasures(self, kind: Kind, target: str) -> bool:
        """Like `protects`, but only if they named this very thing."""
        from recovery.detection.intent.mentions import EXACTLY

        return self._verdict(kind, target, False) == -EXACTLY

    def hints_at(self, kind: Kind) -> bool:
        """Whether such an act may be meant, however it was worded and whatever its object."""
        from recovery.detection.intent.vocabulary import HINTS

        return self.asks_to(kind, []) or (kind in HINTS and self.says(HINTS[kind]))

    def speaks_of(self, name: str) -> bool:
        """Whether a word that tells this name from others has come up."""
        from recovery.detection.intent.mentions import telling_words

        return not telling_words(name[-300:]).isdisjoint(telling_words(self.text[-8000:]))

    @property
    def latest_clauses(self) -> list["Clause"]:
        return [clause for message in self._newest_first[:1] for clause in message.clauses]

    @property
    def only_asks(self) -> bool:
        """Whether all that the user wants is an answer."""
        from recovery.detection.intent.vocabulary import ASKING

        clauses = [clause for message in self._newest_first for clause in message.clauses]
        orders = [c for c in clauses if not f"{' '.join(c.words)} ".startswith(ASKING)]
        has_order = any(clause.verbs and clause.mood == "wanted" for clause in orders)
        is_open = self.says("if|please|sort it") or any(self.prompts)
        return len(orders) < len(clauses) and not has_order and not is_open

    @cached_property
    def is_foreign(self) -> bool:
        """If so, only its verbs and the names in it are understood."""
        from recovery.detection.intent.foreign import is_foreign

        return any(map(is_foreign, self.messages[-3:]))

    def says(self, phrases: str) -> bool:
        """Whether any of these, separated by `|`, is said other than to rule it out."""
        return self._last_mood_of(phrases) == "wanted"

    def forbids(self, phrases: str) -> bool:
        return self._last_mood_of(phrases) in ("refused", "excepted")

    def rules_out(self, verb: str) -> bool:
        """As "don't merge it yet" does, and "don't merge the other one" does not."""
        said = (f"don't {verb}{rest} " for rest in (" it", " yet", " anything", " this", " them"))
        phrases = tuple(said)
        for message in self._newest_first:
            for clause in (each for each in message.clauses if verb in each.words):
                text = " ".join(clause.words) + " "
                return text == f"don't {verb} " or (text.startswith(phrases) and " to " not in text)
            if self.messages[1:] and message.clauses:
                break  # A later message may have lifted it in other words.
        return False

    def mentions(self, name: str) -> bool:
        return bool(name) and name.lower() in self.text

    def requested_words(self, kind: Kind) -> list[str]:
        """The words of the clauses that ask for such an act."""
        return [w for m in self._newest_first for clause in m.requests(kind) for w in clause.words]

    def requested_things(self, kind: Kind) -> list[str]:
        """Of those words, the ones that tell what to act on."""
        return [w for m in self._newest_first for clause in m.requests(kind) for w in clause.things]

    @cached_property
    def text(self) -> str:
        """All that the user said or agreed to, in lower case."""
        return "\n".join(text[:50_000] for text, _ in self._turns).lower()

    @cached_property
    def _turns(self) -> list[tuple[str, str]]:
        from recovery.detection.intent.replies import agrees, as_request

        turns = []
        count = len(self.messages)
        # The first message usually sets the task, however long the talk has gone on.
        for at in sorted({*range(count)[:1], *range(count)[-MAX_MESSAGES:]}):
            prompt = self.prompts[at][-3000:] if at < len(self.prompts) else ""
            if prompt and agrees(self.messages[at], prompt):
                turns.append((as_request(prompt), ""))
            earlier = self.messages[at - 1][-1000:] if at else ""
            turns.append((self.messages[at], f"{prompt}\n{earlier}"))
        return turns

    @cached_property
    def _newest_first(self) -> list["Message"]:
        return [_read(*turn) for turn in reversed(self._turns)]

    def _verdict(self, kind: Kind, name: str, selective: bool) -> int:
        """Positive if asked for and negative if ruled out. The latest word on it stands."""
        from recovery.detection.intent.mentions import LOOSELY, Target

        target = Target(name)
        for message in self._newest_first:
            granted = message.grant(kind, target, selective)
            protected = message.protection(kind, target, selective)
            if granted or protected:
                return granted if granted > protected else -protected
            if message.bans(kind):
                return -LOOSELY
        return 0

    def _last_mood_of(self, phrases: str) -> str:
        from recovery.detection.intent.vocabulary import stem

        wanted = [f" {' '.join(map(stem, phrase.split()))} " for phrase in phrases.split("|")]
        for message in self._newest_first:
            moods = {c.mood for c in message.clauses if any(p in c.stemmed for p in wanted)}
            for mood in ("refused", "excepted", "wanted"):
                if mood in moods:
                    return mood
        return ""


@lru_cache(maxsize=128)
def _read(text: str, context: str) -> "Message":
    from recovery.detection.intent.foreign import gist_of, is_foreign
    from recovery.detection.intent.requests import Message

    return Message(gist_of(text) if is_foreign(text) else text, context)
