check_PROGRAMS += tests/sim/sim

tests_sim_sim_SOURCES = \
	tests/sim/calls.c \
	tests/sim/chance.c tests/sim/chance.h \
	tests/sim/clocks.c \
	tests/sim/curve_cache.c \
	tests/sim/devices.c \
	tests/sim/excuses.c \
	tests/sim/faults.c \
	tests/sim/hids.c \
	tests/sim/host.c \
	tests/sim/inviting.c \
	tests/sim/ledger.c \
	tests/sim/main.c \
	tests/sim/oracle.c \
	tests/sim/plan.c tests/sim/plan.h \
	tests/sim/plan_faults.c \
	tests/sim/plan_readings.c \
	tests/sim/pushes.c \
	tests/sim/results.c \
	tests/sim/rules.c \
	tests/sim/schedule.c \
	tests/sim/trace.c \
	tests/sim/wires.c \
	tests/sim/world.c tests/sim/world.h

# The parts of the program that have no socket, file or loop of their own.
tests_sim_sim_SOURCES += $(ACTION_LEDGER) \
	node/cli.c node/timekeeper.c \
	node/network/admission.c node/network/identity.c node/network/inflow.c \
	node/network/joining.c node/network/network.c node/network/outflow.c node/network/replicas.c \
	node/network/survey.c \
	node/cluster/tables.c node/policy/audit.c node/store/pipeline_cluster.c \
	node/store/job.c node/store/marks.c node/store/pipeline.c node/store/pipeline_network.c \
	node/ale/tables.c node/mqtt/sessions.c node/store/schemas.c \
	node/store/quota.c node/store/rule_state.c node/store/writer.c \
	node/offline/rule_files.c $(REPOSITORY_CORE)

# See curve_cache.c.
tests_sim_sim_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=crypto_sign_verify_detached \
	-Wl,--wrap=crypto_sign_ed25519_pk_to_curve25519
