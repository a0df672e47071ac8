# Failing disks, and the soak.

# It is preloaded ahead of the sanitizers' library, and so must do without it.
EXTRA_PROGRAMS += tests/faults/faulty-disk.so
tests_faults_faulty_disk_so_SOURCES = tests/faults/disk.c tests/faults/disk.h \
	tests/faults/disk_libc.c tests/faults/disk_vfs.c
tests_faults_faulty_disk_so_CFLAGS = -std=c11 -pthread -fPIC $(WARNINGS)
tests_faults_faulty_disk_so_LDFLAGS = $(AM_LDFLAGS) -shared
tests_faults_faulty_disk_so_LDADD = $(DEPS_LIBS)

FAULT_TOOLS = ebbtide$(EXEEXT) tests/faults/faulty-disk.so$(EXEEXT)
run_fault_script = EBBTIDE='$(abs_builddir)/ebbtide' PYTHONPATH='$(abs_srcdir)/tests/system' \
	PYTHONDONTWRITEBYTECODE=1 $(PYTHON)
run_fault_tests = $(run_fault_script) -m pytest -q -rsf -p no:cacheprovider
make_fault_tools = $(MAKE) $(AM_MAKEFLAGS) --no-print-directory -s $(FAULT_TOOLS)

SYSTEM_TESTS += check-faults
check-faults: $(FAULT_TOOLS)
	$(run_fault_tests) -n 3 $(srcdir)/tests/faults $(PYTEST_FLAGS)

# Every operation in turn, where check-faults takes a sample.
sweep: $(BUILT_SOURCES)
	@$(make_fault_tools)
	$(run_fault_tests) -n 3 $(srcdir)/tests/faults/test_sweeps.py --every-operation $(PYTEST_FLAGS)

# SOAK_FLAGS='--soak-seed N' repeats the events and the faults of an earlier run.
soak: $(BUILT_SOURCES)
	@$(make_fault_tools)
	$(run_fault_tests) -s $(srcdir)/tests/faults/test_soak.py --soak-seconds 1200 \
		--soak-seed $$(date +%s) $(SOAK_FLAGS)

mutants:
	$(run_fault_script) $(srcdir)/tests/faults/mutants.py '$(abs_builddir)' $(MUTANTS)

.PHONY: check-faults sweep soak mutants
