libebbtide_a_SOURCES += fusion/input/mqtt_payload.c fusion/input/mqtt_payload.h

ebbtide_SOURCES += \
	node/mqtt/broker.c node/mqtt/broker.h \
	node/mqtt/connection.h \
	node/mqtt/harvest.c node/mqtt/harvest.h \
	node/mqtt/intake.c node/mqtt/intake.h \
	node/mqtt/mqtt.c node/mqtt/mqtt.h \
	node/mqtt/sessions.c node/mqtt/sessions.h \
	node/mqtt/sink.c node/mqtt/sink.h

if WITH_MQTT
ebbtide_SOURCES += node/mqtt/connection.c
else
ebbtide_SOURCES += node/mqtt/connection_absent.c
endif
