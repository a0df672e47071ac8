EXTRA_PROGRAMS += tests/bench/bare_sqlite

EXTRA_PROGRAMS += tests/bench/clock_bench
tests_bench_clock_bench_SOURCES = tests/bench/clock_bench.c $(CLOCK_CHAIN)
CLOCK_CHAIN = tests/bench/clock_chain.c tests/bench/clock_chain.h

check_PROGRAMS += tests/unit/netmgr/test_network_clock
tests_unit_netmgr_test_network_clock_SOURCES = tests/unit/netmgr/test_network_clock.c $(CLOCK_CHAIN)
tests_unit_netmgr_test_network_clock_LDADD = $(UNIT_LIBS)

EXTRA_PROGRAMS += tests/bench/load/load
tests_bench_load_load_SOURCES = tests/bench/load/http.c tests/bench/load/link.c \
	tests/bench/load/load.c tests/bench/load/load.h tests/bench/load/mqtt.c tests/bench/load/nats.c

BENCH_TOOLS = tests/bench/bare_sqlite tests/bench/clock_bench tests/bench/load/load \
	tests/bench/csv_yardstick \
	tests/bench/engine_bench tests/bench/yardstick

# BENCH_FLAGS picks parts, sizes and repeats; BENCH_FLAGS=--help lists them.
bench: $(BUILT_SOURCES)
	@$(MAKE) $(AM_MAKEFLAGS) --no-print-directory -s ebbtide $(BENCH_TOOLS)
	@EBBTIDE='$(abs_builddir)/ebbtide' PYTHONPATH='$(srcdir)/tests/system' \
		PYTHONDONTWRITEBYTECODE=1 $(PYTHON) $(srcdir)/tests/bench/bench.py $(BENCH_FLAGS)

# The generated workloads and Flink outlive `make clean`, because they are slow to come by.
distclean-local:
	rm -rf bench

.PHONY: bench
