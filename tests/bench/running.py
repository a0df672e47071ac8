"""Runs programs, times them and checks what they say."""
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from harness import PROGRAM
from report import Skipped

SOURCE = Path(__file__).resolve().parent
BUILD = Path(PROGRAM).parent
CACHE = BUILD / "bench"
PATIENCE = 900  # Seconds, for any one program.


class WrongResult(Exception):
    pass


def expect(what, found, wanted):
    if found != wanted:
        raise WrongResult(f"{what}: {found}, not {wanted}")


def require(program, advice):
    path = shutil.which(program)
    if path is None:
        raise Skipped(f"{program} is missing; {advice}")
    return path


def output_of(*command):
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True,
                          timeout=PATIENCE).stdout


def timed(*command):
    """The output of a whole process, and its seconds."""
    started = time.perf_counter()
    output = output_of(*command)
    return output, time.perf_counter() - started


def tool(name):
    return BUILD / "tests" / "bench" / name


@contextmanager
def scratch():
    """A folder on the build's disk, since /tmp may be memory."""
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=CACHE) as folder:
        yield Path(folder)


def interleave(repeats, runs):
    """Calls each function of the dict `runs` once a round. Gives each key's results."""
    results = {name: [] for name in runs}
    for _ in range(repeats):
        for name, run in runs.items():
            results[name].append(run())
    return results
