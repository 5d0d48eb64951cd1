"""Expanding shell words as far as their text allows: quotes, variables and braces."""

from collections.abc import Iterator, Mapping

# Private-use characters, which a script has no reason to hold.
UNKNOWN = "\ue000"  # Precedes a `$NAME` or `$(command)` whose value is not known.
BREAK = "\ue001"  # Separates the items of a list, whatever spaces they hold.
SUBSTITUTION = "\ue002"  # Stands where a command's output goes.
HERE_DOCUMENT = "\ue003"
HERE_STRING = "\ue004"
_OPEN, _COMMA, _CLOSE = "\ue005", "\ue006", "\ue007"
MARKS = "".join(map(chr, range(0xE000, 0xE008)))

MAX_ALTERNATIVES = 64
MAX_VALUE_LENGTH = 20_000
_MAX_GROWTH = 100_000
_BARE = {"{": _OPEN, ",": _COMMA, "}": _CLOSE, " ": BREAK, "\t": BREAK, "\n": BREAK}
_UNBRACED = str.maketrans(_OPEN + _COMMA + _CLOSE, "{,}")


def plain(word: str) -> str:
    """As a person would write it."""
    return word.replace(UNKNOWN, "").replace(BREAK, " ")


def expand(
    text: str, variables: Mapping[str, str], outputs: Iterator[str], *, quoted: bool = False
) -> list[str]:
    """`outputs` fill the substitution marks. `quoted` text is a here-document's."""
    pieces: list[str] = []
    at, in_quotes, room = 0, quoted, _MAX_GROWTH
    while at < len(text):
        char = text[at]
        at += 1
        if char == "\\":
            escaped = text[at : at + 1]
            at += 1
            if escaped != "\n":
                pieces.append("\\" + escaped if in_quotes and escaped not in '$`"\\' else escaped)
        elif char == '"' and not quoted:
            in_quotes = not in_quotes
            if text.startswith("~", at) and not pieces:
                pieces.append("./")  # In quotes it is a name, and not the home folder.
        elif char == "'" and not in_quotes:
            end = text.find("'", at) % (len(text) + 1)
            literal = text[at:end]
            if text[max(at - 2, 0) : at] == "$'" and pieces[-1:] == ["$"]:
                pieces.pop()
                literal = literal.replace("\\n", "\n").replace("\\t", "\t")
            pieces.append("./" + literal if literal[:1] == "~" and not pieces else literal)
            at = end + 1
        elif char in ("$", SUBSTITUTION):
            value, at = _variable(text, at, variables) if char == "$" else (next(outputs, ""), at)
            room -= len(value)
            if room < 0:
                value = UNKNOWN
            splits = char == "$" and not in_quotes and UNKNOWN not in value
            pieces.append(value.replace(" ", BREAK) if splits else value)
        else:
            pieces.append(char if in_quotes else _BARE.get(char, char))
    joined = "".join(pieces).replace("<" + HERE_STRING, "<<< ")
    words = [word for part in joined.split(BREAK) if part for word in _alternatives(part)]
    return words or [""]


def _variable(text: str, at: int, variables: Mapping[str, str]) -> tuple[str, int]:
    if text.startswith("{", at):
        end = text.find("}", at) % (len(text) + 1)
        name, _, modifier = text[at + 1 : end].partition(":")
        name = name.removesuffix("[@]")
        if name in variables and modifier[:1] in ("", "-", "?", "="):
            return variables[name], end + 1
        if modifier[:1] == "-" and "$" not in modifier:
            return modifier[1:], end + 1
        return UNKNOWN + text[at - 1 : end + 1], end + 1
    end = at
    while end < len(text) and (text[end].isalnum() or text[end] == "_"):
        end += 1
    if end == at:
        return (UNKNOWN + "$" if text[at : at + 1] in ("@", "*", "!", "$", "(") else "$"), at
    return variables.get(text[at:end], UNKNOWN + text[at - 1 : end]), end


def _alternatives(word: str) -> list[str]:
    if _CLOSE not in word or len(word) > 1000:
        return [word.translate(_UNBRACED)]
    done: list[str] = []
    waiting = [word]
    while waiting and len(done) < MAX_ALTERNATIVES:
        word = waiting.pop()
        before, closed, after = word.partition(_CLOSE)
        start, opened, inside = before.rpartition(_OPEN)
        if not closed:
            done.append(word.translate(_UNBRACED))
        elif opened:
            waiting += [start + choice + after for choice in reversed(_choices(inside))]
        else:
            waiting.append(before + "}" + after)
    return list(dict.fromkeys(done))


def _choices(inside: str) -> list[str]:
    if _COMMA in inside:
        return inside.split(_COMMA)[:MAX_ALTERNATIVES]
    first, _, last = inside.partition("..")
    if first.isdecimal() and last.isdecimal() and len(inside) < 20:
        numbers = range(int(first), int(last) + 1)[:MAX_ALTERNATIVES]
        return [str(n).zfill(len(first) if first[0] == "0" else 0) for n in numbers] or [first]
    return ["{" + inside + "}"]
