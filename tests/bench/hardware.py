"""Says what the benchmarks run on."""
import os
import platform
import re
from pathlib import Path

from running import output_of


def describe(folder):
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", cpu, re.MULTILINE)
    virtual = "virtual " if re.search(r"\bhypervisor\b", cpu) else ""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    file_system = output_of("df", "--output=fstype", folder).split()[-1]
    return (f"{len(os.sched_getaffinity(0))} {virtual}cores of "
            f"{model[1] if model else platform.machine()}, {memory:.0f} GiB of memory, "
            f"{file_system}, Linux {platform.release().split('-')[0]}; "
            f"load average {os.getloadavg()[0]:.1f} at the start.")
