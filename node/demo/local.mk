ebbtide_SOURCES += \
	node/demo/cable.c node/demo/cable.h \
	node/demo/cold_chain.c node/demo/cold_chain.h \
	node/demo/pager.c node/demo/pager.h \
	node/demo/port.c node/demo/port.h \
	node/demo/site.c node/demo/site.h \
	node/demo/stage.c node/demo/stage.h \
	node/demo/story.c

check_PROGRAMS += tests/unit/demo/test_port
tests_unit_demo_test_port_SOURCES = tests/unit/demo/test_port.c node/demo/port.c
tests_unit_demo_test_port_LDADD = $(UNIT_LIBS)
