import re

import pandas as pd
from manual.commands import DOCS, type_in
from report.browser import opened

TUTORIAL = DOCS / "start" / "tutorial.md"


def test_the_tutorial_leads_to_the_planted_markers(tmp_path, browser, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, code in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text("utf-8"), re.S):
        if language == "toml":
            (tmp_path / "study.toml").write_text(code)
        elif language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                type_in(line)

    features = pd.read_csv(tmp_path / "features.csv")
    assert len(features) >= 5
    assert features["feature"].str.startswith("marker_").mean() >= 0.9
    assert (tmp_path / "sizes.tex").read_text().startswith(r"\begin{tabular}")
    assert (tmp_path / "stability.pdf").read_bytes().startswith(b"%PDF")
    with opened(browser, tmp_path / "report.html") as page:
        assert "cohort (80 samples, 1,000 features)" in page.inner_text("#methods")
