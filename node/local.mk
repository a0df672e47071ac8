ebbtide_SOURCES += \
	node/check.c node/check.h \
	node/cli.c node/cli.h \
	node/cli_export.c node/cli_export.h \
	node/config_file.c node/config_file.h \
	node/input.c node/input.h node/input_options.c \
	node/main.c \
	node/node.c node/node.h \
	node/reload.c node/reload.h \
	node/setting.c node/setting.h \
	node/settings.c node/settings.h \
	node/supervisor.c node/supervisor.h \
	node/thread.c node/thread.h \
	node/timekeeper.c node/timekeeper.h

ebbtide_SOURCES += \
	node/store/aftermath.c node/store/aftermath.h \
	node/store/backup.c node/store/backup.h \
	node/store/damage.c node/store/damage.h \
	node/store/data_folder.c node/store/data_folder.h \
	node/store/job.c node/store/job.h \
	node/store/marks.c node/store/marks.h \
	node/store/pipeline.c node/store/pipeline.h \
	node/store/pipeline_cluster.c \
	node/store/pipeline_network.c \
	node/store/pipeline_state.h \
	node/store/quota.c node/store/quota.h \
	node/store/readers.c node/store/readers.h \
	node/store/rule_state.c node/store/rule_state.h \
	node/store/schemas.c node/store/schemas.h \
	node/store/writer.c node/store/writer.h

ebbtide_SOURCES += \
	node/network/admission.c \
	node/network/attachment.c node/network/attachment.h \
	node/network/identity.c node/network/identity.h \
	node/network/inflow.c \
	node/network/joining.c \
	node/network/key_file.c node/network/key_file.h \
	node/network/network.c node/network/network.h \
	node/network/network_state.h \
	node/network/outflow.c \
	node/network/peers.c \
	node/network/replicas.c \
	node/network/survey.c

ebbtide_SOURCES += \
	node/http/backup.c \
	node/http/cloudevents.c node/http/cloudevents.h \
	node/http/console.c \
	node/http/early_errors.c node/http/early_errors.h \
	node/http/exchange.c node/http/exchange.h \
	node/http/exposition.c node/http/exposition.h \
	node/http/figures.c node/http/figures.h \
	node/http/hids.c \
	node/http/history.c \
	node/http/history_csv.c \
	node/http/ontology.c node/http/ontology.h node/http/ontology_service.c \
	node/http/metrics.c \
	node/http/parameters.c node/http/parameters.h \
	node/http/peers.c \
	node/http/problem.c node/http/problem.h \
	node/http/publish.c \
	node/http/reload.c \
	node/http/routes.c node/http/routes.h \
	node/http/rule_metrics.c node/http/rule_metrics.h \
	node/http/rules.c \
	node/http/search.c node/http/search.h \
	node/http/series.c \
	node/http/server.c node/http/server.h \
	node/http/soap.c \
	node/http/sources.c \
	node/http/status.c \
	node/http/stream.c \
	node/http/subscription_list.c \
	node/http/subscriptions.c \
	node/http/tunnel.c

ebbtide_SOURCES += \
	node/client/client.c node/client/client.h \
	node/client/document.c node/client/document.h \
	node/client/options.c \
	node/client/printer.c node/client/printer.h \
	node/client/request.c node/client/request.h \
	node/client/table.c node/client/table.h

ebbtide_SOURCES += \
	node/commands/backtest.c \
	node/commands/backup.c \
	node/commands/commands.h \
	node/commands/epc.c node/commands/epc_pieces.c node/commands/epc_pieces.h \
	node/commands/epc_scan.c node/commands/epc_scan.h \
	node/commands/hid.c \
	node/commands/history.c \
	node/commands/ontology.c \
	node/commands/peers.c \
	node/commands/pub.c \
	node/commands/reload.c \
	node/commands/rules.c \
	node/commands/run.c \
	node/commands/status.c \
	node/commands/sub.c \
	node/commands/subscriptions.c \
	node/commands/why.c

dist_pkgdata_DATA = node/http/openapi.json node/ebbtide.conf
nodist_ebbtide_SOURCES += node/http/openapi.c
CLEANFILES += node/http/openapi.c

node/http/openapi.c: node/http/openapi.json
	$(AM_V_GEN)name=ebb_openapi_json; file=$(srcdir)/node/http/openapi.json; $(embed)

include node/offline/local.mk
include node/policy/local.mk
