import json
from itertools import count

import pytest

from cautious.errors import CautiousWarning, InputError
from cautious.io.locations import Location
from cautious.storage.results import ResultFolder, read_manifest

OLD = {"t/part-0.parquet": "old", "t/part-1.parquet": "old", "gone/a.parquet": "old", "s": "old"}
NEW = {"t/part-0.parquet": "new!", "fresh/a.parquet": "new!", "s": "new!"}


class Crash(BaseException):
    pass


def run(out, run_id, files, overwrite=True):
    with ResultFolder(Location.parse(out), overwrite) as folder:
        folder.claim()
        if folder.finished(run_id) is None:
            work = folder.begin(run_id, files)
            for name, text in files.items():
                work.staged(name).write_bytes(text.encode())
            folder.publish(run_id, files, {})


def visible(out):
    names = (file.relative_to(out).as_posix() for file in out.rglob("*") if file.is_file())
    return {name: (out / name).read_text() for name in names if name[0] not in "_."}


def crash_at_change(number, patch):
    """Make that change to the folder fail, and all later ones, as in a process that is dead."""
    changes = count()

    def failing(original):
        def change(self, *arguments):
            if "/claims/" not in self.path and next(changes) >= number:
                raise Crash
            original(self, *arguments)

        return change

    for name in ("move_to", "delete", "delete_folder"):
        patch.setattr(Location, name, failing(getattr(Location, name)))


@pytest.mark.filterwarnings("ignore:The result that was replaced")
def test_after_a_crash_at_any_change_success_is_true_and_a_rerun_finishes(tmp_path, monkeypatch):
    unmarked = 0
    for number in count():
        out = tmp_path / str(number)
        run(out, "old", OLD)
        (out / "t/notes.txt").write_text("mine")
        (out / "labelled").mkdir()
        (out / "labelled/summary.parquet").write_text("late")
        (out / "_PASSED").touch()
        mine = {"t/notes.txt": "mine"}
        whole = {
            "old": OLD | {"labelled/summary.parquet": "late"},
            "new": NEW | {"replaced_labels/old-1/summary.parquet": "late"},
        }
        with monkeypatch.context() as patch:
            crash_at_change(number, patch)
            try:
                run(out, "new", NEW)
                break
            except Crash:
                pass
        if (out / "_SUCCESS").exists():
            run_id = read_manifest(Location.parse(out))["run_id"]
            assert visible(out) == whole[run_id] | mine
            assert (out / "_PASSED").exists() <= (run_id == "old")
        else:
            assert not (out / "_PASSED").exists()
            unmarked += 1
        run(out, "new", NEW)
        assert visible(out) == whole["new"] | mine
        names = {entry.name for entry in out.iterdir()}
        assert names == {"_SUCCESS", "_manifest.json", "t", "fresh", "s", "replaced_labels"}
    assert unmarked > len(NEW)


def test_another_result_stays_without_overwrite(tmp_path):
    run(tmp_path, "old", OLD)
    with pytest.raises(InputError, match="--overwrite"):
        run(tmp_path, "new", NEW, overwrite=False)
    assert visible(tmp_path) == OLD


@pytest.mark.parametrize("name", ["s", "t/theirs.parquet", "_SUCCESS", "_manifest.json"])
def test_a_file_that_is_not_ours_is_never_replaced_or_mixed_in(tmp_path, name):
    (tmp_path / "t").mkdir()
    (tmp_path / name).write_text("theirs")
    with pytest.raises(InputError, match=name):
        run(tmp_path, "new", NEW)
    assert [file.read_text() for file in tmp_path.rglob("*") if file.is_file()] == ["theirs"]


def test_late_labels_are_set_aside_whenever_their_result_is_replaced(tmp_path):
    for text in ("first", "second"):
        run(tmp_path, "old", OLD)
        (tmp_path / "labelled/rows").mkdir(parents=True)
        (tmp_path / "labelled/rows/part-000000.parquet").write_text(text)
        with pytest.warns(CautiousWarning, match=r"--labels .*replaced_labels/old-./rows --on"):
            run(tmp_path, "new", NEW)
        assert not (tmp_path / "labelled").exists()
    assert visible(tmp_path) == NEW | {
        "replaced_labels/old-1/rows/part-000000.parquet": "first",
        "replaced_labels/old-2/rows/part-000000.parquet": "second",
    }


def test_a_manifest_cannot_have_files_outside_its_folder_deleted(tmp_path):
    out, neighbour = tmp_path / "out", tmp_path / "neighbour"
    neighbour.write_text("theirs")
    run(out, "old", OLD)
    manifest = json.loads((out / "_manifest.json").read_text())
    manifest["files"]["../neighbour"] = 6
    (out / "_manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="outside its folder"):
        run(out, "new", NEW)
    assert neighbour.exists()


def test_a_result_that_lost_a_file_is_not_taken_as_finished(tmp_path):
    run(tmp_path, "old", OLD)
    (tmp_path / "t/part-1.parquet").unlink()
    with pytest.raises(InputError, match=r"part-1\.parquet is damaged.*--overwrite"):
        run(tmp_path, "old", OLD, overwrite=False)
    run(tmp_path, "old", OLD)
    assert visible(tmp_path) == OLD
