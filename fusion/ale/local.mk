libebbtide_a_SOURCES += \
	fusion/ale/cycles.c fusion/ale/cycles.h \
	fusion/ale/reads.c fusion/ale/reads.h \
	fusion/ale/report_spec.c \
	fusion/ale/reports.c fusion/ale/reports.h \
	fusion/ale/selection.c fusion/ale/selection.h \
	fusion/ale/spec.c fusion/ale/spec.h \
	fusion/ale/spec_form.c fusion/ale/spec_form.h \
	fusion/ale/spec_parts.c fusion/ale/spec_parts.h \
	fusion/ale/tags.c fusion/ale/tags.h \
	fusion/ale/trigger.c fusion/ale/trigger.h
