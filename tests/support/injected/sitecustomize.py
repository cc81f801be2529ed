"""Lets a test stop a real process at an exact write, or fill its disk.

Python loads this in every process that has this folder in PYTHONPATH. A test arms it by writing a
pattern for paths to a file named `hold` or `full` in the folder FAULTS_FOLDER.
"""

import os
import re
import time
from pathlib import Path

from cautious.io.locations import Location

FOLDER = Path(os.environ["FAULTS_FOLDER"])


def strikes(fault, location):
    try:
        return re.search((FOLDER / fault).read_text(), location.path)
    except FileNotFoundError:
        return None


def hold(location):
    if strikes("hold", location):
        (FOLDER / f"held-{os.getpid()}").touch()
        while strikes("hold", location):
            time.sleep(0.05)


def write_bytes(self, content, original=Location.write_bytes):
    hold(self)
    original(self, content)


def move_to(self, target, original=Location.move_to):
    hold(target)
    original(self, target)


def partial(self, original=Location.partial):
    hidden = original(self)
    if strikes("full", self):
        os.symlink("/dev/full", hidden.path)  # the kernel then refuses the write with ENOSPC
    return hidden


Location.write_bytes, Location.move_to, Location.partial = write_bytes, move_to, partial
