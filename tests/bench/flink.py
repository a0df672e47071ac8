"""Installs Flink under the build folder and runs the jobs of flink/ in a JVM that stays warm."""
import subprocess
import sys
from contextlib import contextmanager

from report import Skipped
from running import CACHE, PATIENCE, SOURCE, expect, output_of, require, scratch

VERSION = "2.1.0"
JDK_ADVICE = "install Debian's default-jdk-headless (Java 17)"


def libraries():
    home = CACHE / f"flink-{VERSION}"
    if not (home / "installed").exists():
        micromamba = require("micromamba", "it installs Flink; see the Mamba project's manual")
        print(f"installing Flink {VERSION} (300 MB)", file=sys.stderr)
        installation = subprocess.run(
            [micromamba, "create", "--quiet", "--yes", "--prefix", home, "--override-channels",
             "--channel", "conda-forge", "--no-deps", f"apache-flink-libraries={VERSION}"],
            stdout=sys.stderr, timeout=PATIENCE)
        if installation.returncode != 0:
            raise Skipped("micromamba could not install apache-flink-libraries")
        (home / "installed").touch()
    return f"{next(home.rglob('flink-cep-*.jar')).parent}/*"


@contextmanager
def started_on(workload):
    """Gives a function that runs a job over the workload and returns its seconds."""
    java, javac = require("java", JDK_ADVICE), require("javac", JDK_ADVICE)
    jars = libraries()
    with scratch() as folder:
        output_of(javac, "-proc:none", "-cp", jars, "-d", folder, *SOURCE.glob("flink/*.java"))
        with subprocess.Popen([java, "-XX:+UseParallelGC", "-Xms2g", "-Xmx2g",
                               f"-Djava.io.tmpdir={folder}", "-cp", f"{folder}:{jars}", "Peer",
                               workload.events],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as jvm:
            def seconds_of(job):
                print(job, file=jvm.stdin, flush=True)
                matches, _, seconds = jvm.stdout.readline().partition(" ")
                expect(f"matches of Flink's {job} job", matches, str(workload.total))
                return float(seconds)

            try:
                yield seconds_of
            finally:
                jvm.kill()
