EXTRA_PROGRAMS += tests/bench/bare_sqlite

BENCH_TOOLS = tests/bench/bare_sqlite tests/bench/engine_bench tests/bench/yardstick

# BENCH_FLAGS picks parts, sizes and repeats; BENCH_FLAGS=--help lists them.
bench: $(BUILT_SOURCES)
	@$(MAKE) $(AM_MAKEFLAGS) --no-print-directory -s ebbtide $(BENCH_TOOLS)
	@EBBTIDE='$(abs_builddir)/ebbtide' PYTHONPATH='$(srcdir)/tests/system' \
		PYTHONDONTWRITEBYTECODE=1 $(PYTHON) $(srcdir)/tests/bench/bench.py $(BENCH_FLAGS)

# The generated workloads and Flink outlive `make clean`, because they are slow to come by.
distclean-local:
	rm -rf bench

.PHONY: bench
