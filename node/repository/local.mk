# The simulation runs these too.
REPOSITORY_CORE = \
	node/network/orders.c \
	node/network/rollout.c node/network/rollout.h node/network/rollout_list.c \
	node/network/rule_calls.c node/network/rule_calls.h \
	node/repository/change.c node/repository/change.h \
	node/repository/documents.c node/repository/documents.h \
	node/repository/edits.c \
	node/repository/files.c node/repository/files.h \
	node/repository/names.c node/repository/names.h \
	node/repository/offers.c node/repository/offers.h \
	node/repository/outline.c node/repository/outline.h \
	node/repository/requests.c node/repository/requests.h

ebbtide_SOURCES += $(REPOSITORY_CORE) \
	node/commands/rule_changes.c \
	node/commands/rule_lists.c node/commands/rule_lists.h \
	node/http/backtest.c \
	node/http/documents.c node/http/documents_body.c \
	node/http/rules_call.h node/http/rules_soap.c \
	node/repository/backtest.c node/repository/backtest.h
