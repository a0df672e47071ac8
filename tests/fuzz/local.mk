# The fuzz targets, and the tests under ThreadSanitizer.

FUZZ_SOURCES = \
	tests/fuzz/ale.c \
	tests/fuzz/checks.c tests/fuzz/checks.h \
	tests/fuzz/database.c tests/fuzz/database.h \
	tests/fuzz/epc.c \
	tests/fuzz/events.c \
	tests/fuzz/files.c \
	tests/fuzz/notation.c tests/fuzz/notation.h \
	tests/fuzz/overlay.c \
	tests/fuzz/query.c \
	tests/fuzz/rules.c \
	tests/fuzz/soap.c \
	tests/fuzz/story.c tests/fuzz/story.h \
	tests/fuzz/strict_arena.c \
	tests/fuzz/targets.c tests/fuzz/targets.h \
	tests/fuzz/tunnel.c \
	tests/fuzz/turtle.c \
	tests/sim/chance.c

# From an archive the linker takes only what the targets reach, and so leaves out main.
FUZZ_LIBS = tests/fuzz/program.a $(LDADD)
CLEANFILES += tests/fuzz/program.a
tests/fuzz/program.a: $(ebbtide_OBJECTS)
	$(AM_V_AR)$(MKDIR_P) $(@D) && rm -f $@ && $(AR) crs $@ $(ebbtide_OBJECTS)

check_PROGRAMS += tests/fuzz/replay
tests_fuzz_replay_SOURCES = tests/fuzz/replay.c $(FUZZ_SOURCES)
tests_fuzz_replay_LDADD = $(FUZZ_LIBS)

EXTRA_PROGRAMS += tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/fuzzer.c tests/fuzz/core_cache.c $(FUZZ_SOURCES)
tests_fuzz_fuzzer_LDADD = $(FUZZ_LIBS)
tests_fuzz_fuzzer_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer -Wl,--wrap=ebb_ontology_new

# Each of the next two builds the tree once more, in a folder of its own.
fuzzing/Makefile:
	$(MKDIR_P) fuzzing
	cd fuzzing && '$(abs_top_srcdir)/configure' -q --enable-sanitize CC=clang \
		CPPFLAGS='-D__SANITIZE_ADDRESS__ -Wno-unknown-warning-option' \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link'

# FUZZ_TARGETS='rules soap' picks some.
FUZZ_SECONDS = 180
fuzz: fuzzing/Makefile
	$(MAKE) -C fuzzing tests/fuzz/fuzzer
	cd fuzzing && '$(abs_top_srcdir)/tests/fuzz/run.sh' $(FUZZ_SECONDS) $(FUZZ_TARGETS)

races/Makefile:
	$(MKDIR_P) races
	cd races && '$(abs_top_srcdir)/configure' -q CFLAGS='-O1 -g -fsanitize=thread'

check-races: races/Makefile
	$(CC) -shared -fPIC -o races/c11_threads.so $(srcdir)/tests/fuzz/c11_threads.c
	$(MAKE) -C races ebbtide LIBS='-Wl,--no-as-needed $(abs_builddir)/races/c11_threads.so'
	cd races && PYTHON='$(PYTHON)' '$(abs_top_srcdir)/tests/fuzz/races.sh' $(PYTEST_FLAGS)

clean-local: clean-instrumented
clean-instrumented:
	rm -rf fuzzing races

.PHONY: fuzz check-races clean-instrumented
