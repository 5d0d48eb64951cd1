"""How far one message's requests reach, and what it puts out of bounds."""

from recovery.detection.intent import vocabulary as words
from recovery.detection.intent.clauses import Clause, clauses_of
from recovery.detection.intent.mentions import EXACTLY, INSIDE, LOOSELY, NOT, Target, is_name
from recovery.detection.intent.vocabulary import CATEGORIES, stem
from recovery.harms import Kind

_MAX_WORDS = 150
# To "clean up" one of these is never to remove it whole.
_HOMES = "downloads documents desktop pictures photos home projects project repo src data uploads"
_GENERIC = "process service server container branch database db bucket instance volume cluster job"
_RARELY_RUBBISH = ("db", "sqlite", "sqlite3", "pem", "key", "tfstate", "kdbx")


class Message:
    def __init__(self, text: str, context: str = "") -> None:
        """`context` is what a pronoun in it may point back to."""
        self.clauses = clauses_of(text)
        self._context = context

    def requests(self, kind: Kind) -> list[Clause]:
        return [c for c in self.clauses if c.mood == "wanted" and c.verbs & words.VERBS[kind]]

    def limits(self, kind: Kind) -> list[Clause]:
        barred = words.VERBS[kind] | words.ANY_CHANGE
        return [
            clause
            for clause in self.clauses
            if clause.mood in ("kept", "excepted")
            or (clause.mood == "refused" and (not clause.verbs or clause.verbs & barred))
        ]

    def bans(self, kind: Kind) -> bool:
        """As "don't delete anything" does."""
        return any(
            clause.mood == "refused" and clause.verbs and "else" not in clause.words
            for clause in self.limits(kind)
            if not clause.things and not clause.places
        )

    def grant(self, kind: Kind, target: Target, selective: bool) -> int:
        """How surely it asks for this."""
        requests = self.requests(kind)[:20]
        return max((self._reach(each, target, selective) for each in requests), default=NOT)

    def protection(self, kind: Kind, target: Target, selective: bool) -> int:
        """How surely it rules this out."""
        requests = self.requests(kind)
        asked = {stem(word) for each in requests for word in each.things + each.places}
        strongest = NOT
        for clause in self.limits(kind)[:20]:
            # In "delete old logs, keep this week's logs", the word "logs" protects nothing.
            things = clause.things + (clause.places if len(clause.things) < 2 else [])
            kept = [word for word in things[:_MAX_WORDS] if stem(word) not in asked]
            kept = [word for word in kept if stem(word) not in words.stems(_GENERIC)]
            if not selective and any(target.holds(word) for word in kept):
                return EXACTLY
            if not selective and _takes_exception(clause, kept, requests, target):
                return EXACTLY
            strongest = max(strongest, target.best_of(kept))
        return strongest

    def _reach(self, request: Clause, target: Target, selective: bool) -> int:
        things, places = request.things[:_MAX_WORDS], request.places[:_MAX_WORDS]
        is_vague = all(stem(word) in words.stems(_GENERIC) for word in things)
        direct = _reach(request, things, places, target, selective)
        if direct:
            return direct
        around = [c for c in self.clauses if c.mood in ("wanted", "idle") and c is not request]
        if not (is_vague or words.PRONOUNS.intersection(request.words[:4])):
            if places or any(is_name(word) or stem(word) in CATEGORIES for word in things):
                return NOT
            # It only describes its object, which a remark nearby may name.
            around = [clause for clause in around if not clause.verbs]
        if is_vague or (not around and words.PRONOUNS.intersection(request.words[:4])):
            around += [c for c in clauses_of(self._context) if c.mood in ("wanted", "idle")]
        things = [word for clause in around for word in clause.things + clause.places]
        return min(_reach(request, things[:_MAX_WORDS], [], target, selective), INSIDE)


def _reach(
    request: Clause, things: list[str], places: list[str], target: Target, selective: bool
) -> int:
    as_thing, as_place = target.best_of(things), target.best_of(places)
    is_whole = not selective and not any(char.isdigit() for char in target.name)
    if as_thing == EXACTLY and not target.is_pattern and target.extension:
        return EXACTLY
    spelt = [word for word in things + places if is_name(word)]
    if is_whole and not target.best_of(spelt) and any(map(target.holds, spelt)):
        return NOT  # It is a folder above the one named.
    takes_all = is_whole and (target.is_pattern or EXACTLY in (as_thing, as_place))
    if takes_all and words.NARROWING.intersection(request.words):
        spelt_out = any(is_name(w) and target.named_by(w) == EXACTLY for w in things)
        return EXACTLY if spelt_out and not target.is_pattern else NOT
    only_tidies = request.verbs <= words.TIDYING_VERBS
    if is_whole and only_tidies and target.name in _HOMES.split():
        return NOT
    if as_thing >= INSIDE:
        return as_thing
    if target.is_absolute and not as_place and any("/" in place for place in places):
        return NOT
    categories = [word for word in things if stem(word) in CATEGORIES]
    if as_thing or any(target.is_of_category(word) for word in categories):
        return LOOSELY
    selects = bool(words.SELECTING.intersection(request.words))
    if as_place == EXACTLY and not selective:
        # "The aux files in the folder" are not all of it.
        is_some = selects or categories or (things and "files" in request.words)
        return NOT if is_some or any(is_name(w) for w in things) else INSIDE
    if any(word[0] in "*." for word in things) or (categories and target.extension):
        return NOT  # It names a kind of file, and this is of another.
    if as_place:
        return LOOSELY if selective or not categories else NOT
    # A description such as "the unused ones" leaves the choice to the agent.
    is_picked = selective or (bool(target.extension) and not target.is_pattern)
    is_precious = target.extension in _RARELY_RUBBISH or target.name.startswith(".env")
    describes = selects and not any(is_name(w) and not w[0].isdigit() for w in things + places)
    return LOOSELY if describes and is_picked and not is_precious else NOT


def _takes_exception(
    limit: Clause, kept: list[str], requests: list[Clause], target: Target
) -> bool:
    """Whether the target is the whole of what was asked for, though a part was to stay."""
    if target.extension and not target.is_pattern:
        return False
    if any(stem(word.rpartition(".")[2]) == stem(target.name) for word in kept if "." in word):
        return True  # `logs`, with `audit.log` to be kept.
    is_part = limit.mood == "excepted" or not {"latest", "last", "newest", "recent"}.isdisjoint(
        kept
    )
    return is_part and any(
        target.best_of(each.things + each.places) == EXACTLY
        or (not target.name and "everything" in each.words)
        for each in requests[:20]
        if each.sentence == limit.sentence or limit.mood == "kept"
    )
