libebbtide_a_SOURCES += \
	eventmgr/soap/dialect.c eventmgr/soap/dialect.h \
	eventmgr/soap/history_page.c \
	eventmgr/soap/notify.c eventmgr/soap/notify.h \
	eventmgr/soap/operations.h \
	eventmgr/soap/parts.c eventmgr/soap/parts.h \
	eventmgr/soap/publishing.c \
	eventmgr/soap/service.c eventmgr/soap/service.h \
	eventmgr/soap/subscribing.c

check_PROGRAMS += tests/unit/soap/test_notify
tests_unit_soap_test_notify_LDADD = $(UNIT_LIBS)
