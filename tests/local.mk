TESTS = $(check_PROGRAMS)
UNIT_LIBS = $(LDADD) $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/core/test_text
tests_unit_core_test_text_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/core/test_timestamp
tests_unit_core_test_timestamp_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/core/test_throttle
tests_unit_core_test_throttle_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/core/test_topic
tests_unit_core_test_topic_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/core/test_decode
tests_unit_core_test_decode_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/eventmgr/test_cursor
tests_unit_eventmgr_test_cursor_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/eventmgr/test_outbound
tests_unit_eventmgr_test_outbound_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/eventmgr/test_schema
tests_unit_eventmgr_test_schema_LDADD = $(UNIT_LIBS)

EXTRA_PROGRAMS += tests/system/restoring_replay

# The system tests drive the built program over real sockets. PYTEST_FLAGS='-k NAME' picks some.
SYSTEM_TESTS = check-system
check-local: $(SYSTEM_TESTS)
check-system: ebbtide tests/system/restoring_replay tests/system/library_host
	EBBTIDE='$(abs_builddir)/ebbtide' PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest \
		-q -rsf -n 3 --dist loadgroup -p no:cacheprovider -W 'ignore::DeprecationWarning:zeep.utils' \
		$(srcdir)/tests/system $(PYTEST_FLAGS)

installcheck-local:
	cd / && '$(DESTDIR)$(bindir)/ebbtide' demo --exit
	test -f '$(DESTDIR)$(pkgdatadir)/wsdl/EventManager.wsdl'

.PHONY: check-system
