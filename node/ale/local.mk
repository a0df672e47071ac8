ebbtide_SOURCES += \
	node/ale/feeders.c node/ale/feeders.h \
	node/ale/intake.c node/ale/intake.h \
	node/ale/outbox.c node/ale/outbox.h \
	node/ale/readers.c node/ale/readers.h \
	node/ale/run.c node/ale/run.h \
	node/ale/service.c node/ale/service.h \
	node/ale/tables.c node/ale/tables.h \
	node/http/ale.c
