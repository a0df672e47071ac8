from contextlib import ExitStack, closing
from itertools import count

import pytest

pytest.register_assert_rewrite("harness")
from harness import Node, Receiver, reserve_port  # noqa: E402
from network import Network  # noqa: E402


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start_node(tmp_path, cleanup):
    """start_node(*options, rules=TEXT) gives a running node. Its rule file is `node.rules`."""
    numbers = count(1)

    def start(*args, rules=None, wrapper=()):
        node = Node(tmp_path / f"node{next(numbers)}", *args)
        if rules is not None:
            node.rules = node.folder / "rules.ebb"
            node.rules.write_text(rules)
            node.args += ["--rules", node.rules]
        return cleanup.enter_context(closing(node)).start(wrapper)

    return start


@pytest.fixture
def dead_address(cleanup):
    """HOST:PORT of the test's own, where connections are refused."""
    return "127.0.0.1:%d" % cleanup.enter_context(reserve_port()).getsockname()[1]


@pytest.fixture
def node(start_node):
    return start_node()


@pytest.fixture
def network(start_node, cleanup):
    return Network(start_node, cleanup)


@pytest.fixture
def new_receiver(cleanup):
    """new_receiver([answer]) gives a Receiver that is down until its start()."""
    return lambda *args: cleanup.enter_context(closing(Receiver(*args)))
