"""The reference is complete, links lead somewhere, and the examples in the README and the page for brms users run."""

import inspect
import re
from urllib.parse import unquote, urlsplit

import pytest
from docs.pages import ROOT, run
from markdown_it import MarkdownIt

import credibly as cb

OWNERS = {"cb": cb, "fit": cb.Fit, "model": cb.Model(), "prior": cb.Prior}
PUBLIC = {
    f"{prefix}.{name}": getattr(owner, name)
    for prefix, owner in OWNERS.items()
    for name in dir(owner)
    if not name.startswith("_")
}
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])


def named_in(page):
    return set(re.findall(rf"`((?:{'|'.join(OWNERS)})\.\w+)", (ROOT / page).read_text(encoding="utf-8")))


def test_the_reference_has_every_public_name_and_no_other():
    assert named_in("docs/reference.md") == set(PUBLIC)


def test_the_page_for_brms_users_names_only_what_exists():
    assert named_in("docs/from-brms.md") <= set(PUBLIC)


def test_every_public_function_class_and_method_has_a_docstring():
    documentable = {name: each for name, each in PUBLIC.items() if callable(each) or inspect.ismodule(each)}
    assert [name for name, each in documentable.items() if not each.__doc__] == []


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    found = tokens(page)
    headings = [found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    parts = urlsplit(link)
    if parts.scheme:
        return True
    target = page.parent / unquote(parts.path) if parts.path else page
    return target.exists() and (not parts.fragment or parts.fragment in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    links = [link for child in inline if (link := child.attrs.get("href") or child.attrs.get("src"))]
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("page", ["README.md", "docs/from-brms.md"])
def test_the_example_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables, steps = run((ROOT / page).read_text(encoding="utf-8"), page)
    if not steps:
        pytest.skip(f"{page} has no Python example.")
    fits = [each for each in variables.values() if isinstance(each, cb.Fit)]
    assert fits and all(fit.diagnostics.ok for fit in fits)
