libebbtide_a_SOURCES += \
	eventmgr/kafka_url.c eventmgr/kafka_url.h \
	eventmgr/recall.c eventmgr/recall.h

ebbtide_SOURCES += \
	node/sinks/kafka/kafka.c node/sinks/kafka/kafka.h \
	node/sinks/kafka/producer.h \
	node/sinks/kafka/producers.c node/sinks/kafka/producers.h \
	node/sinks/postgres/archive.c node/sinks/postgres/archive.h \
	node/sinks/postgres/connection.h \
	node/sinks/postgres/copy.c node/sinks/postgres/copy.h \
	node/sinks/postgres/jsonb.c node/sinks/postgres/jsonb.h \
	node/sinks/postgres/origins.c node/sinks/postgres/origins.h \
	node/sinks/postgres/postgres.c node/sinks/postgres/postgres.h \
	node/sinks/postgres/readers.c node/sinks/postgres/readers.h \
	node/sinks/postgres/schema.c node/sinks/postgres/schema.h \
	node/sinks/requests.c node/sinks/requests.h \
	node/sinks/settings.c node/sinks/settings.h

if WITH_KAFKA
ebbtide_SOURCES += node/sinks/kafka/producer.c
else
ebbtide_SOURCES += node/sinks/kafka/producer_absent.c
endif

if WITH_POSTGRES
ebbtide_SOURCES += node/sinks/postgres/connection.c
else
ebbtide_SOURCES += node/sinks/postgres/connection_absent.c
endif
