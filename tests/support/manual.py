"""The manual's pages, and the commands and links in them."""

import re
import shlex

from commands import ROOT
from markdown_it import MarkdownIt

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "data/README.md"]


def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def blocks(page, language):
    fences = (token for token in _tokens(page) if token.type == "fence")
    return [token.content for token in fences if token.info == language]


def commands_in(page):
    """Each as its words."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def spans_in(page):
    return [child.content for child in _inline(page) if child.type == "code_inline"]


def links_in(page):
    linked = (child for child in _inline(page) if child.type in ("link_open", "image"))
    return [child.attrs.get("href") or child.attrs["src"] for child in linked]


def anchors_in(page):
    tokens = _tokens(page)
    titles = [tokens[at + 1].content for at, t in enumerate(tokens) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]
