"""Checks that every relative link and heading anchor in the tracked Markdown resolves."""

import functools
import re
import subprocess
from collections import Counter
from urllib.parse import unquote

import pytest
from harness import ROOT, output

FENCED_BLOCK = re.compile(r"^ *(`{3,}|~{3,}).*?^ *\1 *$", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"(`+).+?\1")
# An inline link or image, a link's definition, or an HTML attribute.
TARGET = re.compile(r"""\]\(<?([^\s)>]+)|^ *\[[^\]^]+\]: +(\S+)|\b(?:href|src)="([^"]+)""", re.MULTILINE)
EXTERNAL = re.compile(r"[a-z][a-z0-9+.-]*:|//")


def prose_of(page):
    return FENCED_BLOCK.sub("", page.read_text(encoding="utf-8"))


@functools.cache
def anchors_in(page):
    """The anchors that GitHub gives a page's headings, and those that its HTML declares."""
    text, uses = prose_of(page), Counter()
    anchors = set(re.findall(r'<a (?:id|name)="(.+?)"', text))
    for heading in re.findall(r"^#{1,6} +(.*\S)", text, re.MULTILINE):
        slug = re.sub(r"\]\(.*?\)|[^\w -]", "", heading.lower()).replace(" ", "-")
        anchors.add(f"{slug}-{uses[slug]}" if uses[slug] else slug)
        uses[slug] += 1
    return anchors


def broken_links_in(page):
    for match in TARGET.finditer(CODE_SPAN.sub("", prose_of(page))):
        link = match[match.lastindex]
        if EXTERNAL.match(link):
            continue
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors_in(target)):
            yield link


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b`, c\n## Twice\n## Twice\n```sh\n# comment\n[a](in-a-block.md)\n```\n`[a](in-a-span.md)`\n"
        "[a](#a-b-c) [`a`](page.md#twice-1) [a](https://example.com/a.md) [a](.)\n"
        '[a](#comment) [a](page.md#twice-2) [`a`](gone.md) <img src="gone.png">\n[a]: gone.txt\n'
    )
    assert list(broken_links_in(page)) == ["#comment", "page.md#twice-2", "gone.md", "gone.png", "gone.txt"]


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="links are checked only in a git checkout")
def test_every_link_resolves():
    tracked = output(subprocess.run(["git", "ls-files", "-z", "*.md"], cwd=ROOT, capture_output=True, encoding="utf-8"))
    pages = [name for name in tracked.split("\0") if (ROOT / name).is_file()]
    assert pages
    broken = [f"{name}: {link}" for name in pages for link in broken_links_in(ROOT / name)]
    assert not broken, "\n".join(broken)
