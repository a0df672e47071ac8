libebbtide_a_SOURCES += \
	fusion/flow/catalog.h \
	fusion/flow/flows.c fusion/flow/flows.h \
	fusion/flow/intent.c fusion/flow/intent.h \
	fusion/flow/run.c fusion/flow/run.h \
	fusion/flow/run_record.c fusion/flow/run_state.h \
	fusion/language/parse_flow.c
