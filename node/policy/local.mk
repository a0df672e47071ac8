ebbtide_SOURCES += \
	node/policy/audit.c node/policy/audit.h \
	node/policy/denials.c node/policy/denials.h \
	node/policy/offline.c node/policy/offline.h \
	node/policy/policy.c node/policy/policy.h \
	node/policy/settings.c node/policy/settings.h

ebbtide_SOURCES += \
	node/commands/token.c \
	node/http/browsers.c \
	node/http/guard.c node/http/guard.h \
	node/http/tls.c node/http/tls.h \
	node/http/tokens.c
