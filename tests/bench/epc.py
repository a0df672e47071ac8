"""The speed and memory of a whole `ebbtide epc count`. docs/epc.md has the method."""
import os
import random
import resource
from collections import Counter
from functools import partial
from statistics import median

from harness import PROGRAM
from report import at_least, at_most, figure, ratio
from running import expect, interleave, output_of, require, scratch, timed

TARGET = 3_000_000  # Reads a second on one core.
DISTINCT_READS = 100_000
PATTERN = "urn:epc:pat:sgtin-96:"
QUERY = ("--include", PATTERN + "[1-3].*.*.*", "--exclude", PATTERN + "*.*.*.[0-999]",
         "--group", PATTERN + "*.X.X.*")

# For each kind of file: its header, a line, and how awk finds the EPC in the line.
FORMATS = {
    "list": ("", "{tag}\n", ("-F,", 1)),
    "delimited": ("Timestamp;EPC;Antenna;RSSI;Hostname\r\n",
                  "2026-03-01T10:00:00.{n:06}Z;{tag};3;-54,5;192.168.68.100\r\n", ("-F;", 2)),
    "JSON Lines": ("", '{{"time":{n},"reader":"dock-3","epc":"{tag}","rssi":-54.5}}\n',
                   ('-F"', 10)),
}


def make_reads():
    """SGTINs of 1,000 products in random order, and the counts that QUERY should give."""
    chance, tags, groups = random.Random(1), [], Counter()
    for _ in range(DISTINCT_READS):
        filter_value, serial = chance.randrange(1, 5), chance.randrange(10_000)
        company, item = 614_141 + chance.randrange(20), chance.randrange(50)
        bits = 0x30 << 88 | filter_value << 85 | 5 << 82 | company << 58 | item << 38 | serial
        tags.append(f"{bits:024X}")
        if filter_value <= 3 and serial > 999:
            groups[f"{PATTERN}*.{company:07}.{item:06}.*"] += 1
    return tags, groups


def write_file(path, kind, tags, copies):
    header, line, _ = FORMATS[kind]
    block = "".join(line.format(n=n, tag=tag) for n, tag in enumerate(tags)).encode()
    with open(path, "wb") as file:
        file.write(header.encode())
        file.writelines([block] * copies)


def command(path, threads):
    """The shell only hides the summary on stderr."""
    return ("sh", "-c", 'exec "$@" 2>/dev/null', "sh",
            PROGRAM, "epc", "count", *QUERY, "--threads", threads, path)


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def count_seconds(path, threads, wanted):
    """By the clock, and of CPU time, which a busy machine disturbs less."""
    before = children_cpu_seconds()
    output, seconds = timed(*command(path, threads))
    expect("groups", dict(line.split("\t") for line in output.splitlines()), wanted)
    return seconds, children_cpu_seconds() - before


def awk_seconds(path, kind):
    """Counts by the first 14 hex digits: no decoding, no checks and no filter."""
    separator, field = FORMATS[kind][2]
    program = f"{{n[substr(${field}, 1, 14)]++}} END {{for (key in n) print key, n[key]}}"
    return timed(require("mawk", "install Debian's mawk"), separator, program, path)[1]


def peak_mib(path, threads):
    time, peak = require("time", "install Debian's time"), path.with_name("peak")
    output_of(time, "--format=%M", f"--output={peak}", *command(path, threads))
    return int(peak.read_text()) / 1024


def measure(options):
    tags, groups = make_reads()
    copies = max(1, 5 * options.events // DISTINCT_READS)
    reads, cores = copies * DISTINCT_READS, len(os.sched_getaffinity(0))
    wanted = {name: str(n * copies) for name, n in groups.items()}
    with scratch() as folder:
        path = folder / "reads"
        for kind in FORMATS:
            write_file(path, kind, tags, copies)
            runs = interleave(options.repeats, {
                "one": partial(count_seconds, path, 1, wanted),
                "all": partial(count_seconds, path, cores, wanted),
                "awk": partial(awk_seconds, path, kind)})
            runs["one"], runs["cpu"] = zip(*runs["one"])
            runs["all"] = [seconds for seconds, _ in runs["all"]]
            rates = {name: [reads / seconds for seconds in runs[name]] for name in runs}
            yield figure(f"{kind}: one core", rates["one"], "reads/s", at_least(TARGET))
            yield figure(f"{kind}: one core, by CPU time", rates["cpu"], "reads/s")
            yield figure(f"{kind}: {cores} cores", rates["all"], "reads/s")
            yield figure(f"{kind}: mawk, counting only", rates["awk"], "reads/s")
            yield ratio(f"{kind}: one core's speed to mawk's", rates["one"], rates["awk"])

        peaks = []
        for size in (max(1, copies // 10), copies):
            write_file(path, "list", tags, size)
            peaks.append(median(peak_mib(path, cores) for _ in range(options.repeats)))
        yield figure(f"Peak memory, {reads:,} reads", peaks[1:], "MiB")
        yield figure("Growth from a tenth of the reads", [peaks[1] / peaks[0]], "x", at_most(1.1))
