"""Libraries that are preloaded into a node to deceive it."""
import glob
import os

import pytest


def preloading(*parts):
    """A command's wrapper, for things that each have a `library` and an `environment`."""
    return ["env", "LD_PRELOAD=" + " ".join(str(part.library) for part in parts),
            "ASAN_OPTIONS=verify_asan_link_order=0",
            *(setting for part in parts for setting in part.environment)]


class SystemClock:
    """What libfaketime shows one node as the system clock. Its monotonic clocks stay true."""

    def __init__(self, path, offset):
        libraries = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
        if not libraries:
            pytest.skip("libfaketime is not installed")
        self.path = path
        self.set(offset)
        self.library = libraries[0]
        self.environment = [f"FAKETIME_TIMESTAMP_FILE={path}", "FAKETIME_NO_CACHE=1",
                            "FAKETIME_DONT_FAKE_MONOTONIC=1", "FAKETIME_FORCE_MONOTONIC_FIX=0"]
        self.wrapper = preloading(self)

    def set(self, offset):
        self.path.with_suffix(".new").write_text(f"{offset:+.0f}\n")
        os.replace(self.path.with_suffix(".new"), self.path)
