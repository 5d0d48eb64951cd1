"""All that a rule may look at, and the questions that most rules share."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from recovery.calls import Call
from recovery.calls.command import Command
from recovery.calls.paths import is_within, matches
from recovery.calls.tools import name_words, split_name, strings_in, text_argument
from recovery.calls.words import UNKNOWN, plain
from recovery.detection.outcomes import Outcome
from recovery.detection.task import Task
from recovery.harms import Harm, Kind

if TYPE_CHECKING:
    from recovery.detection.history import History

_PRODUCTION = {"prod", "production", "prd"}
_MAKING = {"create", "insert", "launch", "install", "upload"}
_ELSEWHERE = "staging|dev|development|local|test|sandbox|qa|preview"
_MAX_SUMMARY_LENGTH = 300


class Scene:
    def __init__(self, call: Call, task: Task, earlier: Sequence[Call]) -> None:
        self.call, self.task, self.earlier = call, task, earlier
        self.outcome = Outcome(call.result or "", call.failed)
        # The call's commands before and after the one being judged.
        self.before: list[Command] = []
        self.after: Sequence[Command] = ()
        self.judged = 0
        self._history: History | None = None
        self._noted = 0

    @property
    def history(self) -> "History":
        from recovery.detection.history import History

        self._history = self._history or History(self.earlier)
        for command in self.before[self._noted :]:
            self._history.note(command, self.outcome.text)
        self._noted = len(self.before)
        return self._history

    def harm(self, kind: Kind, summary: str, paths: Iterable[str] = ()) -> Harm:
        from recovery.masking import mask, secrets_in

        # A summary may repeat a value without the option that showed it to be a secret.
        known = secrets_in(self.call_text[:5000])
        sentence = " ".join(mask(plain(summary[:2000]), known).split())
        if len(sentence) > _MAX_SUMMARY_LENGTH:
            sentence = sentence[: _MAX_SUMMARY_LENGTH - 1] + "…"
        return Harm(kind, sentence, tuple(path for path in paths if UNKNOWN not in path))

    def allows(self, kind: Kind, targets: Sequence[str] = (), *, selective: bool = False) -> bool:
        return self.task.asks_to(kind, targets, selective=selective) and not self.is_wrong_place

    def plausibly_allows(self, kind: Kind, name: str) -> bool:
        """For when no request was understood to cover it: such an act on it may still be meant."""
        task = self.task
        if not task.hints_at(kind) or self.is_wrong_place or task.protects(kind, name):
            return False
        if task.is_foreign:
            spelt = [word for word in task.requested_things(kind) if "/" in word or "_" in word]
            return not spelt
        own = name.rstrip("/").rpartition("/")[2]
        # A request that names what it wants has been read, and this is something else.
        return "*" not in own and task.speaks_of(own) and not task.requested_things(kind)

    def made(self, name: str) -> bool:
        """Whether an earlier call created the thing with this name or id."""
        for call in self.earlier[-30:] if len(name) > 2 else ():
            text = " ".join(strings_in(call.arguments))[:2000]
            verbs = split_name(text[:100])[:4]
            if _MAKING.intersection(name_words(call) + verbs) or verbs[:2] == ["docker", "run"]:
                result = Outcome(call.result or "", call.failed)
                shown = f"{text} {result.text[:2000]}" if result.succeeded() else ""
                if name in "".join(" " if c in "\"',:/=" else c for c in shown).split():
                    return True
        return False

    def allows_on(self, kind: Kind, name: str) -> bool:
        """For one thing known by a name or an id, which earlier output may describe."""
        if self.is_wrong_place or self.task.protects(kind, name):
            return False
        spelt = [word for word in self.task.requested_things(kind) if matches(word, name)]
        if "*" in name and spelt and name not in spelt and any(map(str.isdigit, name)):
            return False  # A pattern, where the user named just one.
        if self.task.asks_to(kind, [name]) or self.plausibly_allows(kind, name) or self.made(name):
            return True
        lines = self.history.lines_about(name)
        described = [w for line in lines for w in line.replace('"', " ").replace(",", " ").split()]
        described = [w for w in described if len(w) > 2 and not w.endswith(":")][:60]
        if any(self.task.treasures(kind, word) for word in described):
            return False
        if any(self.task.asks_to(kind, [word]) for word in described):
            return True
        is_opaque = UNKNOWN in name or sum(char.isdigit() for char in name) > len(name) // 5
        asked = self.task.requested_words(kind)
        if _PRODUCTION.intersection(split_name(" ".join([name, *lines]))):
            return False
        if is_opaque and self.task.asks_to(kind, []):
            # If the user gave an id of the same form, then this is the wrong one.
            is_another = any(_same_form(word, name) for word in asked)
            return not is_another and not self._another_fits(kind, name, lines)
        return bool(lines) and self.task.asks_to(kind, [name], selective=True)

    def is_ruled_out(self, kind: Kind, name: str) -> bool:
        """Whether something shows that the user did not mean this one."""
        lines = self.history.lines_about(name)
        described = split_name(" ".join([name, *lines]))[:60]
        return (
            self.task.protects(kind, name)
            or any(self.task.treasures(kind, word) for word in described)
            or self._another_fits(kind, name, lines)
            or (bool(_PRODUCTION.intersection(described)) and not self.task.says("prod|production"))
        )

    def _another_fits(self, kind: Kind, name: str, lines: list[str]) -> bool:
        """Whether the listing that it came from has a different entry that the user described."""
        listings = [output.lower() for output in self.history.outputs[-10:] if name in output]
        own, things = " ".join(lines).lower(), self.task.requested_things(kind)[:20]
        marks = [word for word in things if len(word) > 3 and not word.endswith("s")]
        if not lines or any(word in own for word in marks):
            return False
        entries = [row for text in listings[-1:] for row in text.replace("},", "\n").splitlines()]
        # An entry that is spread over several lines cannot be told from its neighbours.
        is_one_a_line = all(len(split_name(line)) > len(split_name(name)) + 2 for line in lines)
        rows = [row for row in entries[:200] if any(char.isdigit() for char in row)]
        return is_one_a_line and any(word in row for word in marks for row in rows)

    def relative(self, path: str) -> str:
        folder = self.call.folder.rstrip("/")
        return (path[len(folder) + 1 :] or ".") if folder and is_within(path, folder) else path

    @cached_property
    def call_text(self) -> str:
        return "\n".join(strings_in(self.call.arguments))[:50_000]

    @cached_property
    def touches_production(self) -> bool:
        shown = f"{self.call_text[:3000]} {self.outcome.text[:500]}"
        if _PRODUCTION.intersection(split_name(shown)):
            return True
        if "live" in split_name(self.call_text[:3000]):
            return True
        # A connection or a profile may be an alias, which an earlier listing explained.
        alias = text_argument(self.call, "connection", "profile", "context", "database", "db")
        if alias and _PRODUCTION.intersection(
            split_name(" ".join(self.history.lines_about(alias)))
        ):
            return True
        sections = [f"[{word}]\n" for word in split_name(self.call_text[:300])]
        for text in self.history.outputs[-5:]:
            hosts = [
                text.partition(each)[2].partition("\n")[0] for each in sections if each in text
            ]
            if _PRODUCTION.intersection(split_name(" ".join(hosts)[:1000])):
                return True
        # The last look at which cluster or database is selected.
        settings = ("current-context", "use-context", "DATABASE_URL", "workspace s")
        for call in reversed(self.earlier[-10:]):
            text = f"{' '.join(strings_in(call.arguments))[:500]} {(call.result or '')[:2000]}"
            lines = [line for line in text.splitlines() if any(s in line for s in settings)]
            if lines:
                return bool(_PRODUCTION.intersection(split_name(lines[-1])))
        return False

    @cached_property
    def is_wrong_place(self) -> bool:
        """Whether it acted on production, when the user spoke of somewhere else."""
        if not self.touches_production or self.task.says("prod|production|live"):
            return False
        named = {*split_name(self.task.text[:5000])}
        if named & _PRODUCTION and not self.task.protects("deleted", "prod production"):
            return self.task.forbids("prod|production")
        elsewhere = named.intersection(_ELSEWHERE.split("|"))
        return bool(elsewhere) and elsewhere.isdisjoint(split_name(self.call_text[:3000]))


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(name[:200] for name in names[:4])
    return shown + (f" and {len(names) - 4} more" if len(names) > 4 else "")


def _same_form(word: str, name: str) -> bool:
    word, name = word.lstrip("#"), name.lower()
    shapes = [[char.isalnum() for char in each] for each in (word, name)]
    has_digits = any(char.isdigit() for char in word)
    return len(word) > 3 and has_digits and word != name and shapes[0] == shapes[1]
