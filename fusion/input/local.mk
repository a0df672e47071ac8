libebbtide_a_SOURCES += \
	fusion/input/senml.c fusion/input/senml.h

check_PROGRAMS += tests/unit/input/test_senml
tests_unit_input_test_senml_LDADD = $(UNIT_LIBS)
