libebbtide_a_SOURCES += eventmgr/effects.c eventmgr/effects.h

# What the writer needs, and so the simulation too.
ACTION_LEDGER = \
	node/actions/calls.c node/actions/calls.h \
	node/actions/ledger.c node/actions/ledger.h \
	node/actions/ledger_flows.c node/actions/ledger_state.h \
	node/actions/runs.c node/actions/runs.h

ebbtide_SOURCES += $(ACTION_LEDGER) \
	node/actions/attempt.c node/actions/attempt.h \
	node/actions/call_routes.c \
	node/actions/dispatcher.c node/actions/dispatcher.h \
	node/actions/flow_routes.c \
	node/actions/message.c node/actions/message.h \
	node/actions/routes.h \
	node/actions/service.c node/actions/service.h \
	node/commands/calls.c node/commands/flows.c
