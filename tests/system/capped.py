"""Runs the program under a cap on its memory and its processor time, which load does not use up.
Past either the kernel ends it, and so fails the test."""
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE, PROGRAM, SANITIZER_REPORT

KIB, MIB = 1024, 1024 * 1024


def is_sanitized():
    program = Path(PROGRAM).read_bytes()
    return b"__asan_init" in program or b"__tsan_init" in program


def skip_if_sanitized():
    if is_sanitized():
        pytest.skip("reaching this limit takes too long under a sanitizer")


def caps(mib=512, seconds=20):
    """A wrapper for a command. A sanitizer maps terabytes, and is several times slower."""
    if is_sanitized():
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
