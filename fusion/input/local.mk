libebbtide_a_SOURCES += \
	fusion/input/layout.c fusion/input/layout.h \
	fusion/input/rows.c fusion/input/rows.h \
	fusion/input/senml.c fusion/input/senml.h \
	fusion/input/spelling.c fusion/input/spelling.h \
	fusion/input/words.c fusion/input/words.h

check_PROGRAMS += tests/unit/input/test_senml
tests_unit_input_test_senml_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/input/test_layout
tests_unit_input_test_layout_LDADD = $(UNIT_LIBS)
