libebbtide_a_SOURCES += \
	eventmgr/policy/address.c eventmgr/policy/address.h \
	eventmgr/policy/caller.c eventmgr/policy/caller.h \
	eventmgr/policy/ownership.c eventmgr/policy/ownership.h \
	eventmgr/policy/rights.c eventmgr/policy/rights.h \
	eventmgr/policy/secret.h \
	eventmgr/policy/tokens.c eventmgr/policy/tokens.h

check_PROGRAMS += tests/unit/eventmgr/test_rights
tests_unit_eventmgr_test_rights_LDADD = $(UNIT_LIBS)
