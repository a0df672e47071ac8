ebbtide_SOURCES += \
	node/cli.c node/cli.h \
	node/input.c node/input.h \
	node/main.c

include node/offline/local.mk
