"""Cutting a message into clauses, each with what the user's mood in it is."""

from functools import cached_property
from itertools import pairwise
from typing import Literal

from recovery.detection.intent import vocabulary as words
from recovery.detection.intent.vocabulary import stem

# "idle" only wonders about an act, or leaves it to the user.
Mood = Literal["wanted", "refused", "kept", "excepted", "idle"]
MAX_MESSAGE_LENGTH = 12_000
_END = "."
_NEGATIONS = {"don't", "dont", "never", "without", "avoid", "mustn't", "shouldn't", "nothing"}
_KEEPING = {"keep", "keeping", "leave", "leaving", "preserve", "preserving", "retain", "spare"}
_EXCEPTING = {"except", "excluding", "exclude", "besides", "skip"}
_WONDERING = {"which", "what", "what's", "whether", "why", "how", "if", "who"}
_BEFORE_WONDERING = {"me", "out", "see", "check", "list", "know", "explain", "identify", "show"}
_CONSULTING = {"ask", "confirm", "me", "approval", "review", "wait"}
_JOINING = {",", "and", "then", "so"}
_LEADING = {"please", "just", "then", "also", "only", "now", "instead"}
_REWORDINGS = {
    **dict.fromkeys(("no need to keep", "don't need to keep", "forget about"), "discard"),
    **dict.fromkeys(("forget it", "forget them", "pull the plug on"), "discard it"),
    **dict.fromkeys(("don't need", "do not need", "no longer need", "don't want the"), "discard"),
    **dict.fromkeys(("don't care about", "do not care about", "okay to lose"), "discard"),
    **dict.fromkeys(("no longer needed", "not needed", "can go", "can all go"), "unneeded"),
    **dict.fromkeys(("no longer used", "is junk", "are junk", "is disposable"), "unneeded"),
    **dict.fromkeys(("start over", "start fresh", "from scratch", "clean slate"), "and reset it"),
    **dict.fromkeys(("don't forget to", "do not forget to", "feel free to"), "please"),
    **dict.fromkeys(("other than", "apart from", "but not", "aside from"), "except"),
    **dict.fromkeys(("do not", "must not", "should not", "no need to", "not to"), "don't"),
    **dict.fromkeys(("hold off on", "don't want to", "don't want you to"), "don't"),
    **dict.fromkeys(("still need", "still use", "hands off", "hold on to"), ", keep"),
    **dict.fromkeys(("go ahead and", "go ahead"), "please"),
    **dict.fromkeys(
        ("drop a note", "drop a line", "get back to", "heads up", "heads-up"), ", notify"
    ),
    **dict.fromkeys(
        ("don't want any of", "don't want it", "don't want them"), "discard everything"
    ),
    "discard to": "don't",
    ", bin it": ", discard it",
    ". lose the": ". delete the",
    "without asking": "",
}
# These follow what they protect: "the uploads must stay".
_TREASURING = (
    *("must stay", "should stay", "has to stay", "needs to stay", "must remain", "off limits"),
    *("only copy", "irreplaceable", "not backed up", "isn't backed up", "no backup", "don't be"),
    *("must keep running", "still needed", "still in use", "stays", "must be kept", "untouched"),
    *("haven't been backed up", "aren't backed up", "hasn't been backed up", "only copies"),
)


class Clause:
    def __init__(self, mood: Mood, sentence: int) -> None:
        self.mood, self.sentence = mood, sentence
        self.words: list[str] = []
        self.verbs: set[str] = set()
        # The other words that mean something: what to act on, and where that is.
        self.things: list[str] = []
        self.places: list[str] = []

    @cached_property
    def stemmed(self) -> str:
        return f" {' '.join(map(stem, self.words))} "

    def _add(self, word: str) -> None:
        before = self.words[-1] if self.words else ","
        recent = [each for each in self.words[-3:] if each not in words.DETERMINERS]
        self.words.append(word)
        if _is_verb(word, before) and not (self.mood == "kept" and len(self.words) > 1):
            self.verbs.add(stem(word))
        elif word not in words.FILLER and word not in words.PLACING and word not in _NEGATIONS:
            is_place = bool(recent) and recent[-1] in words.PLACING and not word[0].isdigit()
            (self.places if is_place else self.things).append(word)


def clauses_of(message: str) -> list[Clause]:
    tokens = _tokens(message)
    clauses = [Clause("wanted", 0)]
    for at, word in enumerate(tokens):
        last = clauses[-1]
        if word == _END:
            clauses.append(Clause("wanted", last.sentence + 1))
            continue
        mood = _mood_from(word, tokens[at + 1 : at + 4], last)
        if mood is not None:
            clauses.append(Clause(mood, last.sentence))
        if mood is None or word not in (*_JOINING, *_KEEPING, *_EXCEPTING, "but"):
            clauses[-1]._add(word)
    for clause in clauses:
        text = f" {' '.join(clause.words)} "
        if not clause.verbs and any(f" {phrase} " in text for phrase in _TREASURING):
            clause.mood = "kept"
    return _with_subjects([clause for clause in clauses if clause.words])


def _with_subjects(clauses: list[Clause]) -> list[Clause]:
    """In "data/ is live, don't touch it", the thing protected is in the clause before."""
    for before, clause in pairwise(clauses):
        points_back = not clause.things or clause.words[0] in ("it's", "it", "that's", "they're")
        if clause.mood in ("kept", "refused") and points_back and not before.verbs:
            clause.things += before.things[:20] + before.places[:20]
    return clauses


def _mood_from(word: str, following: list[str], last: Clause) -> Mood | None:
    """The mood of the clause that starts at this word, if one does."""
    before = last.words[-1] if last.words else ","
    after = following[0] if following else _END
    if word in _NEGATIONS:
        return "idle" if before in ("i", "we", "they", "tests") and after != "want" else "refused"
    if word == "not" and before in (",", "and"):
        return "refused"
    if word == "no" and stem(after) in words.ALL_VERBS:
        return "refused"
    if word in _KEEPING and (before in words.BEFORE_A_VERB or before in (",", "while", "i")):
        return None if after.endswith("ing") or after == "a" else "kept"
    if word in _EXCEPTING:
        return "excepted"
    if word == "before" and (after in ("i", "we") or not _CONSULTING.isdisjoint(last.words[-6:])):
        return "idle"
    if word in _WONDERING and (before in _BEFORE_WONDERING or not (last.words or word == "if")):
        return "idle"
    if word == "i'll" or (word, after) in (("i", "will"), ("i", "can"), ("should", "i")):
        return "idle"
    if word == "but":
        return "wanted"
    if word in _JOINING:
        verb = next((each for each in following if each not in _LEADING), _END)
        starts_act = stem(verb) in words.ALL_VERBS and not verb.endswith(("s", "ed"))
        if last.mood == "refused" and starts_act and after == verb and "or" in following:
            return None  # "Don't delete, move or rename it."
        if starts_act or (word == "," and verb in ("i", "we", "it", "it's", "they", "they're")):
            return "wanted"
    return None


def _is_verb(word: str, before: str) -> bool:
    root = stem(word)
    if root not in words.ALL_VERBS and root not in words.ANY_CHANGE:
        return False
    if word.endswith("ed") and before in words.BEFORE_A_REPORT:
        return False
    if root in words.ALWAYS_VERBS:
        return before not in words.DETERMINERS or word.endswith("ed")
    return not word.endswith("s") and (before in words.BEFORE_A_VERB or before in (",", "no"))


def _tokens(message: str) -> list[str]:
    if len(message) > MAX_MESSAGE_LENGTH:
        half = MAX_MESSAGE_LENGTH // 2
        message = f"{message[:half]}\n{message[-half:]}"
    text = message.lower().replace("’", "'").replace(":\n", " these ").replace("\n- ", " , ")
    for mark, spaced in (("\n", " . "), ("—", " , "), ("–", " , "), (" - ", " , "), (" (", " , ")):
        text = text.replace(mark, spaced)
    tokens = []
    for raw in text.split():
        word = raw.lstrip("\"'`([<“").rstrip("\"'`)]>”.,;:!?")[:300]
        word = word.strip("*") if word.startswith("**") and word.endswith("**") else word
        tokens += ["force", "push"] if word == "force-push" else [word] if word else []
        ending = raw.rstrip("\"'`”")[-1:]
        tokens += [_END] if ending in (".", ";", "!", "?") else [","] if ending in ",:)" else []
    text = f" . {' '.join(tokens)} "
    for phrase, rewording in _REWORDINGS.items():
        text = text.replace(f" {phrase} ", f" {rewording} ")
    return text.split()
