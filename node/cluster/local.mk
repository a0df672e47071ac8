libebbtide_a_SOURCES += \
	fusion/cluster/milestone.c fusion/cluster/milestone.h \
	fusion/cluster/parcel.c fusion/cluster/parcel.h \
	fusion/cluster/partition.c fusion/cluster/partition.h \
	fusion/cluster/roster.c fusion/cluster/roster.h \
	fusion/cluster/word.c fusion/cluster/word.h \
	fusion/engine/spread.c fusion/spread.h

ebbtide_SOURCES += \
	node/cluster/bus.h node/cluster/cluster.h node/cluster/pieces.h node/cluster/shift.h \
	node/cluster/routes.c node/cluster/routes.h \
	node/cluster/settings.c node/cluster/settings.h \
	node/cluster/tables.c node/cluster/tables.h \
	node/cluster/view.c node/cluster/view.h \
	node/commands/cluster.c

if WITH_NATS
ebbtide_SOURCES += \
	node/cluster/bus.c node/cluster/cluster.c node/cluster/pieces.c node/cluster/shift.c \
	node/cluster/errand.c node/cluster/errand.h \
	node/cluster/feeder.c node/cluster/feeder.h \
	node/cluster/packer.c node/cluster/packer.h \
	node/cluster/plans.c node/cluster/plans.h \
	node/cluster/registrar.c node/cluster/registrar.h \
	node/cluster/subjects.h \
	node/cluster/tenure.c node/cluster/tenure.h \
	node/cluster/worker.c node/cluster/worker.h
else
ebbtide_SOURCES += node/cluster/cluster_absent.c
endif

check_PROGRAMS += tests/unit/cluster/test_roster
tests_unit_cluster_test_roster_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/cluster/test_partition
tests_unit_cluster_test_partition_SOURCES = tests/unit/cluster/test_partition.c $(FUSION_RIG)
tests_unit_cluster_test_partition_LDADD = $(UNIT_LIBS)
