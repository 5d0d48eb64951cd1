"""Keeping secrets out of prompts and logs."""

import os
import re
from collections.abc import Iterable

MASK = "[masked]"
MIN_SECRET_LENGTH = 6

_NAME = (
    r"(?:secret|token|passw(?:or)?d|passphrase|_pwd?|salt|credentials?|[_-]key|apikey|[_-]pass|dsn)"
)
_NAME += r"(?:_\w{1,20})?"
# Each pattern's last group is the secret. They compile on first use, which most hooks never make.
_SHAPES = (
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----[\s\S]*?(?:-----END [A-Z ]+-----|\Z))",
    r"\b((?:sk|rk)[-_](?=[\w-]{0,40}\d|live|proj|ant)[\w-]{16,}|whsec_\w{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|AIza[\w-]{30,}"
    r"|(?:hf|npm)_[A-Za-z0-9]{24,}|pypi-[\w-]{30,}|SG\.[\w-]{16,}\.[\w-]{16,})",
    r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})",
    r"(hooks\.slack\.com/services/)([\w/]{12,})",
    r"(://[^\s/:@]{0,100}:)([^\s/]{1,200})(?=@)",
    r"(?i)(\b(?:bearer|authorization: *(?:basic|token)) +)((?=[\w.~+/-]{0,60}[\d=])[\w.~+/=-]{8,})",
)
_ASSIGNMENTS = (
    rf"(?m)^((?:export )?[A-Z0-9_]{{0,100}}(?i:{_NAME})=)([^\s$].{{3,}})",
    rf"""(?i)({_NAME}\\?["']?[ \t]{{0,4}}[=:][ \t]{{0,4}}\\?["'])([^"'\\\n]{{4,}})""",
    rf"""(?i)({_NAME}(?:[ \t]?=[ \t]?|: ))([^\s"'\\$<{{\[(][^\s"'\\]{{3,}})""",
    r"""(?i)(\b(?:password|passphrase|token|key) (?:is|was) ["'`]?)"""
    r"""((?=[^\s\d]{0,40}\d)[^\s"'`]{6,})""",
    r"""(?i)(--(?:password|token|api-key|secret) +["']?)([^\s"'$-][^\s"']{3,})""",
    r"""(?i)((?:identified by|password) ["'])([^\s"']{4,})""",
    r"""((?:redis-cli\b[^\n]{0,200}? -a|sshpass -p) ["']?)([^\s"'$]{4,})""",
    r"""((?:mysql\w{0,5}|curl)\b[^\n]{0,200}? (?:-p|-u ["']?[\w.@-]{1,60}:))([^\s"'$]{4,})""",
)
_SECRET_FILE = (
    r"(?i)^\.env(?!.*(example|sample|template))|\.(env|pem|key|p12)$|^id_[a-z0-9]+$"
    r"|secret|credential|^\.(netrc|pgpass|npmrc|pypirc)$"
)


def is_secret_file(path: str) -> bool:
    return bool(re.search(_SECRET_FILE, os.path.basename(path)))


def mask(text: str, known: Iterable[str] = ()) -> str:
    """`known` are values to hide whatever they look like, such as those in a `.env` file."""
    for secret in sorted(known, key=len, reverse=True):
        text = text.replace(secret, MASK)
    for pattern in (*_SHAPES, *_ASSIGNMENTS):
        text = re.sub(pattern, lambda found: "".join(found.groups()[:-1]) + MASK, text)
    return text


def holds_credential(text: str) -> bool:
    """Only by shape. A name such as `password =` is common in harmless code."""
    return any(re.search(pattern, text) for pattern in _SHAPES)


def secrets_in(settings: str) -> set[str]:
    """The values in a secret file that have a secret's name or shape, or look random."""
    found = [m.groups()[-1] for p in (*_SHAPES, *_ASSIGNMENTS) for m in re.finditer(p, settings)]
    for name, value in re.findall(r"(?m)^(?:export )?(\w{1,100}) ?= ?(.+)$", settings):
        value = value.strip().strip("\"'")
        is_random = re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[^\s:]{10,}", value)
        found += [value] if is_random or re.search(f"(?i){_NAME}$", name) else []
    return {secret for secret in found if len(secret) >= MIN_SECRET_LENGTH}
