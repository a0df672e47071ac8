"""Debian's Mosquitto on loopback, and its own clients."""
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from harness import PATIENCE, reserve_port, wait_until

MOSQUITTO = shutil.which("mosquitto") or "/usr/sbin/mosquitto"


class Broker:
    """It keeps its port, and with `persistence true` its sessions, across restarts. It has a second
    port, which is always open to the test's own clients."""

    def __init__(self, folder, *settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.holders = [reserve_port(), reserve_port()]
        self.port, self.open_port = (holder.getsockname()[1] for holder in self.holders)
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.name = f"mqtt-127.0.0.1-{self.port}"
        self.settings = settings or ["allow_anonymous true"]
        self.process = None

    def start(self):
        (self.folder / "conf").write_text("\n".join([
            "per_listener_settings true", "user root", "max_queued_messages 0",
            "set_tcp_nodelay true", f"persistence_location {self.folder}/",
            f"listener {self.open_port} 127.0.0.1", "allow_anonymous true",
            f"listener {self.port} 127.0.0.1", *self.settings, ""]))
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen([MOSQUITTO, "-c", self.folder / "conf"], stderr=log)
        wait_until(self._answers, "the broker to start")
        return self

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)
        self.process = None

    def close(self):
        if self.process:
            self.stop()
        for holder in self.holders:
            holder.close()

    def client(self, program, *args, **options):
        return subprocess.run([program, "-h", "127.0.0.1", "-p", str(self.open_port), "-q", "1",
                               *map(str, args)], check=True, capture_output=True,
                              timeout=PATIENCE, **options).stdout

    def publish(self, topic, payload, *args):
        payload = payload.encode() if isinstance(payload, str) else payload
        self.client("mosquitto_pub", "-t", topic, "-s" if payload else "-n", *args, input=payload)

    def publish_lines(self, topic, payloads):
        """In runs, since mosquitto_pub loses track when its packet numbers wrap."""
        payloads = list(payloads)
        for start in range(0, len(payloads), 50000):
            self.client("mosquitto_pub", "-t", topic, "-l",
                        input="\n".join(payloads[start:start + 50000]).encode() + b"\n")

    def watch(self, topics):
        """Opens a session, and gives a function that takes `count` of its (topic, payload)."""
        session = "-c", "-i", "watcher", "-t", topics
        self.client("mosquitto_sub", *session, "-E")

        def take(count):
            lines = self.client("mosquitto_sub", *session, "-C", count, "-F", "%t\t%p")
            return [tuple(line.split("\t")) for line in lines.decode().splitlines()]

        return take
