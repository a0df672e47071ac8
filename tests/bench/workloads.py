"""The events, rules and right answers of the workloads, made once and kept."""
import hashlib
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from running import CACHE, SOURCE, expect

NAMES = ("manhole", "fruit")
SCRIPTS = SOURCE.parent / "workloads"


def cached(name, script, *args):
    """The file of what `script` prints. A change to any script makes a new one."""
    scripts = b"".join(path.read_bytes() for path in sorted(SCRIPTS.glob("*.py")))
    path = CACHE / f"workloads-{hashlib.sha256(scripts).hexdigest()[:8]}" / name
    if not path.exists():
        print(f"making {name}", file=sys.stderr)
        path.parent.mkdir(exist_ok=True)
        unfinished = path.with_name(f"{name}.part")
        with open(unfinished, "wb") as file:
            subprocess.run([sys.executable, SCRIPTS / script, *map(str, args)], stdout=file,
                           check=True)
        unfinished.rename(path)
    return path


@dataclass(frozen=True)
class Workload:
    rules: Path
    events: Path
    counts: dict  # Of each rule that has matches.

    @property
    def total(self):
        return sum(self.counts.values())

    def check(self, output):
        """`output` has lines of a rule, a tab and its matches."""
        pairs = (line.split("\t") for line in output.splitlines())
        found = {rule: int(matches) for rule, matches in pairs if int(matches) > 0}
        for rule in sorted(found.keys() | self.counts.keys()):
            expect(f"matches of {rule}", found.get(rule, 0), self.counts.get(rule, 0))


def rule_file(name, count):
    return cached(f"{name}-{count}.ebb", "rules.py", name, count)


def workload(name, event_count, sites=20):
    """One rule for each site."""
    stem = f"{name}-{sites}-{event_count}"
    events = cached(f"{stem}.jsonl", "generate.py", name, "-N", sites, "-M", event_count,
                    "--seed", 1)
    oracle = cached(f"{stem}.oracle", "oracle.py", name, events, sites).read_text()
    lines = (line.split() for line in oracle.splitlines() if line.startswith("rule "))
    counts = {f"{name}_{int(site):03}": int(matches) for _, site, matches in lines if int(matches)}
    return Workload(rule_file(name, sites), events, counts)
