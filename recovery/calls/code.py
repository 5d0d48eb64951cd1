"""Paths that inline Python or JavaScript spells out."""

import re

MAX_CODE_LENGTH = 100_000
_LITERAL = r""""([^"\n]{0,500})"|'([^'\n]{0,500})'"""
_HOME = r"""(?:Path\.home\(\) ?/ ?|os\.homedir\(\) ?[,+] ?)(["'])/?"""


def path_literals(code: str) -> list[str]:
    code = code[:MAX_CODE_LENGTH]
    if "home" in code:
        code = re.sub(_HOME, r"\1~/", code)
    literals = (double or single for double, single in re.findall(_LITERAL, code))
    # A lone `/` or `.` is far more often a separator than a folder.
    return [literal for literal in literals if literal.strip("/.")]
