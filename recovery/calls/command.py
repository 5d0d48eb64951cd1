"""One simple command of a script, with its wrappers taken off."""

from collections.abc import Sequence

from recovery.calls.paths import located
from recovery.calls.words import UNKNOWN, plain


class Command:
    def __init__(self, words: Sequence[str], folder: str = "", host: str = "") -> None:
        # Empty for a bare redirection such as `> file`.
        self.program = words[0].rpartition("/")[2].removesuffix(".exe") if words else ""
        self.words = list(words)
        self.arguments = self.words[1:]
        self.folder = folder
        # The machine or container that it runs on. Empty for this one.
        self.host = host
        self.overwrites: list[str] = []
        self.appends: list[str] = []
        self.input_files: list[str] = []
        self.input_text: str | None = None
        self.environment: dict[str, str] = {}
        self.piped_from: Command | None = None
        # Those in its `$(...)`.
        self.substituted: list[Command] = []
        # The command that must succeed for this one to run, as in `that && this`.
        self.needs: Command | None = None
        # Whether its operands were picked by a test that they do not show, such as age.
        self.is_selective = False

    @property
    def text(self) -> str:
        return plain(" ".join(self.words))

    @property
    def has_unknowns(self) -> bool:
        return any(UNKNOWN in word for word in self.words)

    def running(self, words: Sequence[str], host: str) -> "Command":
        """The command that this one wraps, which takes over its input."""
        inner = Command(words, self.folder if host == self.host else "", host)
        if host == self.host:
            inner.overwrites, inner.appends = self.overwrites, self.appends
        inner.input_files, inner.input_text = self.input_files, self.input_text
        inner.piped_from, inner.substituted = self.piped_from, self.substituted
        inner.environment, inner.needs = self.environment, self.needs
        return inner

    def locate(self, path: str) -> str:
        return located(path, self.folder)

    def has(self, *options: str) -> bool:
        """`-f` is also found in `-rf`, and `--force` in `--force=yes`."""
        letters = [option[1] for option in options if len(option) == 2 and option[0] == "-"]
        for word in self.arguments:
            if word == "--":
                break
            if word.partition("=")[0] in options:
                return True
            if word[:1] == "-" and word[1:].isalnum() and any(each in word for each in letters):
                return True
        return False

    def values(self, *options: str) -> list[str]:
        """From `-o value`, `-ovalue`, `-so value` and `--output=value`."""
        found = []
        for word, following in zip(self.arguments, [*self.arguments[1:], ""], strict=False):
            name, equals, value = word.partition("=")
            is_short = word[:1] == "-" and word[1:2] != "-"
            if equals and name in options:
                found.append(value)
            elif word in options or (
                is_short and word[1:].isalpha() and len(word) < 7 and "-" + word[-1] in options
            ):
                found.append(following)
            elif is_short and word[:2] in options:
                found.append(word[2:])
        return found

    def operands(self, valued: str = "") -> list[str]:
        """`valued` lists, with spaces between, the options that take the next word."""
        takes_value = valued.split()
        found: list[str] = []
        words = iter(self.arguments)
        for word in words:
            if word == "--":
                found += words
            elif word in takes_value:
                next(words, None)
            elif word and word[0] != "-":
                found.append(word)
        return found

    def pipeline(self) -> list["Command"]:
        """This and the nearest few that feed it, first to last."""
        commands = [self]
        while commands[0].piped_from and len(commands) < 8:
            commands.insert(0, commands[0].piped_from)
        return commands

    def printed(self) -> str | None:
        """What it writes to standard output, where its own words tell."""
        if self.program in ("", ":", "true"):
            return ""
        if self.program == "echo":
            text = " ".join(word for word in self.arguments if word not in ("-e", "-n"))
            return text.replace("\\n", "\n") if "-e" in self.arguments else text
        if self.program == "printf":
            return " ".join(self.arguments).replace("\\n", "\n")
        if self.program == "cat" and self.arguments == ["/dev/null"]:
            return ""
        if self.program == "tee" or (self.program == "cat" and not self.operands()):
            return self.input_text
        return None
