libebbtide_a_SOURCES += \
	fusion/condition.c fusion/condition.h \
	fusion/engine.h \
	fusion/engine/agenda.c fusion/engine/agenda.h \
	fusion/engine/candidate.c \
	fusion/engine/capture.c fusion/engine/capture.h \
	fusion/engine/ceilings.c \
	fusion/engine/checkpoint.c \
	fusion/engine/children.c fusion/engine/children.h \
	fusion/engine/clock.c \
	fusion/engine/deliver.c \
	fusion/engine/emit.c fusion/engine/emit.h \
	fusion/engine/explain.c \
	fusion/engine/foresight.c fusion/engine/foresight.h \
	fusion/engine/gate.h \
	fusion/engine/graph.c fusion/engine/graph.h \
	fusion/engine/ingress.c \
	fusion/engine/join.c fusion/engine/join.h \
	fusion/engine/join_plan.c \
	fusion/engine/join_store.c \
	fusion/engine/likeness.c fusion/engine/likeness.h \
	fusion/engine/link.c \
	fusion/engine/load.c \
	fusion/engine/network.c fusion/engine/network.h \
	fusion/engine/next.c \
	fusion/engine/part_survey.c fusion/part_survey.h \
	fusion/engine/pool.c fusion/engine/pool.h \
	fusion/engine/promise.c \
	fusion/engine/report.c \
	fusion/engine/router.c fusion/engine/router.h \
	fusion/engine/row.c fusion/engine/row.h \
	fusion/engine/run.c \
	fusion/engine/runtime.h \
	fusion/engine/search.c fusion/engine/search.h \
	fusion/engine/shelf.c fusion/engine/shelf.h \
	fusion/engine/short_number.c fusion/engine/short_number.h \
	fusion/engine/sieve.c fusion/engine/sieve.h \
	fusion/engine/sieve_compile.c fusion/engine/sieve_step.h \
	fusion/engine/silence.c \
	fusion/engine/spacing.c \
	fusion/engine/statement.c fusion/engine/statement.h \
	fusion/engine/table.c fusion/engine/table.h \
	fusion/engine/timeline.c fusion/engine/timeline.h \
	fusion/engine/topic_shape.c fusion/engine/topic_shape.h \
	fusion/engine/track.c \
	fusion/engine/warm_up.c \
	fusion/engine/window.c fusion/engine/window.h \
	fusion/engine/window_forms.c \
	fusion/language/evaluate.c fusion/language/evaluate.h \
	fusion/language/field.h \
	fusion/language/functions.c fusion/language/functions.h \
	fusion/language/grammar.h \
	fusion/language/hot.h \
	fusion/language/lexer.c fusion/language/lexer.h \
	fusion/language/name.h \
	fusion/language/parse_action.c \
	fusion/language/parse_expression.c \
	fusion/language/parse_name.c \
	fusion/language/parse_pattern.c \
	fusion/language/parse_relation.c \
	fusion/language/parse_statement.c \
	fusion/language/parser.c fusion/language/parser.h \
	fusion/language/syntax.c fusion/language/syntax.h \
	fusion/language/value.c fusion/language/value.h \
	fusion/language/zone.c fusion/language/zone.h

FUSION_RIG = tests/unit/fusion/rig.c tests/unit/fusion/rig.h

check_PROGRAMS += tests/unit/fusion/test_engine
tests_unit_fusion_test_engine_SOURCES = tests/unit/fusion/test_engine.c $(FUSION_RIG)
tests_unit_fusion_test_engine_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/fusion/test_children
tests_unit_fusion_test_children_SOURCES = tests/unit/fusion/test_children.c $(FUSION_RIG)
tests_unit_fusion_test_children_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/fusion/test_foresight
tests_unit_fusion_test_foresight_SOURCES = tests/unit/fusion/test_foresight.c tests/sim/chance.c \
	$(FUSION_RIG)
tests_unit_fusion_test_foresight_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/fusion/test_join
tests_unit_fusion_test_join_SOURCES = tests/unit/fusion/test_join.c $(FUSION_RIG)
tests_unit_fusion_test_join_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/fusion/test_sieve
tests_unit_fusion_test_sieve_SOURCES = tests/unit/fusion/test_sieve.c $(FUSION_RIG)
tests_unit_fusion_test_sieve_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/unit/fusion/test_state
tests_unit_fusion_test_state_SOURCES = tests/unit/fusion/test_state.c $(FUSION_RIG)
tests_unit_fusion_test_state_LDADD = $(UNIT_LIBS)
tests_unit_fusion_test_state_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=calloc -Wl,--wrap=reallocarray

EXTRA_PROGRAMS += tests/bench/engine_bench tests/bench/yardstick

