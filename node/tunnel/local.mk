ebbtide_SOURCES += \
	node/tunnel/data.c node/tunnel/data.h \
	node/tunnel/encoding.c node/tunnel/encoding.h \
	node/tunnel/endpoint.c node/tunnel/endpoint.h \
	node/tunnel/headers.c node/tunnel/headers.h \
	node/tunnel/host.c node/tunnel/host.h \
	node/tunnel/message.c node/tunnel/message.h \
	node/tunnel/notifier.c node/tunnel/notifier.h \
	node/tunnel/patience.c node/tunnel/patience.h \
	node/tunnel/tunnel.c node/tunnel/tunnel.h

check_PROGRAMS += tests/unit/tunnel/test_encoding
tests_unit_tunnel_test_encoding_SOURCES = tests/unit/tunnel/test_encoding.c \
	node/tunnel/encoding.c node/tunnel/headers.c node/tunnel/message.c
tests_unit_tunnel_test_encoding_LDADD = $(UNIT_LIBS)
