"""Runs the program under a cap on its memory and its processor time, which load does not use up.
Past either the kernel ends it, and so fails the test."""
import subprocess
from pathlib import Path

from harness import PATIENCE, PROGRAM, SANITIZER_REPORT

KIB, MIB = 1024, 1024 * 1024


def caps(mib=512, seconds=20):
    """A wrapper for a command. A sanitizer maps terabytes, and is several times slower."""
    if any(mark in Path(PROGRAM).read_bytes() for mark in (b"__asan_init", b"__tsan_init")):
        return ["prlimit", "--core=0", f"--cpu={5 * seconds}"]
    return ["prlimit", "--core=0", f"--cpu={seconds}", f"--data={mib * MIB}"]


def run_capped(*args, cwd):
    done = subprocess.run([*caps(), PROGRAM, *map(str, args)], capture_output=True, cwd=cwd,
                          encoding="utf-8", timeout=5 * PATIENCE)
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    return done


def many(pattern, count, between=" "):
    """`pattern` so many times, with its number for each #."""
    return between.join(pattern.replace("#", str(number)) for number in range(count))
