libebbtide_a_SOURCES += \
	ontology/classes.c \
	ontology/devices.c \
	ontology/infer.c \
	ontology/names.c \
	ontology/ontology.c ontology/ontology.h \
	ontology/query.c ontology/query.h \
	ontology/results.c \
	ontology/sosa.c ontology/sosa.h \
	ontology/terms.c ontology/terms.h \
	ontology/topics.c \
	ontology/turtle.c

ontologydir = $(pkgdatadir)/ontology
dist_ontology_DATA = ontology/core.ttl ontology/examples/food-traceability.ttl \
	ontology/examples/manufacturing.ttl

nodist_libebbtide_a_SOURCES += ontology/core.c
CLEANFILES += ontology/core.c

ontology/core.c: ontology/core.ttl
	$(AM_V_GEN)name=ebb_core_turtle; file=$(srcdir)/ontology/core.ttl; $(embed)
