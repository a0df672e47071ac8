/* A parsed statement, with every name resolved. It does not change once the parser is done. */
#ifndef EBB_FUSION_LANGUAGE_SYNTAX_H
#define EBB_FUSION_LANGUAGE_SYNTAX_H

#include "core/regex.h"
#include "fusion/flow/intent.h"
#include "fusion/language/field.h"
#include "fusion/language/zone.h"

enum {
    EBB_MAX_PATTERNS = 16,
    EBB_MAX_KEYS = 16,
    EBB_MAX_STEPS = 64,
    EBB_MAX_INDEXED = 8,               /* Conditions of each kind in one pattern. */
    EBB_FIRST_SLOT = EBB_MAX_PATTERNS, /* Holds a match's first event, whichever pattern took it. */
    EBB_SLOTS,
};

/* `forever` inside the engine: beyond every time, yet a few can be added without overflow. */
#define EBB_UNBOUNDED (INT64_C(1) << 55)

enum ebb_expr_kind {
    EBB_EXPR_LITERAL,
    EBB_EXPR_FIELD,  /* Of the event that is arriving. */
    EBB_EXPR_COLUMN, /* Of the row in a slot. */
    EBB_EXPR_ARITHMETIC,
    EBB_EXPR_CALL,
    EBB_EXPR_AGGREGATE,
    EBB_EXPR_COMPARE, /* From here on, true or false. */
    EBB_EXPR_BETWEEN,
    EBB_EXPR_IN,
    EBB_EXPR_MATCHES,
    EBB_EXPR_NOT,
    EBB_EXPR_AND,
    EBB_EXPR_OR,
    EBB_EXPR_RELATION, /* All of its operands, which are gaps and comparisons. */
    EBB_EXPR_GAP,
    EBB_EXPR_NEGOTIATED, /* Its two operands are a pair of the negotiation. */
};

enum ebb_comparison { EBB_EQUAL, EBB_UNEQUAL, EBB_LESS, EBB_AT_MOST, EBB_GREATER, EBB_AT_LEAST };

enum ebb_aggregate {
    EBB_AGGREGATE_COUNT,
    EBB_AGGREGATE_SUM,
    EBB_AGGREGATE_MIN,
    EBB_AGGREGATE_MAX,
    EBB_AGGREGATE_AVG,
    EBB_AGGREGATE_STDDEV,
    EBB_AGGREGATE_FIRST,
    EBB_AGGREGATE_LAST,
    EBB_AGGREGATE_COUNT_DISTINCT,
    EBB_AGGREGATE_COLLECT,
};

/* The start or the end of the event in a slot. */
struct ebb_instant {
    uint8_t slot;
    bool is_end;
};

/* least <= own - other <= most */
struct ebb_gap {
    struct ebb_instant own, other;
    int64_t least, most;
};

/* Chains of operators are lists, so the depth of a tree is bounded by that of its brackets. */
struct ebb_expr {
    enum ebb_expr_kind kind;
    char joiner;       /* As an operand of arithmetic, the operator before it. */
    uint32_t slots;    /* A bit for each slot that it reads. */
    uint32_t at, stop; /* Offsets in the source. */
    struct ebb_expr *operands;
    struct ebb_expr *next;
    union {
        struct {
            struct ebb_value value;
            double number; /* If it is one. */
        } literal;
        struct {
            struct ebb_field field;
            uint32_t slot, column;
        } name;
        struct {
            const struct ebb_function *function;
            const struct ebb_zone *zone;
            const struct ebb_epc_pattern *epc_pattern; /* NULL unless it is a literal. */
        } call;
        struct {
            enum ebb_aggregate kind;
            size_t measure;
        } aggregate;
        struct {
            struct ebb_regex *regex;
            struct ebb_expr *earlier; /* The statement's previous one. */
        } matches;
        enum ebb_comparison comparison;
        bool ends_freely; /* A relation that puts no limit on how late this event ends. */
        struct ebb_gap gap;
    };
};

/* In the order in which they are tried. */
enum ebb_clause_stage {
    EBB_CLAUSE_EQUALITY, /* field == literal, answered by the shared index. */
    EBB_CLAUSE_RANGE,    /* A field against constant numbers, likewise. */
    EBB_CLAUSE_OWN,      /* Anything else about this event alone. */
    EBB_CLAUSE_JOINT,
};

/* One condition, as explain shows it. */
struct ebb_clause {
    struct ebb_expr *expr;
    uint32_t at, length; /* In the statement's text. */
    enum ebb_clause_stage stage;
    uint32_t number; /* Within the statement. */
    struct ebb_clause *next;
};

enum ebb_role { EBB_ROLE_EVERY, EBB_ROLE_LATEST, EBB_ROLE_ABSENT };

struct ebb_pattern {
    struct ebb_text name;       /* May be empty. */
    struct ebb_text filter;     /* "#" after `is`: an event may name its class on any topic. */
    struct ebb_text class_name; /* The IRI after `is`, else empty. */
    enum ebb_role role;
    uint8_t slot; /* Alternatives with one name share it. */
    size_t at;
    struct ebb_clause *clauses;
};

struct ebb_column {
    struct ebb_field field;
    const struct ebb_expr *key; /* For a key, how to compute it from the event. */
    uint32_t slots;             /* Those in which it is read. */
};

/* What a window follows for the aggregates over one expression. */
struct ebb_measure {
    const struct ebb_expr *expr;
    bool numeric, distinct;
};

struct ebb_assignment {
    struct ebb_field field; /* Its key is empty for an argument that goes by position. */
    struct ebb_expr *value; /* NULL copies the parts of `slot`, or the results of step `field`. */
    uint8_t slot;
    struct ebb_assignment *next;
};

enum ebb_action_kind { EBB_ACTION_EMIT, EBB_ACTION_SET, EBB_ACTION_DROP, EBB_ACTION_LOCAL };

struct ebb_action {
    enum ebb_action_kind kind;
    size_t at;
    struct ebb_expr *topic;     /* A list of literals and placeholders. */
    struct ebb_text class_name; /* The IRI after `as`, else empty. */
    struct ebb_assignment *assignments;
    struct ebb_intent *intent; /* For a call or a run, which is an emit of that. Else NULL. */
    struct ebb_action *next;
};

struct ebb_flow_step {
    struct ebb_text name; /* May be empty. */
    struct ebb_action *action;
    struct ebb_action *undo; /* May be NULL. */
};

/* What only a flow has. */
struct ebb_recipe {
    struct ebb_text *parameters;
    size_t parameter_count;
    struct ebb_flow_step *steps;
    size_t step_count;
};

enum ebb_statement_kind {
    EBB_STATEMENT_INGRESS,
    EBB_STATEMENT_DEDUPE,
    EBB_STATEMENT_RULE,
    EBB_STATEMENT_TRACK,
    EBB_STATEMENT_FLOW, /* The engine only keeps these for its host. */
};

enum ebb_form_kind {
    EBB_FORM_JOIN, /* and, or, not and latest; a filter is the simplest. */
    EBB_FORM_NEXT,
    EBB_FORM_RUN,
    EBB_FORM_SILENCE,
    EBB_FORM_PERIODS, /* Tumbling and hopping windows. */
    EBB_FORM_SLIDING,
    EBB_FORM_TRACK,
    EBB_FORM_DEDUPE,
};

struct ebb_syntax {
    enum ebb_statement_kind kind;
    enum ebb_form_kind form;
    struct ebb_text name;
    struct ebb_text channel;

    struct ebb_pattern *patterns;
    size_t pattern_count;
    struct ebb_column *columns;
    size_t column_count;
    size_t key_count;      /* Of `per`, or of `by` and then `at`. */
    uint32_t copied_slots; /* Those that an action copies whole. */
    struct ebb_action *actions;
    struct ebb_clause *having;
    int64_t within; /* EBB_UNBOUNDED unless it is stated. */
    int64_t cooldown;

    uint16_t *branches; /* The alternatives of `when`, each a set of patterns that all hold. */
    size_t branch_count;
    size_t clause_count;
    struct ebb_measure *measures;
    size_t measure_count;
    int64_t duration;      /* Of `for`, a window, `gone after` or a dedupe's `within`. */
    int64_t hop;           /* From one window to the next. */
    int64_t window_events; /* Of `over N events`, else 0. */
    const struct ebb_zone *zone;
    size_t place_key_count; /* The last keys of a track. */
    int64_t wait;
    uint64_t meaning; /* A digest of what it takes from the ontology; 0 for nothing. */
    bool states_within;
    bool even_if_incomplete;
    bool collects;        /* `collect(...)`, or a track `with collection`. */
    size_t negotiates_at; /* One more than the offset in `text` of a sync or async, or 0. */

    struct ebb_recipe *recipe;

    struct ebb_text text;
    struct ebb_expr *last_regex;
    struct ebb_arena arena;
};

/* The pairs of every `negotiation` statement. A zeroed one is empty and ready. */
struct ebb_negotiation {
    struct ebb_text (*pairs)[2];
    size_t count;
    size_t capacity;
    struct ebb_arena arena;
};

void ebb_syntax_free(struct ebb_syntax *syntax);
void ebb_negotiation_free(struct ebb_negotiation *negotiation);

bool ebb_expr_same(const struct ebb_expr *a, const struct ebb_expr *b);
bool ebb_expr_is_number(const struct ebb_expr *expr); /* A literal one. */

/* Whether `expr` compares `*field` with a literal, as the shared index can. */
bool ebb_expr_as_equality(const struct ebb_expr *expr, const struct ebb_field **field,
                          const struct ebb_expr **literal);
bool ebb_expr_as_range(const struct ebb_expr *expr, const struct ebb_field **field, double *least,
                       double *most);

#endif
