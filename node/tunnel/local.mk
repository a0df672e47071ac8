ebbtide_SOURCES += \
	node/tunnel/data.c node/tunnel/data.h \
	node/tunnel/endpoint.c node/tunnel/endpoint.h \
	node/tunnel/headers.c node/tunnel/headers.h \
	node/tunnel/message.c node/tunnel/message.h \
	node/tunnel/notifier.c node/tunnel/notifier.h \
	node/tunnel/tunnel.c node/tunnel/tunnel.h
