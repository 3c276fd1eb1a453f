"""The examples in the pages on the workflow run as they are written."""

import re
from pathlib import Path

import pytest


@pytest.mark.filterwarnings("ignore::credibly.errors.SamplerWarning")
@pytest.mark.parametrize("page", ["workflow", "saving", "models"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    text, names = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text(), {}
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert names["fit"].ndraws == 4000
