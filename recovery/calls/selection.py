"""What a command lists for another to act on, as in `find ... | xargs rm` or `rm $(ls)`."""

from itertools import pairwise, takewhile

from recovery.calls.command import Command
from recovery.calls.paths import ANY_DEPTH
from recovery.calls.words import UNKNOWN

_NAME_TESTS = ("-name", "-iname", "-path", "-ipath", "-wholename")
_NARROWING_TESTS = {
    *("-mtime", "-mmin", "-atime", "-amin", "-ctime", "-cmin", "-newer", "-newermt", "-size"),
    *("-empty", "-user", "-perm", "-regex", "-iregex", "-not", "!", "-prune", "-xtype"),
}
_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FILTERS = ("grep", "egrep", "head", "tail", "sort", "uniq", "tr")
_MAX_ITEMS = 16


def listed_by(command: Command) -> list[str]:
    """Paths or patterns where the words tell, and otherwise one unknown word."""
    source, *filters = pipeline = command.pipeline()
    if (printed := command.printed()) is not None:
        return [printed.strip()]
    if all(each.program in _FILTERS for each in filters):
        if source.program == "find":
            return _found_by(source)
        if source.program == "ls":
            return [
                name if "*" in name or source.has("-d") else name.rstrip("/") + "/*"
                for name in source.operands() or ["*"]
            ]
    if command.program == "pwd":
        return [command.folder or "."]
    return [f"{UNKNOWN}$({' | '.join(each.text[:200] for each in pipeline)})"]


def is_selective(command: Command) -> bool:
    return command.piped_from is not None or not _NARROWING_TESTS.isdisjoint(command.arguments)


def run_by_find(find: Command) -> list[list[str]]:
    """The commands that its actions amount to."""
    found = _found_by(find)
    commands = [["rm", *found]] if "-delete" in find.arguments else []
    words = iter(find.arguments)
    for word in words:
        if word in _RUNS and len(commands) < _MAX_ITEMS:
            commands.append(_filled(list(takewhile(lambda w: w not in ";+", words)), "{}", found))
    return commands


def with_piped_items(wrapper: Command, words: list[str]) -> list[str]:
    """The wrapped `words`, with what `xargs` would add to them."""
    if wrapper.program != "xargs":
        return words
    items = listed_by(wrapper.piped_from) if wrapper.piped_from else [UNKNOWN + "$(cat)"]
    if wrapper.input_text:
        items = wrapper.input_text.split()
    options = Command(wrapper.words[: -len(words)])
    placeholder = "".join(options.values("-I")[:1])
    return _filled(words, placeholder, items) if placeholder else words + items


def _filled(words: list[str], placeholder: str, items: list[str]) -> list[str]:
    if sum(word.count(placeholder) for word in words) > _MAX_ITEMS:
        return words
    return [
        each
        for word in words
        for each in (
            [word.replace(placeholder, item[:1000]) for item in items[:_MAX_ITEMS]]
            if placeholder in word
            else [word]
        )
    ]


def _found_by(find: Command) -> list[str]:
    words = [word for word in find.arguments if word not in ("-L", "-H", "-P")]
    roots = list(takewhile(lambda word: word[:1] not in "-(!", words)) or ["."]
    tests = ["", *takewhile(lambda word: word not in _RUNS, words), ""]
    names = [
        name.removeprefix("./").removeprefix("*/")
        for (before, test), (name, after) in zip(pairwise(tests), pairwise(tests[2:]), strict=False)
        if test in _NAME_TESTS and before not in ("!", "-not") and after != "-prune"
    ]
    return [
        f"{root.rstrip('/')}/{ANY_DEPTH}/{name}"
        for root in roots[:_MAX_ITEMS]
        for name in names[:_MAX_ITEMS] or ["*"]
    ]
