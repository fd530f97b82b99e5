"""What the pages name exists."""

import re

import pytest

from tests.support.paths import ROOT
from tests.system.docs.pages import FENCED, PAGES, snippets


def anchors(path):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    path = PAGES[page]
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", FENCED.sub("", path.read_text())):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_leads_to_every_page():
    text = PAGES["README"].read_text()
    assert [x for x in PAGES if f"({PAGES[x].relative_to(ROOT)}" not in text] == ["README"]


@pytest.mark.parametrize("page", PAGES)
def test_paths_and_c_names_exist(page):
    text = PAGES[page].read_text()
    folders = "tests|scripts|support|core|examples|bench|packaging|julia"
    paths = re.findall(rf"`((?:{folders})/[\w./-]*)[` ]", text)
    assert [x for x in paths if "VERSION" not in x and not (ROOT / x).exists()] == []
    sources = ["include/tnio/*.h", "cmake/**/*.*", "CMakeLists.txt", "tests/system/faults/*.c"]
    sources += ["plugins/tables/*/*.c", "packaging/wheel/*.py", "scripts/*.sh", "julia/src/*.jl"]
    known = "".join(path.read_text() for pattern in sources for path in ROOT.glob(pattern))
    known += "".join(snippets(page, "c")) + "tnio_config_checksum"  # a key in Parquet files
    assert [x for x in re.findall(r"`((?:tnio|TNIO)_\w+)`", text) if x not in known] == []
