libebbtide_a_SOURCES += \
	eventmgr/arrivals.c eventmgr/arrivals.h \
	eventmgr/blocks.c eventmgr/blocks.h \
	eventmgr/bookmarks.c eventmgr/bookmarks.h \
	eventmgr/broker_url.c eventmgr/broker_url.h \
	eventmgr/callback.c eventmgr/callback.h \
	eventmgr/cursor.c eventmgr/cursor.h \
	eventmgr/delivery.c eventmgr/delivery.h \
	eventmgr/fanout.c eventmgr/fanout.h \
	eventmgr/feed.c eventmgr/feed.h \
	eventmgr/folding.c eventmgr/folding.h \
	eventmgr/forwarding.c eventmgr/forwarding.h \
	eventmgr/history.c eventmgr/history.h \
	eventmgr/holds.c eventmgr/holds.h \
	eventmgr/inserter.c eventmgr/inserter.h \
	eventmgr/iris.c eventmgr/iris.h \
	eventmgr/log.c eventmgr/log.h \
	eventmgr/notice.c eventmgr/notice.h \
	eventmgr/outbound.c eventmgr/outbound.h \
	eventmgr/pace.c eventmgr/pace.h \
	eventmgr/packed.c eventmgr/packed.h \
	eventmgr/poster.c eventmgr/poster.h \
	eventmgr/recent.c eventmgr/recent.h \
	eventmgr/retention.c eventmgr/retention.h \
	eventmgr/schema.c eventmgr/schema.h \
	eventmgr/selector.c eventmgr/selector.h \
	eventmgr/series.c eventmgr/series.h \
	eventmgr/sightings.c eventmgr/sightings.h \
	eventmgr/sql.c eventmgr/sql.h \
	eventmgr/subclasses.c eventmgr/subclasses.h \
	eventmgr/subscriptions.c eventmgr/subscriptions.h

include eventmgr/policy/local.mk
include eventmgr/soap/local.mk

check_PROGRAMS += tests/unit/eventmgr/test_log
tests_unit_eventmgr_test_log_LDADD = $(UNIT_LIBS)
