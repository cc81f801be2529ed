import pytest

from cautious.errors import InputError
from cautious.io.locations import Location


def test_paths_become_full(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert str(Location.parse("a/../b/") / "c") == f"{tmp_path}/b/c"
    assert str(Location.parse("S3://bucket//key/") / "c") == "s3://bucket/key/c"
    assert not Location.parse("a").contains(Location.parse("ab"))


@pytest.mark.parametrize(
    "address",
    ["s3://key:hush/hush@bucket/a", "s3://bucket/a?secret_key=hush", "https://host/a?sig=hush"],
)
def test_an_address_with_a_secret_is_refused_and_not_repeated(address):
    with pytest.raises(InputError) as caught:
        Location.parse(address)
    assert "hush" not in str(caught.value)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    file = Location.parse(tmp_path / "file")
    file.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), file.writing() as sink:
        sink.write(b"half of the new")
        raise KeyboardInterrupt
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
