"""Adds the examples and notebooks to the manual's site.

They lie outside `docs/`, where MkDocs does not look. The pages link to them by their paths in the
repository, so that the links also work there. These hooks make a page of each example, offer each
notebook as a download, and point the links at those.
"""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
EXAMPLE_LINK = re.compile(r"\]\(\.\./((?:\.\./)*examples/\w+)\.py\)")
NOTEBOOK_LINK = re.compile(r"\]\(\.\./((?:\.\./)*notebooks/\w+\.ipynb)\)")


def on_files(files, config):
    for example in sorted(ROOT.glob("examples/*.py")):
        code = example.read_text(encoding="utf-8")
        text = f"# examples/{example.name}\n\n```python\n{code}```\n"
        files.append(File.generated(config, f"examples/{example.stem}.md", content=text))
    for notebook in sorted(ROOT.glob("notebooks/*.ipynb")):
        path = f"notebooks/{notebook.name}"
        files.append(File.generated(config, path, abs_src_path=str(notebook)))
    return files


def on_page_markdown(markdown, **_):
    markdown = EXAMPLE_LINK.sub(r"](\1.md)", markdown)
    return NOTEBOOK_LINK.sub(r"](\1)", markdown)
