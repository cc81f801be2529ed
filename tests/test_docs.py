"""The manual's examples run, and its links lead somewhere."""

import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

from cautious import PreorderClassifier
from cautious.nights import gates, verdict
from cautious.nights.measures import NightMeasures
from cautious.sources import ensemble

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("deploy/**/*.md")]


def example(heading, monkeypatch):
    section = (ROOT / "docs/architecture.md").read_text().partition(f"## {heading}\n")[2]
    monkeypatch.setitem(sys.modules, "example", module := ModuleType("example"))
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], vars(module))
    return module


def test_the_toy_source_is_fitted_weighed_and_stored(monkeypatch, tmp_path):
    source = example("Add a score source", monkeypatch).MeanSource
    monkeypatch.setattr(ensemble, "SOURCES", [source])
    y = np.arange(300) % 3
    X = np.random.default_rng(0).normal(size=(300, 2)) + 5 * y[:, None]
    model = PreorderClassifier().fit(X, y)
    assert model.choice_["features"] == "means" and model.score(X, y) > 0.95
    model.save(tmp_path)
    assert (PreorderClassifier.load(tmp_path).predict_proba(X) == model.predict_proba(X)).all()


def test_the_toy_gate_is_off_until_it_has_a_limit(monkeypatch):
    monkeypatch.setattr(verdict, "GATES", [example("Add a gate", monkeypatch).MAX_EPISTEMIC])
    night = gates.Figures({"epistemic_share": 0.3}, NightMeasures(), [], [])
    assert not verdict.Limits().judge(night).gates
    assert verdict.Limits({"max_epistemic": 0.5}).judge(night).passed
    [failed] = verdict.Limits({"max_epistemic": 0.2}).judge(night).failed
    assert failed.value == 0.3 and failed.declaration.remedy


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    dead = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        headings = (
            re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else []
        )
        anchors = [re.sub(r"[^\w -]", "", name).lower().replace(" ", "-") for name in headings]
        if not target.exists() or (anchor and anchor not in anchors):
            dead.append(f"{path}#{anchor}")
    assert not dead
