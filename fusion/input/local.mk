libebbtide_a_SOURCES += \
	fusion/input/columns.c fusion/input/columns.h \
	fusion/input/delimited.c fusion/input/delimited.h \
	fusion/input/documents.c fusion/input/documents.h \
	fusion/input/file_ids.c fusion/input/file_ids.h \
	fusion/input/heading_zone.c fusion/input/heading_zone.h \
	fusion/input/import.c fusion/input/import.h \
	fusion/input/layout.c fusion/input/layout.h \
	fusion/input/numbers.c fusion/input/numbers.h \
	fusion/input/row_events.c fusion/input/row_events.h \
	fusion/input/rows.c fusion/input/rows.h \
	fusion/input/senml.c fusion/input/senml.h \
	fusion/input/spelling.c fusion/input/spelling.h \
	fusion/input/text_file.c fusion/input/text_file.h \
	fusion/input/times.c fusion/input/times.h \
	fusion/input/words.c fusion/input/words.h

check_PROGRAMS += tests/unit/input/test_senml
tests_unit_input_test_senml_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/input/test_layout
tests_unit_input_test_layout_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/input/test_wall_clock
tests_unit_input_test_wall_clock_LDADD = $(UNIT_LIBS)

EXTRA_PROGRAMS += tests/bench/csv_yardstick
