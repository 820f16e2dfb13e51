"""The code in docs/python.md runs, and its assertions hold."""

import re
from pathlib import Path


def test_the_guide_runs(url, tmp_path, monkeypatch):
    guide = (Path(__file__).parents[4] / "docs" / "python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", guide.partition("\n## Spark")[0], re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks), names)
    with names["sf"] as client:
        assert client.feed("tidy").latest("a").value == 1300
