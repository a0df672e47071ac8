"""Debian's PostgreSQL on loopback, with a data folder of its own, and its own client."""
import json
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from harness import PATIENCE, reserve_port, wait_until

BIN = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=Path("initdb")).parent
PASSWORD = "s3cret-word"

# The server refuses to run as root.
NOBODY = pwd.getpwnam("nobody")
AS_OWNER = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []}
AS_OWNER = AS_OWNER if os.geteuid() == 0 else {}


class Postgres:
    """It keeps its port and its data across restarts. Copying a `template` saves an initdb."""

    def __init__(self, *settings, template=None):
        self.folder = Path(tempfile.mkdtemp(prefix="ebbtide-postgres-", dir="/var/tmp"))
        if AS_OWNER:
            os.chown(self.folder, NOBODY.pw_uid, NOBODY.pw_gid)
        self.settings = settings
        self.holder = reserve_port()
        self.port = self.holder.getsockname()[1]
        self.url = f"postgresql://ebbtide:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        self.process = None
        if template:
            self._run("cp", "-a", template.folder / "data", "data")
            return
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        self._run(BIN / "initdb", "-D", "data", "-U", "ebbtide", "--pwfile", "password", "-A",
                  "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync")

    def _run(self, *command):
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL,
                       timeout=5 * PATIENCE, **AS_OWNER)

    def start(self):
        settings = ["listen_addresses=127.0.0.1", f"port={self.port}", "unix_socket_directories=",
                    "dynamic_shared_memory_type=mmap", *self.settings]
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(
                [BIN / "postgres", "-D", "data", *(f"--{setting}" for setting in settings)],
                cwd=self.folder, stderr=log, **AS_OWNER)
        wait_until(self._answers, "PostgreSQL to start")
        return self

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        return self._psql("SELECT").returncode == 0

    def _psql(self, query):
        return subprocess.run([BIN / "psql", "-XAtq", self.url, "-c", query], capture_output=True,
                              encoding="utf-8", timeout=PATIENCE)

    def run(self, statements):
        done = self._psql(statements)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, query):
        """Each as a tuple."""
        found = json.loads(self.run(f"SELECT coalesce(json_agg(r), '[]') FROM ({query}) AS r"))
        return [tuple(row.values()) for row in found]

    def column(self, query):
        return [row[0] for row in self.rows(query)]

    def _children(self):
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                if int(stat.read_text().rpartition(")")[2].split()[1]) == self.process.pid:
                    found.append(int(stat.parent.name))
        return found

    def _signal_all(self, number):
        """Gives the children. The parent stands still meanwhile, so that it starts no more."""
        self.process.send_signal(signal.SIGSTOP)
        children = self._children()
        for child in children:
            os.kill(child, number)
        self.process.send_signal(number)
        return children

    def pause(self):
        self._signal_all(signal.SIGSTOP)

    def resume(self):
        self._signal_all(signal.SIGCONT)

    def kill(self):
        children = self._signal_all(signal.SIGKILL)
        self.process.wait()
        self.process = None
        wait_until(lambda: not any(Path(f"/proc/{child}/exe").exists() for child in children))

    def stop(self):
        self.resume()
        self.process.send_signal(signal.SIGINT)
        self.process.wait(PATIENCE)
        self.process = None

    def back_up(self):
        self.stop()
        self._run("cp", "-a", "data", "backup")
        self.start()

    def restore(self):
        """It leaves the server down."""
        self.stop()
        shutil.rmtree(self.folder / "data")
        (self.folder / "backup").rename(self.folder / "data")

    def close(self):
        if self.process:
            self.stop()
        self.holder.close()
        shutil.rmtree(self.folder)
