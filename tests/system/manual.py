"""Reads the manual's pages, and types their commands into a shell as a reader would."""
import os
import re
import shlex
import signal
import subprocess
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import PROGRAM, ROOT, SANITIZER_REPORT, reserve_port, wait_until

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)
PORT = re.compile(r"(?<=127\.0\.0\.1:)\d+")
DEFAULT_PORT = "8082"


@dataclass
class Block:
    language: str
    text: str


def blocks(text):
    return [Block(*found[1:]) for found in FENCED.findall(text)]


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    names = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    return {name + (f"-{before}" if (before := names[:at].count(name)) else "")
            for at, name in enumerate(names)}


def shows(output, shown):
    """Whether `output` has the lines of `shown`, in order. Ids, times, measured fractions and
    the widths of columns differ from run to run, and "..." stands for anything."""
    def plain(line):
        line = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME", line)
        return " ".join(re.sub(r"\b(\w+)\.[a-z0-9]{12}\.\d+", r"\1.ID", line).split())

    lines = map(plain, output.splitlines())
    patterns = [".*".join(re.escape(piece.strip()) for piece in plain(line).split("..."))
                for line in shown.splitlines()]
    return all(any(re.fullmatch(pattern, line) for line in lines) for pattern in patterns)


class Terminal(ExitStack):
    """One bash, in which each port that a page names, and the default, is a free one."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.ports = {}
        self.typed = 0
        address = f"127.0.0.1:{self.port_for(DEFAULT_PORT)}"
        wrapper = folder / "build" / "ebbtide"
        wrapper.parent.mkdir()
        wrapper.write_text(f"""#!/bin/sh
            case "$*" in run*--listen*) ;; run*) set -- "$@" --listen {address} ;; esac
            exec {shlex.quote(PROGRAM)} "$@"\n""")
        wrapper.chmod(0o755)
        self.shell = subprocess.Popen(
            ["bash"], stdin=subprocess.PIPE, text=True, cwd=folder, start_new_session=True,
            env=os.environ | {"PATH": f"{wrapper.parent}:{os.environ['PATH']}",
                              "EBBTIDE_URL": f"http://{address}"})
        self.callback(self._end)
        # A reader sleeps a second for a node to start, and a loaded machine needs longer.
        # Each job is a node, or a shell that still waits for its invitation.
        self.type("""set -o pipefail; trap 'failed=1' ERR
            sleep() {
                command sleep "$1"
                for pid in $(jobs -pr); do
                    until node=$(tr '\\0' ' ' <"/proc/$pid/cmdline" | grep -o 'listen [^ ]*') &&
                        ebbtide status --url "http://${node#* }" &>/dev/null; do
                        kill -0 "$pid" || return; command sleep 0.1
                    done
                done
            }""")

    def port_for(self, port):
        if port not in self.ports:
            self.ports[port] = str(self.enter_context(reserve_port()).getsockname()[1])
        return self.ports[port]

    def type(self, commands):
        """Gives what they printed, and whether all succeeded."""
        self.typed += 1
        script, output, verdict = (Path(self.folder, f".{self.typed}.{kind}")
                                   for kind in ("sh", "out", "failed"))
        script.write_text(PORT.sub(lambda port: self.port_for(port[0]), commands))
        print(f"failed=0; . {script} >{output} 2>&1 </dev/null; echo $failed >{verdict}",
              file=self.shell.stdin, flush=True)
        failed = wait_until(lambda: verdict.exists() and verdict.read_text(), commands)
        assert not SANITIZER_REPORT.search(output.read_text()), output.read_text()
        return output.read_text(), failed == "0\n"

    def follow(self, steps):
        """Types each ```sh block, and expects the ```text block after it. One that only looks is
        repeated until it sees that."""
        for step, following in zip(steps, [*steps[1:], Block("", "")]):
            if step.language != "sh":
                continue
            shown = following.text if following.language == "text" else ""
            only_looks = re.fullmatch(r"(ebbtide (peers|history|why|rules (list|explain)).*\n)+",
                                      step.text)
            said = []

            def went_well():
                output, succeeded = self.type(step.text)
                said[:] = [output]
                return succeeded and shows(output, shown)

            try:
                assert wait_until(went_well) if only_looks else went_well()
            except AssertionError as failure:
                raise AssertionError(f"{step.text}printed:\n{''.join(said)}") from failure

    def _end(self):
        with suppress(ProcessLookupError):
            os.killpg(self.shell.pid, signal.SIGKILL)
        self.shell.communicate()
