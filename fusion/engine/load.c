/* Making an engine, and replacing its rules whole or not at all. */
#include "fusion/engine/runtime.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/topic.h"
#include "fusion/enrich/enrich.h"
#include "fusion/enrich/sources.h"
#include "fusion/language/parser.h"

enum { SHOWN_IN_CYCLE = 6, MOST_EXPECTED_BYTES = 32 * 1024 };

struct place {
    const struct ebb_rule_source *source;
    size_t at;
    bool kept;
};

/* A rule set in the making. It shares unchanged statements with the engine's. */
struct draft {
    struct ebb_engine *engine;
    struct ebb_rule_set rules;
    struct place *places; /* For each statement. */
    size_t place_capacity;
    struct ebb_map firsts; /* Of each likeness, among the new ones. */
};

struct ebb_statement *ebb_find_statement(const struct ebb_rule_set *rules, struct ebb_text name)
{
    const struct ebb_map_entry *entry = ebb_map_find(&rules->names, name);
    return entry != NULL ? rules->statements[entry->number] : NULL;
}

static void free_rule_set(struct ebb_rule_set *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        ebb_statement_free(&rules->statements[i]);
    free(rules->statements);
    ebb_map_free(&rules->names);
    ebb_ontology_release(&rules->ontology);
    ebb_graph_free(&rules->graph);
    ebb_negotiation_free(&rules->negotiation);
    ebb_flows_free(&rules->flows);
    ebb_arena_free(&rules->arena);
}

/* Takes over `statement` unless it is kept. */
static enum ebb_status add(struct draft *draft, struct ebb_statement *statement, struct place place,
                           struct ebb_error *error)
{
    struct ebb_rule_set *rules = &draft->rules;
    size_t index = rules->count++;
    rules->statements = ebb_grow(rules->statements, &rules->capacity, rules->count, sizeof(void *));
    draft->places = ebb_grow(draft->places, &draft->place_capacity, rules->count, sizeof place);
    rules->statements[index] = statement;
    draft->places[index] = place;
    struct ebb_map_entry *entry = ebb_map_put(&rules->names, statement->syntax.name);
    if (rules->names.count == rules->count) {
        entry->number = (int64_t)index;
        return EBB_OK;
    }
    ebb_error_set(error, EBB_INVALID, "the name \"%.*s\" is already used in %s; rename one",
                  EBB_QUOTE(statement->syntax.name), draft->places[entry->number].source->name);
    return ebb_source_locate(place.source, place.at, error);
}

static enum ebb_status read_statement(struct draft *draft, struct ebb_parser *parser,
                                      struct ebb_error *error)
{
    const struct ebb_rule_set *old = &draft->engine->rules;
    struct place place = {parser->source, parser->token.at, true};
    struct ebb_statement *statement = ebb_find_statement(old, ebb_parser_peek_name(parser));
    if (statement != NULL &&
        (statement->syntax.meaning == 0 || old->ontology == draft->rules.ontology) &&
        ebb_parser_skip(parser, statement->syntax.text))
        return add(draft, statement, place, error);

    struct ebb_syntax syntax;
    enum ebb_status status = ebb_parse_statement(parser, &syntax, &draft->rules.negotiation);
    if (status == EBB_OK && syntax.kind == EBB_STATEMENT_FLOW)
        return ebb_flows_add(&draft->rules.flows, &syntax, place.source, place.at, error);
    statement = ebb_find_statement(old, syntax.name);
    if (status != EBB_OK || syntax.name.length == 0) {
        ebb_syntax_free(&syntax);
        return status;
    }
    if (statement != NULL && statement->syntax.meaning == syntax.meaning &&
        ebb_same_tokens(statement->syntax.text, syntax.text)) {
        ebb_syntax_free(&syntax);
        return add(draft, statement, place, error);
    }
    size_t at = place.at;
    if (ebb_statement_new(draft->engine, &syntax, &draft->firsts, &statement, &at, error) != EBB_OK)
        return ebb_source_locate(place.source, at, error);
    /* Rules that come by the thousand are mostly of one size. */
    parser->expected_bytes =
        (size_t)ebb_min((int64_t)ebb_arena_used(&statement->syntax.arena), MOST_EXPECTED_BYTES);
    place.kept = false;
    return add(draft, statement, place, error);
}

static enum ebb_status read_rules(struct draft *draft, const struct ebb_rule_source *source,
                                  struct ebb_error *error)
{
    struct ebb_parser parser;
    EBB_TRY(ebb_parser_start(&parser, source, error));
    parser.ontology = draft->rules.ontology;
    parser.lasting_ontology = &draft->engine->rules.ontology;
    while (parser.token.kind != EBB_TOKEN_END)
        EBB_TRY(read_statement(draft, &parser, error));
    return EBB_OK;
}

static enum ebb_status read_sources(struct draft *draft, const struct ebb_rule_source *sources,
                                    size_t count, struct ebb_error *error)
{
    struct ebb_rule_set *rules = &draft->rules;
    rules->sources = ebb_arena_alloc(&rules->arena, count * sizeof *sources);
    rules->source_count = count;
    EBB_TRY(ebb_ontology_of_sources(sources, count, draft->engine->rules.ontology, &rules->ontology,
                                    error));
    for (size_t i = 0; i < count; i++) {
        if (!ebb_source_is_ontology(sources[i].name))
            EBB_TRY(read_rules(draft, &sources[i], error));
        struct ebb_text name = ebb_text_of(sources[i].name);
        rules->sources[i].name = ebb_arena_text(&rules->arena, name).bytes;
        rules->sources[i].text = ebb_arena_text(&rules->arena, sources[i].text);
    }
    return EBB_OK;
}

static int64_t bounded(int64_t amount)
{
    return ebb_max(0, ebb_min(amount, EBB_UNBOUNDED / 8));
}

static enum ebb_status copy_settings(struct ebb_rule_set *rules,
                                     const struct ebb_engine_settings *given,
                                     struct ebb_error *error)
{
    struct ebb_topic_lateness *topics = ebb_arena_copy(
        &rules->arena, given->topic_lateness, given->topic_lateness_count * sizeof *topics);
    for (size_t i = 0; i < given->topic_lateness_count; i++) {
        EBB_TRY(ebb_filter_check(topics[i].filter, error));
        topics[i].filter = ebb_arena_text(&rules->arena, topics[i].filter);
        topics[i].lateness = bounded(topics[i].lateness);
    }
    rules->settings = *given;
    rules->settings.topic_lateness = topics;
    rules->settings.services = (struct ebb_text){0};
    rules->settings.lateness = bounded(given->lateness);
    rules->settings.grace = bounded(given->grace);
    rules->settings.track_memory = bounded(given->track_memory);
    rules->settings.max_state_bytes = bounded(given->max_state_bytes);
    return EBB_OK;
}

static enum ebb_status check_negotiation(const struct draft *draft, struct ebb_error *error)
{
    for (size_t i = 0; i < draft->rules.count && draft->rules.negotiation.count == 0; i++) {
        const struct ebb_syntax *syntax = &draft->rules.statements[i]->syntax;
        const struct place *place = &draft->places[i];
        if (syntax->negotiates_at == 0)
            continue;
        ebb_error_set(error, EBB_INVALID,
                      "sync and async need the pairs that belong together; add a statement such "
                      "as negotiation (\"send\", \"receive\")");
        return ebb_source_locate(place->source,
                                 place->at + (place->kept ? 0 : syntax->negotiates_at - 1), error);
    }
    return EBB_OK;
}

static enum ebb_status check_intents(const struct draft *draft, struct ebb_text services,
                                     struct ebb_error *error)
{
    for (size_t i = 0; i < draft->rules.count; i++) {
        const struct place *place = &draft->places[i];
        size_t at;
        if (ebb_flows_check_rule(&draft->rules.flows, &draft->rules.statements[i]->syntax, services,
                                 &at, error) != EBB_OK)
            return ebb_source_locate(place->source, place->at + (place->kept ? 0 : at), error);
    }
    return ebb_flows_check_steps(&draft->rules.flows, services, error);
}

static enum ebb_status check_cycles(const struct draft *draft, struct ebb_error *error)
{
    size_t *cycle = ebb_resize(NULL, draft->rules.count, sizeof *cycle);
    size_t length = ebb_graph_cycle(draft->rules.graph, cycle), first = 0;
    struct ebb_buffer path = {0};
    for (size_t i = 0; i < length; i++)
        first = cycle[i] < cycle[first] ? i : first;
    for (size_t i = 0; length > 0 && i <= length && i <= SHOWN_IN_CYCLE; i++) {
        struct ebb_text name = draft->rules.statements[cycle[(first + i) % length]]->syntax.name;
        ebb_buffer_printf(&path, "%s%.*s", i > 0 ? " -> " : "", EBB_QUOTE(name));
    }
    if (length > 0) {
        const struct place *place = &draft->places[cycle[first]];
        ebb_error_set(
            error, EBB_INVALID,
            "rules feed one another in a cycle: %s%s; emit a topic, or a class, that these "
            "patterns cannot match",
            path.bytes, length > SHOWN_IN_CYCLE ? " -> ..." : "");
        ebb_source_locate(place->source, place->at, error);
    }
    ebb_buffer_free(&path);
    free(cycle);
    return length > 0 ? EBB_INVALID : EBB_OK;
}

/* Moves the kept statements out of the old set, and carries over which channels are paused. */
static void inherit(struct draft *draft, struct ebb_rule_set *old)
{
    struct ebb_map paused = {0};
    bool limit_changed = old->settings.max_state_bytes != draft->rules.settings.max_state_bytes;
    for (size_t i = 0; i < old->count; i++) {
        struct ebb_statement *statement = old->statements[i];
        if (statement->paused)
            ebb_map_put(&paused, statement->syntax.channel);
        if (ebb_find_statement(&draft->rules, statement->syntax.name) != statement)
            continue;
        old->statements[i] = NULL;
        statement->floor = ebb_horizon(statement);
        if (statement->stopped && limit_changed) {
            statement->stopped = false;
            statement->deaf_until = draft->engine->clock;
            ebb_statement_start(statement);
        }
    }
    for (size_t i = 0; i < draft->rules.count; i++) {
        struct ebb_statement *statement = draft->rules.statements[i];
        statement->fresh = !draft->places[i].kept;
        statement->paused = ebb_statement_is_rule(statement) &&
                            ebb_map_find(&paused, statement->syntax.channel) != NULL;
    }
    ebb_map_free(&paused);
}

static void install(struct draft *draft)
{
    struct ebb_engine *engine = draft->engine;
    struct ebb_rule_set *rules = &engine->rules;
    ebb_engine_warm_end(engine);
    ebb_free_routers(engine);
    inherit(draft, rules);
    ebb_park_all(engine);
    free_rule_set(rules);
    *rules = draft->rules;
    ebb_enricher_free(&engine->enricher);
    if (!ebb_ontology_is_bare(rules->ontology))
        engine->enricher = ebb_enricher_new(rules->ontology);
    ebb_share_out(rules);
    ebb_link(rules);
    ebb_children_link(engine);
    ebb_unpark(engine);
    for (size_t i = 0; i < rules->count; i++) {
        if (rules->statements[i]->fresh) {
            engine->has_fresh = true;
            ebb_statement_start(rules->statements[i]);
        }
    }
    ebb_build_routers(engine, engine->routers, false);
}

static enum ebb_status compile(struct draft *draft, const struct ebb_rule_source *sources,
                               size_t source_count, const struct ebb_engine_settings *settings,
                               struct ebb_error *error)
{
    EBB_TRY(copy_settings(&draft->rules, settings, error));
    EBB_TRY(read_sources(draft, sources, source_count, error));
    EBB_TRY(check_negotiation(draft, error));
    EBB_TRY(check_intents(draft, settings->services, error));
    draft->rules.graph = ebb_graph_new(draft->rules.statements, draft->rules.count,
                                       &draft->rules.flows, draft->rules.ontology);
    return check_cycles(draft, error);
}

enum ebb_status ebb_engine_load(struct ebb_engine *engine, const struct ebb_rule_source *sources,
                                size_t source_count, const struct ebb_engine_settings *settings,
                                struct ebb_error *error)
{
    struct draft draft = {engine, .places = ebb_alloc(sizeof *draft.places), .place_capacity = 1};
    enum ebb_status status = compile(&draft, sources, source_count, settings, error);
    if (status == EBB_OK) {
        install(&draft);
    } else {
        for (size_t i = 0; i < draft.rules.count; i++)
            draft.rules.statements[i] = draft.places[i].kept ? NULL : draft.rules.statements[i];
        free_rule_set(&draft.rules);
    }
    free(draft.places);
    ebb_map_free(&draft.firsts);
    return status;
}

const struct ebb_ontology *ebb_engine_ontology(const struct ebb_engine *engine)
{
    return engine->rules.ontology;
}

bool ebb_engine_keeps_state(const struct ebb_engine *engine)
{
    return engine->rules.keeps_state;
}

const struct ebb_flows *ebb_engine_flows(const struct ebb_engine *engine)
{
    return &engine->rules.flows;
}

static void emit_nothing(void *context, struct ebb_event *event)
{
    (void)context, (void)event;
}

struct ebb_engine *ebb_engine_new(ebb_emit_fn *emit, void *context)
{
    struct ebb_engine *engine = ebb_alloc(sizeof *engine);
    engine->emit = emit != NULL ? emit : emit_nothing;
    engine->context = context;
    engine->clock = engine->now = engine->resumed_from = EBB_NEVER;
    engine->unheard_from = engine->unheard_to = EBB_NEVER;
    engine->grace_until = engine->warm_limit = EBB_FOREVER;
    engine->chores.any_order = engine->parked.any_order = true;
    engine->rules.settings = EBB_ENGINE_DEFAULTS;
    engine->scope.negotiation = &engine->rules.negotiation;
    return engine;
}

void ebb_engine_free(struct ebb_engine **engine)
{
    struct ebb_engine *ended = *engine;
    if (ended == NULL)
        return;
    ebb_engine_warm_end(ended);
    ebb_free_routers(ended);
    ebb_park_all(ended);
    free_rule_set(&ended->rules);
    ebb_enricher_free(&ended->enricher);
    ebb_children_free(&ended->children);
    ebb_agenda_free(&ended->agenda);
    ebb_agenda_free(&ended->chores);
    ebb_agenda_free(&ended->parked);
    ebb_shelf_free(&ended->shelf);
    ebb_pool_free(&ended->pool);
    ebb_scope_free(&ended->scope);
    ebb_arena_free(&ended->derived);
    ebb_buffer_free(&ended->key);
    ebb_buffer_free(&ended->topic);
    free(ended->values);
    free(ended->parts);
    free(ended);
    *engine = NULL;
}
