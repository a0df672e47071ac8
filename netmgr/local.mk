libebbtide_a_SOURCES += \
	netmgr/attributes.c netmgr/attributes.h \
	netmgr/certificates.c netmgr/certificates.h \
	netmgr/changes.c netmgr/lookups.c netmgr/operations.h \
	netmgr/directory.c netmgr/directory_search.c netmgr/directory.h \
	netmgr/page.c netmgr/page.h netmgr/replica.c \
	netmgr/query.c netmgr/query.h \
	netmgr/service.c netmgr/service.h \
	netmgr/session_operations.c netmgr/sessions.c netmgr/sessions.h

check_PROGRAMS += tests/unit/netmgr/test_directory tests/unit/netmgr/test_query \
	tests/unit/netmgr/test_overlay tests/unit/netmgr/test_replica tests/unit/netmgr/test_sessions
tests_unit_netmgr_test_directory_LDADD = $(UNIT_LIBS)
tests_unit_netmgr_test_overlay_LDADD = $(UNIT_LIBS)
tests_unit_netmgr_test_query_LDADD = $(UNIT_LIBS)
tests_unit_netmgr_test_replica_LDADD = $(UNIT_LIBS)
tests_unit_netmgr_test_sessions_LDADD = $(UNIT_LIBS)
