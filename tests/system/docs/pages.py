"""The pages of the manual, and their snippets."""

import re

from tests.support.paths import ROOT

PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md"))]}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def snippets(page, *languages):
    return [text for name, text in FENCED.findall(PAGES[page].read_text()) if name in languages]
