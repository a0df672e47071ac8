libebbtide_a_SOURCES += \
	eventmgr/policy/address.c eventmgr/policy/address.h \
	eventmgr/policy/caller.c eventmgr/policy/caller.h \
	eventmgr/policy/rights.c eventmgr/policy/rights.h
