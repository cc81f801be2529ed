import pytest

from cautious.jobs import evaluate
from tests.support.browser import DESKTOP, PHONE, open_page  # noqa: F401

from .conftest import MARKUP


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_page_of_several_sets_has_every_figure_and_keeps_names_as_text(
    several,
    open_page,  # noqa: F811
    width,
):
    out, results = several
    page = open_page(out / "report.html", width)
    figures = {name: page.locator(f"#{name} img").count() for name in ("ranks", "caution", "lists")}
    assert figures == {"ranks": 2, "caution": 3, "lists": 4}
    assert page.locator("img").count() == 9
    assert page.locator("b").count() == 0
    table = page.inner_text("#results")
    assert MARKUP in table
    assert "_<b>bayes" in table
    assert all(f"{row['u65']:.3f} ± {row['u65_se']:.3f}" in table for row in results)
    assert "best mean rank in u65" in page.inner_text("#verdict")


def test_the_page_of_one_set_works_when_no_row_gets_a_single_class(
    files,
    client,
    open_page,  # noqa: F811
    tmp_path,
):
    options = {"preset": "paper", "folds": 2, "repeats": 1, "caution": 1e6}
    evaluate(files[MARKUP], "label", tmp_path, **options, client=client)
    page = open_page(tmp_path / "report.html", PHONE)
    assert page.inner_text("h1") == f"Evaluation on {MARKUP}"
    assert "preorder trails" in page.inner_text("#verdict")
    assert "gives 0% of the rows a single class." in page.inner_text("#verdict")
    assert page.locator("#ranks").count() == 0
