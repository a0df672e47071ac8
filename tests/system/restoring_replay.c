/* A replay of standard input whose engine is saved, freed and restored at random points.
 * usage: restoring_replay RULE_TEXT LATENESS_MS UNTIL_MS SEED */
#include <stdio.h>
#include <stdlib.h>

#include "core/event_decode.h"
#include "fusion/engine.h"

struct replay {
    struct ebb_engine *engine;
    struct ebb_buffer id;
    struct ebb_buffer line;
    int64_t derived;
    unsigned seed;
};

static void print_event(void *context, struct ebb_event *event)
{
    struct replay *replay = context;
    ebb_buffer_truncate(&replay->id, 0);
    ebb_buffer_add_char(&replay->id, 'r');
    ebb_buffer_add_integer(&replay->id, ++replay->derived);
    event->id = ebb_buffer_text(&replay->id);
    ebb_buffer_truncate(&replay->line, 0);
    ebb_encode_event(&replay->line, event);
    fputs(replay->line.bytes, stdout);
}

static enum ebb_status sometimes_restore(struct replay *replay, struct ebb_error *error)
{
    if (rand_r(&replay->seed) % 5 != 0)
        return EBB_OK;
    struct ebb_buffer checkpoint = {0};
    ebb_engine_save(replay->engine, &checkpoint);
    ebb_engine_free(&replay->engine);
    replay->engine = ebb_engine_new(print_event, replay);
    enum ebb_status status =
        ebb_engine_restore(replay->engine, ebb_buffer_text(&checkpoint), error);
    ebb_buffer_free(&checkpoint);
    return status;
}

static enum ebb_status feed(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct replay *replay = context;
    EBB_TRY(ebb_event_complete(event, error));
    ebb_engine_advance(replay->engine, event->end);
    EBB_TRY(sometimes_restore(replay, error));
    ebb_engine_feed(replay->engine, event);
    return sometimes_restore(replay, error);
}

static enum ebb_status run(struct replay *replay, struct ebb_decoder *decoder, char **argv,
                           struct ebb_error *error)
{
    struct ebb_rule_source rules = {"rules", ebb_text_of(argv[1])};
    struct ebb_engine_settings settings = EBB_ENGINE_DEFAULTS;
    settings.lateness = strtoll(argv[2], NULL, 10);
    replay->seed = (unsigned)strtoul(argv[4], NULL, 10);
    EBB_TRY(ebb_engine_load(replay->engine, &rules, 1, &settings, error));
    char bytes[4096];
    for (size_t length; (length = fread(bytes, 1, sizeof bytes, stdin)) > 0;)
        EBB_TRY(ebb_decoder_feed(decoder, (struct ebb_text){bytes, length}, error));
    ebb_engine_finish(replay->engine, strtoll(argv[3], NULL, 10));
    return ebb_decoder_finish(decoder, error);
}

int main(int argc, char **argv)
{
    struct replay replay = {0};
    struct ebb_error error = {EBB_INVALID, "wrong arguments"};
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, feed, &replay);
    replay.engine = ebb_engine_new(print_event, &replay);
    bool done = argc == 5 && run(&replay, decoder, argv, &error) == EBB_OK;
    if (!done)
        fprintf(stderr, "%s\n", error.message);
    ebb_decoder_free(&decoder);
    ebb_engine_free(&replay.engine);
    ebb_buffer_free(&replay.id);
    ebb_buffer_free(&replay.line);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
