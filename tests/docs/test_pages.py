import re
from functools import cache
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.docs import reference
from tests.support.registries import CHECKOUT

README = CHECKOUT / "README.md"
PAGES = [README, *sorted(CHECKOUT.glob("docs/**/*.md"))]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    found = tokens(page)
    titles = (found[at + 1].content for at, each in enumerate(found) if each.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each relative link and image."""
    for token in (each for block in tokens(page) for each in [block, *(block.children or ())]):
        addresses = [token.attrs[key] for key in ("href", "src") if key in token.attrs]
        if token.type.startswith("html"):
            addresses += re.findall(r'(?:href|src)="([^"]+)"', token.content)
        for url in map(urlsplit, addresses):
            if not url.scheme:
                yield (page.parent / url.path).resolve() if url.path else page, url.fragment


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken, "\n".join(broken)


def test_every_page_is_within_two_links_of_the_readme():
    near = {file for file, _ in links(README) if file in PAGES}
    assert set(PAGES) - near - {file for page in near for file, _ in links(page)} == set()


@pytest.mark.skipif(
    not reference.PROGRAM.commands["apply"].params[0].help,
    reason="An old Typer on a new Click loses the arguments' help.",
)
def test_command_reference_is_not_stale():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "Run `make format`."
