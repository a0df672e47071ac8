ebbtide_SOURCES += \
	node/offline/commands.h \
	node/offline/explain_print.c \
	node/offline/replay.c node/offline/replay.h \
	node/offline/replay_command.c \
	node/offline/rule_files.c node/offline/rule_files.h \
	node/offline/test_command.c
