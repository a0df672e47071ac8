TESTS = $(check_PROGRAMS)
UNIT_LIBS = $(LDADD) $(CMOCKA_LIBS)

# The system tests drive the built program over real sockets. PYTEST_FLAGS='-k NAME' picks some.
check-local: check-system
check-system: ebbtide
	EBBTIDE='$(abs_builddir)/ebbtide' PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest \
		-q -rs -n 3 -p no:cacheprovider $(srcdir)/tests/system $(PYTEST_FLAGS)

.PHONY: check-system
