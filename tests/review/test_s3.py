import io

import pandas as pd

from cautious import jobs
from cautious.io.locations import Location
from cautious.storage.models import current_model_id, load_model, save_model
from tests.support.report_nights import run


def test_explain_review_late_labels_and_compare_work_on_s3(s3, scored):
    root = Location.parse("s3://nights/loop")
    for name, folder in (("model", scored.model), ("night", scored.night)):
        for file in filter(lambda path: path.is_file(), folder.rglob("*")):
            (root / name / file.relative_to(folder).as_posix()).write_bytes(file.read_bytes())
    out = root / "out"
    jobs.score(str(root / "night"), str(root / "model"), str(out), workers=1)

    assert "Quadruples" in run("explain", out, "--where", "tag=<b>2-0007", "--draw", root / "7.svg")
    assert (root / "7.svg").read_bytes().startswith(b"<svg")

    run("review", out, "--budget", 10, "--to", root / "review.csv")
    picked = pd.read_csv(io.BytesIO((root / "review.csv").read_bytes())).tag
    labels = scored.rows[scored.rows.tag.isin(picked)]
    (root / "late.csv").write_bytes(labels.to_csv(index=False).encode())
    run("report", out, "--labels", root / "late.csv", "--on", "tag")
    assert (out / "labelled" / "summary.parquet").read_table()["n_labelled"].to_pylist() == [10]
    assert b"biased sample" in (out / "report.html").read_bytes()

    (root / "rest.csv").write_bytes(scored.rows.drop(index=labels.index).to_csv().encode())
    run("report", out, "--labels", root / "rest.csv", "--on", "tag", "--add")
    assert len((out / "labelled/rows/part-000000.parquet").read_table()) == 399

    model, good = root / "model", current_model_id(scored.model)
    save_model(load_model(model).with_settings(caution=1000), model)
    late = ("--labels", out, "--on", "tag")
    run("compare", root / "night", "--model", model, "--candidate", good, *late, "--promote")
    assert current_model_id(model) == good
