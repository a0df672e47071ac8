libebbtide_a_SOURCES += \
	fusion/epc/bits.c \
	fusion/epc/columns.c fusion/epc/columns.h \
	fusion/epc/counter.c fusion/epc/counter.h \
	fusion/epc/epc.h \
	fusion/epc/format.c fusion/epc/format.h \
	fusion/epc/member_line.c fusion/epc/member_line.h \
	fusion/epc/members.c fusion/epc/members.h \
	fusion/epc/pattern.c fusion/epc/pattern.h \
	fusion/epc/read.c \
	fusion/epc/records.c fusion/epc/records.h \
	fusion/epc/scheme.c fusion/epc/scheme.h \
	fusion/epc/tally.c fusion/epc/tally.h \
	fusion/epc/write.c

check_PROGRAMS += tests/unit/epc/test_records
tests_unit_epc_test_records_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/epc/test_epc
tests_unit_epc_test_epc_LDADD = $(UNIT_LIBS)
