import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SOURCE = """
from cautious._native.jit import jit

@jit
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.mark.parametrize("has_home", [True, False])
def test_code_is_cached_where_the_package_folder_takes_no_cache(tmp_path, has_home):
    # A file in a folder's place stops root too, which permissions would not.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "script.py").write_text(SOURCE)
    home = str(tmp_path / ("home" if has_home else "__pycache__"))
    environment = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "TMPDIR": str(tmp_path)}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, tmp_path / "script.py"]
    runs = [subprocess.check_output(command, env=environment, text=True) for _ in range(2)]
    assert [run.split() for run in runs] == [["42", "0"], ["42", "1"]]


class Package:
    """A script whose compiled function reads a constant through two imports."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "toy" / "lower").mkdir(parents=True)
        source = SOURCE.replace("2 *", "FACTOR *").replace("21", "eval(sys.argv[1])")
        self.write("script", "import sys\nfrom .lower.middle import FACTOR\n" + source)
        self.write("lower/middle", "from ..factor import FACTOR")
        self.write("factor", "FACTOR = 2")

    def write(self, module, text):
        (self.folder / "toy" / f"{module}.py").write_text(text)

    def start(self, argument, before=""):
        code = f"{before}\nimport toy.script"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(self.folder / "cache")}
        command = [sys.executable, "-B", "-c", code, argument]
        return subprocess.Popen(
            command, cwd=self.folder, env=environment, stdout=subprocess.PIPE, text=True
        )

    def run(self, argument="21"):
        """The result, and the number of cache hits."""
        return self.start(argument).communicate()[0].split()


@pytest.fixture
def package(tmp_path):
    return Package(tmp_path)


def test_only_a_change_to_an_imported_file_outdates_the_cache(package):
    assert package.run() == ["42", "0"]
    package.write("unrelated", "FACTOR = 3")
    assert package.run() == ["42", "1"]
    package.write("factor", "FACTOR = 10")
    assert package.run() == ["210", "0"]


def test_a_kill_while_saving_leaves_no_stale_code(package):
    package.run()
    package.write("factor", "FACTOR = 10")
    die_before_the_code_is_in_place = """
import os, signal, sys
def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(".nbc"):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
"""
    killed = package.start("21", die_before_the_code_is_in_place)
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL
    assert package.run() == ["210", "0"]


def test_damaged_files_are_compiled_again(package):
    package.run()
    for file in package.folder.glob("cache/*/*"):
        file.write_bytes(file.read_bytes()[:100])
    assert [package.run(), package.run()] == [["42", "0"], ["42", "1"]]


def test_two_processes_that_save_at_once_keep_their_own_code(package):
    meet_before_each_rename = """
import collections, os, pathlib, sys, time
seen = collections.Counter()
def watch(event, arguments):
    if event == "os.rename":
        seen[event] += 1
        pathlib.Path(f"met-{seen[event]}-{os.getpid()}").touch()
        deadline = time.monotonic() + 60
        while len(list(pathlib.Path().glob(f"met-{seen[event]}-*"))) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.01)
sys.addaudithook(watch)
"""
    both = [package.start(argument, meet_before_each_rename) for argument in ("21", "0.25")]
    assert [run.communicate()[0].split() for run in both] == [["42", "0"], ["0.5", "0"]]
    assert [package.run("21"), package.run("0.25")] == [["42", "1"], ["0.5", "1"]]


def test_code_beside_the_sources_serves_a_user_who_cannot_write_there(tmp_path):
    (tmp_path / "script.py").write_text(SOURCE)
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "home")}
    environment.pop("NUMBA_CACHE_DIR", None)
    # Permissions would not stop root, so numba is told to write elsewhere.
    elsewhere = environment | {"NUMBA_CACHE_LOCATOR_CLASSES": "UserWideCacheLocator"}
    command = [sys.executable, tmp_path / "script.py"]
    runs = [
        subprocess.check_output(command, env=env, text=True) for env in (environment, elsewhere)
    ]
    assert [run.split() for run in runs] == [["42", "0"], ["42", "1"]]
