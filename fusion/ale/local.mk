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

ALE_RIG = tests/unit/ale/rig.c tests/unit/ale/rig.h

check_PROGRAMS += tests/unit/ale/test_cycles
tests_unit_ale_test_cycles_SOURCES = tests/unit/ale/test_cycles.c $(ALE_RIG)
tests_unit_ale_test_cycles_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/ale/test_reads
tests_unit_ale_test_reads_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/ale/test_reports
tests_unit_ale_test_reports_SOURCES = tests/unit/ale/test_reports.c $(ALE_RIG)
tests_unit_ale_test_reports_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/ale/test_spec
tests_unit_ale_test_spec_SOURCES = tests/unit/ale/test_spec.c $(ALE_RIG)
tests_unit_ale_test_spec_LDADD = $(UNIT_LIBS)
