"""The soak's faults. Each takes a node and a source of chance, does harm, and undoes it."""
import errno
import signal
import time

from disk import FOREVER, POWER

DAY = 86400


def pause(chance, most=1.5):
    time.sleep(chance.uniform(0.1, most))


def sigkill(node, chance):
    node.kill()
    pause(chance, 0.7)
    node.start()


def power_cut(node, chance):
    """In the middle of a commit, if there is one soon."""
    node.disk.fail(chance.randint(1, 30), POWER)
    pause(chance, 0.7)
    node.cut_power(chance).start()


def sigstop(node, chance):
    """Above the gateways, for long enough to lose the links."""
    node.process.send_signal(signal.SIGSTOP)
    try:
        pause(chance, 4.5 if node.link else 3.5)
    finally:
        node.process.send_signal(signal.SIGCONT)


def failing_disk(node, chance):
    node.disk.fail(chance.randint(1, 30), chance.choice([errno.EIO, errno.ENOSPC]),
                   times=chance.choice([1, FOREVER]))
    pause(chance)
    node.disk.mend()


def link_cut(link, chance):
    chance.choice([link.cut, link.swallow])()
    time.sleep(chance.uniform(2, 5))
    link.mend()


def clock_step(node, chance):
    """A gateway keeps its wrong clock, also across restarts. The root's is put right before it
    would be believed."""
    node.clock.set(chance.choice([-DAY, -600, 600, DAY]))
    pause(chance)
    if node.link or chance.random() < 0.5:
        node.clock.set(0)


DEADLY = sigkill, power_cut
