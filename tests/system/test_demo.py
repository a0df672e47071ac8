"""`ebbtide demo`: it comes out right, notices when it does not, and leaves nothing behind."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE, PROGRAM, SANITIZER_REPORT, ebbtide, wait_until


class Demo:
    """It leads a process group, as it would in a terminal."""

    def __init__(self, folder, *args):
        self.scratch = folder / "scratch"
        self.scratch.mkdir()
        self.stdout = folder / "stdout.txt"
        with open(self.stdout, "w") as stdout:
            self.process = subprocess.Popen(
                [PROGRAM, "demo", *args], stdout=stdout, stderr=subprocess.PIPE, text=True,
                cwd=self.scratch, env=os.environ | {"TMPDIR": str(self.scratch)},
                start_new_session=True)
        self.nodes = []

    @property
    def output(self):
        return self.stdout.read_text()

    def wait_for(self, words):
        def has_said():
            has_ended = self.process.poll() is not None
            assert words in self.output or not has_ended, self.process.stderr.read()
            return words in self.output

        wait_until(has_said, f"the demo to say {words}")
        pid = self.process.pid
        self.nodes = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    def url_of(self, site):
        return re.search(rf"The {site}'s .*, at (http://[\d.:]+),", self.output)[1]

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def end(self, status):
        """Requires that nothing is left, and gives its stderr."""
        errors = self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == status, errors
        assert not SANITIZER_REPORT.search(errors), errors
        assert list(self.scratch.iterdir()) == []
        assert [pid for pid in self.nodes if Path("/proc", pid).exists()] == []
        return errors

    def close(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def start_demo(tmp_path, cleanup):
    def start(*args):
        demo = Demo(tmp_path, *args)
        cleanup.callback(demo.close)
        return demo

    return start


def backlogs_in(text):
    return [int(row[1]) for row in re.finditer(r"^ +\d+ +(\d+)( +\d+){3}$", text, re.MULTILINE)]


def test_the_backlog_grows_and_drains_and_each_alarm_arrives_once(start_demo):
    demo = start_demo("--exit")
    demo.wait_for("CUT")
    assert len(demo.nodes) == 3
    assert demo.end(0) == ""
    cut, mended = demo.output.split("CUT")[1].split("MENDED")
    growing, draining = backlogs_in(cut), backlogs_in(mended)
    assert growing == sorted(set(growing)) and len(growing) > 5
    assert draining[-1] < growing[0]
    assert "waits for the events of store" in cut and "PAGER" not in cut
    assert sorted(re.findall("PAGER: (.*)", mended)) == [
        "fridge-2 is at 9.5", "fridge-3 was left open"]
    assert "none lost, none invented" in mended


def test_an_alarm_that_is_not_in_the_story_fails_it(start_demo):
    demo = start_demo("--exit")
    demo.wait_for("CUT")
    ebbtide("pub", "alarm/door", "text=invented", "--url", demo.url_of("office"))
    assert "came out wrong: alarms at the office" in demo.end(1)
    assert "none invented" not in demo.output


@pytest.mark.parametrize("moment", ["Three nodes", "CUT"])
def test_ctrl_c_in_the_story_leaves_nothing_behind(start_demo, moment):
    demo = start_demo()
    demo.wait_for(moment)
    demo.press_ctrl_c()
    assert "interrupted" in demo.end(1)


def test_without_exit_it_goes_on_until_ctrl_c(start_demo):
    demo = start_demo()
    demo.wait_for("until Ctrl-C")
    ebbtide("pub", "fridge/9/temp", "source=fridge-9", "T=12.5", "--url", demo.url_of("store"))
    demo.wait_for("PAGER: fridge-9 is at 12.5")
    demo.press_ctrl_c()
    assert demo.end(0) == ""
