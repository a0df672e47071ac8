ebbtide_SOURCES += \
	node/policy/audit.c node/policy/audit.h
