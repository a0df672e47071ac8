libebbtide_a_SOURCES += \
	eventmgr/history.h \
	eventmgr/outbound.h \
	eventmgr/selector.c eventmgr/selector.h \
	eventmgr/subscriptions.h

include eventmgr/soap/local.mk
