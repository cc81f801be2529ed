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
    [
        "s3://key:hush/hush@bucket/a",
        "s3://bucket/a?secret_key=hush",
        "https://host/a?sig=hush",
        "abfs://box:hush@firm.dfs.core.windows.net/a",
        "abfs://box/a?sig=hush",
        "postgresql://me:hush@host/db",
        "postgres://me:hu/hush@host/db",
        "postgresql://host/db?sslmode=require&pass%77ord=hush",
        "jdbc:postgresql://host/db?password=hush",
        "host=db password=hush",
    ],
)
def test_an_address_with_a_secret_is_refused_and_not_repeated(address):
    with pytest.raises(InputError) as caught:
        Location.parse(address)
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("given", "full"),
    [
        ("GCS://bucket/a/", "gs://bucket/a"),
        ("az://box/a", "abfs://box/a"),
        ("abfss://box@firm.dfs.core.windows.net/a", "abfs://box@firm.dfs.core.windows.net/a"),
    ],
)
def test_the_addresses_of_other_clouds(given, full):
    assert str(Location.parse(given)) == full and Location.parse(given) == Location.parse(full)
    assert not Location.parse(given).contains(Location.parse("s3://bucket/a"))
