libebbtide_a_SOURCES += \
	fusion/enrich/enrich.c fusion/enrich/enrich.h \
	fusion/enrich/references.c \
	fusion/enrich/sources.c fusion/enrich/sources.h \
	fusion/language/parse_class.c
