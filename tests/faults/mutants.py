"""Shows that the fault tests can fail: mutants.py BUILD-FOLDER [MUTANT...]

It copies the source to BUILD-FOLDER/mutants, configures it alike, and breaks one safeguard at a
time. A test that passes on the sound copy must then fail, for the right reason."""
import os
import shlex
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
SWEEP = "test_sweeps.py::test_the_ledger_balances_whichever_operation_fails"
SOAK = "test_soak.py"

Mutant = namedtuple("Mutant", "file sound broken test complaint")
MUTANTS = {
    "sync": Mutant("core/db.c", "synchronous = FULL", "synchronous = NORMAL",
                   f"{SWEEP}[lone_node-sync-error]", "its original lost"),
    "duplicates": Mutant("eventmgr/log.c", "ebb_db_changes(log->db) == 0", "false",
                         f"{SWEEP}[lone_node-sync-power]", "a retry was doubled"),
    "forwarded-duplicates": Mutant("eventmgr/arrivals.c", "*is_new = number > run->last_number;",
                                   "*is_new = true;", SOAK, "doubled or invented"),
    "horizon": Mutant("fusion/engine/ceilings.c", "verdict->horizon == EBB_UNBOUNDED", "true",
                      SOAK, "results of windows and absences"),
    "rule-recovery": Mutant("node/store/rule_state.c", "if (checkpoint->bytes == 0)", "if (true)",
                            f"{SWEEP}[lone_node-sync-power]", "results of a join lost"),
    "key-sync": Mutant("node/network/key_file.c", "fsync(file) == 0", "true",
                       f"{SWEEP}[child-sync-power]", "node.key is damaged"),
    "failed-sync": Mutant("core/db.c", "== SQLITE_IOERR_FSYNC", "== -1",
                          "test_syncs.py", "acknowledged events lost"),
}


def copy_source(tree):
    def is_left_out(folder, names):
        return [name for name in names if name == ".git" or Path(folder, name) == tree
                or Path(folder, name, "config.status").exists()]

    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(SOURCE, tree, ignore=is_left_out)


def build(folder):
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "V=0", "all",
                    "tests/faults/faulty-disk.so"], cwd=folder, check=True,
                   stdout=subprocess.DEVNULL)


def run_test(folder, test):
    return subprocess.run([sys.executable, "-m", "pytest", "-qx", "--tb=short", "-p",
                           "no:cacheprovider", SOURCE / "tests" / "faults" / test],
                          env={**os.environ, "EBBTIDE": str(folder / "ebbtide")},
                          capture_output=True, text=True)


def is_caught(name, tree, folder):
    mutant = MUTANTS[name]
    path = tree / mutant.file
    text = path.read_text()
    path.write_text(text.replace(mutant.sound, mutant.broken))
    build(folder)
    path.write_text(text)
    done = run_test(folder, mutant.test)
    complaints = [line for line in done.stdout.splitlines()
                  if line.startswith("E ") and mutant.complaint in line]
    if done.returncode != 1 or not complaints:
        print(f"{name}: NOT caught as expected by {mutant.test}\n{done.stdout}", flush=True)
        return False
    print(f"{name}: caught by {mutant.test}\n    {complaints[0][1:].strip()[:160]}",
          flush=True)
    return True


def main(model, *names):
    model, names = Path(model).resolve(), names or MUTANTS
    if unknown := set(names) - set(MUTANTS):
        sys.exit(f"no such mutant: {' '.join(unknown)}; there are {' '.join(MUTANTS)}")
    for name in names:
        if MUTANTS[name].sound not in (SOURCE / MUTANTS[name].file).read_text():
            sys.exit(f"{name}: {MUTANTS[name].file} no longer has: {MUTANTS[name].sound}")
    tree, folder = model / "mutants", model / "mutants" / "build"
    copy_source(tree)
    folder.mkdir()
    options = subprocess.check_output([model / "config.status", "--config"], text=True)
    subprocess.run(["../configure", "-q", *shlex.split(options)], cwd=folder, check=True)
    build(folder)
    for test in dict.fromkeys(MUTANTS[name].test for name in names):
        if (done := run_test(folder, test)).returncode != 0:
            sys.exit(f"{test} fails on the sound copy\n{done.stdout}")
    if not all([is_caught(name, tree, folder) for name in names]):
        sys.exit(1)
    shutil.rmtree(tree)


if __name__ == "__main__":
    main(*sys.argv[1:])
