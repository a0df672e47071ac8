libebbtide_a_SOURCES += \
	fusion/epc/bits.c \
	fusion/epc/epc.h \
	fusion/epc/pattern.c fusion/epc/pattern.h \
	fusion/epc/read.c \
	fusion/epc/scheme.c fusion/epc/scheme.h \
	fusion/epc/write.c
