"""The manual and the help say what the product does. `test_doc_commands.py` runs their commands."""

import ast
import re
import shlex
from collections import Counter
from itertools import pairwise

import pytest
from command_tree import PROGRAMS, commands, parse
from commands import ROOT
from manual import PAGES, anchors_in, blocks, commands_in, links_in, spans_in

# Docker's and Inspect's.
OTHERS_FLAGS = {"--build-arg", "--max-samples", "--model-role", "--solver"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.mark.parametrize("name", commands())
def test_the_help_has_an_example_that_the_command_accepts(name):
    command = commands()[name]
    example = re.search(r"Example: (.*)", command.help)
    assert example
    words = shlex.split(example[1])
    words = words[words.index(name.split()[0], words.index("--") if "--" in words else 0) :]
    called, _ = parse(words[: words.index(">")] if ">" in words else words)
    assert f"{called} ".startswith(f"{name} ")


@each_page
def test_links_lead_somewhere(page):
    broken = []
    for link in links_in(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if "://" not in link and not (
            target.exists() and (not anchor or anchor in anchors_in(target))
        ):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links_in(ROOT / "README.md")}
    assert set(PAGES[1:]) - linked == set()


def test_no_two_commands_write_to_the_same_place():
    """A reader goes through the pages in one folder."""
    typed = [words for page in PAGES for words in commands_in(page)]
    places = Counter(b for words in typed for a, b in pairwise(words) if a == "--out")
    assert [place for place, count in places.items() if count > 1] == []


@each_page
def test_flags_named_in_the_text_exist(page):
    def flags_of(command):
        return {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)} | {"--help"}

    unknown = []
    for span in spans_in(page):
        words = span.split()
        if words[0] in PROGRAMS:
            name = max((n for n in commands() if words[: len(n.split())] == n.split()), key=len)
            known = flags_of(commands()[name])
        elif words[0].startswith("--"):
            known = OTHERS_FLAGS.union(*map(flags_of, commands().values()))
        else:
            continue
        unknown += [span for flag in re.findall(r"(?<!\S)--[a-z-]+", span) if flag not in known]
    assert unknown == []


@each_page
def test_python_in_the_manual_imports_what_exists(page):
    for block in blocks(page, "python"):
        ast.parse(block)
        for line in re.findall(r"^from (?:backbench|recovery|reward_model)\b.*", block, re.M):
            exec(line, {})
