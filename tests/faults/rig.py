"""Real nodes on faulty disks, and the subscribers and services around them."""
import http.client
import signal
from contextlib import closing
from itertools import count

from disk import Disk
from harness import PATIENCE, SANITIZER_REPORT, Node, Receiver
from network import Network

UNREACHABLE = ConnectionError, http.client.HTTPException


class FaultyNode(Node):
    def __init__(self, folder, *args):
        super().__init__(folder, *args)
        self.disk = Disk(self.folder / "disk")
        self.data = self.disk.files / "var" / "data"
        self.wrapper = self.disk.wrapper

    def start(self):
        return super().start(self.wrapper)

    def try_to_start(self):
        """A start may end early only by the disk's fault, and must then say so or lose power."""
        try:
            self.start()
        except AssertionError:
            if self.process.poll() not in (1, -signal.SIGKILL) or not self.disk.has_failed:
                raise
        return self

    def end(self):
        """Like stop(), where the power may fail meanwhile."""
        self.process.terminate()
        assert self.process.wait(PATIENCE) in (0, -signal.SIGKILL), self.log

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def cut_power(self, chance=None):
        if self.process:
            self.kill()
        self.disk.mend()
        self.disk.cut_power(chance)
        return self

    def close(self):
        self.holder.close()
        if self.process:
            self.kill()
        assert not SANITIZER_REPORT.search(self.log), self.log


class Rig:
    def __init__(self, folder, cleanup):
        self.folder, self.cleanup = folder, cleanup
        self.numbers = count(1)
        self.network = Network(self.node, cleanup)

    def node(self, *args, rules=None):
        """It has yet to be started."""
        node = FaultyNode(self.folder / f"node{next(self.numbers)}", "--max-backoff", "200ms",
                          *args)
        if rules is not None:
            node.rules = node.folder / "rules.ebb"
            node.rules.write_text(rules)
            node.args += ["--rules", node.rules]
        return self.cleanup.enter_context(closing(node))

    def receiver(self):
        return self.cleanup.enter_context(closing(Receiver())).start()
