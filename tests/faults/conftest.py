from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("harness", "ledger", "rig")
from rig import Rig  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--every-operation", action="store_true", help="sweep without sampling")
    parser.addoption("--soak-seconds", type=float, default=20)
    parser.addoption("--soak-seed", type=int, default=1)


@pytest.fixture
def rig(tmp_path):
    with ExitStack() as cleanup:
        yield Rig(tmp_path, cleanup)
