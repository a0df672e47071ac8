libebbtide_a_SOURCES += \
	fusion/flow/catalog.h \
	fusion/flow/flows.c fusion/flow/flows.h \
	fusion/flow/intent.c fusion/flow/intent.h \
	fusion/flow/run.c fusion/flow/run.h \
	fusion/flow/run_record.c fusion/flow/run_state.h \
	fusion/language/parse_flow.c

check_PROGRAMS += tests/unit/flow/test_run
tests_unit_flow_test_run_LDADD = $(UNIT_LIBS)
