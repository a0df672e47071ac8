# One non-recursive build. Each folder's local.mk lists its own files.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) $(DEPS_CFLAGS) $(POSTGRES_CFLAGS) $(KAFKA_CFLAGS) \
	$(ZMQ_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(SHARABLE) $(WARNINGS) $(SANITIZERS)
AM_LDFLAGS = -Wl,--as-needed
LDADD = libebbtide.a $(DEPS_LIBS) -lm

noinst_LIBRARIES = libebbtide.a
libebbtide_a_SOURCES =
nodist_libebbtide_a_SOURCES =

bin_PROGRAMS = ebbtide
ebbtide_SOURCES =
nodist_ebbtide_SOURCES =

check_PROGRAMS =
EXTRA_PROGRAMS =
BUILT_SOURCES =
CLEANFILES = $(EXTRA_PROGRAMS)
EXTRA_DIST = .ci .clang-format .clang-tidy .flake8 LICENSE bootstrap docs tests

include core/local.mk
include wsdl/local.mk
include ontology/local.mk
include netmgr/local.mk
include netmgr/overlay/local.mk
include eventmgr/local.mk
include fusion/local.mk
include fusion/ale/local.mk
include fusion/enrich/local.mk
include fusion/epc/local.mk
include fusion/flow/local.mk
include fusion/input/local.mk
include lib/local.mk
include node/local.mk
include node/actions/local.mk
include node/ale/local.mk
include node/cluster/local.mk
include node/console/local.mk
include node/demo/local.mk
include node/mqtt/local.mk
include node/repository/local.mk
include node/sinks/local.mk
include node/tunnel/local.mk
include packaging/local.mk
include tests/local.mk
include tests/bench/local.mk
include tests/faults/local.mk
include tests/fuzz/local.mk
include tests/sim/local.mk

# The compiler's flags are there.
$(libebbtide_a_OBJECTS) $(ebbtide_OBJECTS): $(top_srcdir)/configure.ac

# A recipe: `name=N; file=F; $(embed)` compiles F into `const char N[]`, followed by a NUL.
embed = $(MKDIR_P) $(@D) && \
	{ echo "const char $${name}[] = {"; od -An -v -td1 "$$file" | sed 's/[0-9] /&,/g; s/$$/,/'; \
	  echo '0};'; } >$@.tmp && mv $@.tmp $@

dist-hook:
	find $(distdir) \( -name __pycache__ -o -name .pytest_cache -o -name .deps -o -name .dirstamp \
		-o -name '*.o' \) -prune -exec rm -rf {} +
