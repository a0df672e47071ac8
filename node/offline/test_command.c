/* `rules test`: a case is a folder with rules.ebb, input.jsonl and expected.jsonl, and perhaps
 * ontology.ttl. */
#include "node/offline/commands.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/json.h"
#include "core/map.h"
#include "core/memory.h"
#include "node/input.h"
#include "node/offline/replay.h"
#include "node/offline/rule_files.h"

#define UNPAIRED SIZE_MAX

enum { SHOWN_DIFFERENCES = 10 };

struct entry {
    struct ebb_event event;
    size_t partner; /* In the other list. */
    size_t visit;
};

struct list {
    struct entry *entries;
    size_t count, capacity;
};

struct test_case {
    const struct ebb_args *args;
    const char *folder;
    struct list expected, emitted;
    struct ebb_map expected_topics;
    struct ebb_rule_files files;
    struct ebb_replay *replay;
    struct ebb_arena arena;
    struct ebb_buffer path;
};

static const char *path_of(struct test_case *test, const char *name)
{
    ebb_buffer_truncate(&test->path, 0);
    ebb_buffer_printf(&test->path, "%s/%s", test->folder, name);
    return test->path.bytes;
}

static void add(struct test_case *test, struct list *list, const struct ebb_event *event)
{
    list->entries = ebb_grow(list->entries, &list->capacity, list->count + 1, sizeof(struct entry));
    list->entries[list->count++] = (struct entry){ebb_event_copy(&test->arena, event), UNPAIRED};
}

static enum ebb_status add_expected(void *context, struct ebb_event *event,
                                    struct ebb_error *error __attribute__((unused)))
{
    struct test_case *test = context;
    add(test, &test->expected, event);
    ebb_map_put(&test->expected_topics, event->topic);
    return EBB_OK;
}

static void add_emitted(void *context, const struct ebb_event *event, bool from_track)
{
    struct test_case *test = context;
    if (!from_track || ebb_map_find(&test->expected_topics, event->topic) != NULL)
        add(test, &test->emitted, event);
}

/* Not through ebb_input_read, which would fill in fields that the lines leave open. */
static enum ebb_status read_expected(struct test_case *test, struct ebb_error *error)
{
    struct ebb_rule_files file = {0};
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONELESS_IS_UTC, add_expected, test);
    enum ebb_status status = ebb_rule_files_add(&file, path_of(test, "expected.jsonl"), error);
    if (status == EBB_OK && file.count > 0 && file.sources[0].text.length > EBB_MAX_RULE_FILE_BYTES)
        status = ebb_fail(error, EBB_TOO_LARGE, "%s is past the limit of %d MiB; split the case",
                          test->path.bytes, EBB_MAX_RULE_FILE_BYTES >> 20);
    if (status == EBB_OK && file.count > 0 &&
        (ebb_decoder_feed(decoder, file.sources[0].text, error) != EBB_OK ||
         ebb_decoder_finish(decoder, error) != EBB_OK))
        status = ebb_wrap(error, "%s", test->path.bytes);
    ebb_decoder_free(&decoder);
    ebb_rule_files_free(&file);
    return status;
}

/* Numbers by value, to the digits that arithmetic keeps; integers, which may be ids, exactly. */
static bool same_value(const struct ebb_part *wanted, const struct ebb_part *got)
{
    if (ebb_text_equal(wanted->value, got->value))
        return true;
    if ((wanted->kind != EBB_NUMBER && got->kind != EBB_NUMBER) ||
        !ebb_json_is_number(wanted->value) || !ebb_json_is_number(got->value) ||
        (!strpbrk(wanted->value.bytes, ".eE") && !strpbrk(got->value.bytes, ".eE")))
        return false;
    double x = strtod(wanted->value.bytes, NULL), y = strtod(got->value.bytes, NULL);
    return fabs(x - y) <= 1e-13 * fabs(x);
}

static bool text_fits(struct ebb_text wanted, struct ebb_text got)
{
    return wanted.length == 0 || ebb_text_equal(wanted, got);
}

static bool fits(const struct ebb_event *wanted, const struct ebb_event *got)
{
    bool fit = (wanted->time == EBB_NO_TIME || wanted->time == got->time) &&
               (wanted->end == EBB_NO_TIME || wanted->end == got->end) &&
               text_fits(wanted->topic, got->topic) && text_fits(wanted->source, got->source) &&
               text_fits(wanted->rule, got->rule) && text_fits(wanted->id, got->id) &&
               text_fits(wanted->class_name, got->class_name) &&
               text_fits(wanted->device, got->device) &&
               (wanted->flags == 0 || wanted->flags == got->flags) &&
               (wanted->cause_count == 0 || wanted->cause_count == got->cause_count);
    for (size_t i = 0; fit && i < wanted->cause_count; i++)
        fit = ebb_text_equal(wanted->causes[i], got->causes[i]);
    for (size_t i = 0; fit && i < wanted->part_count; i++) {
        const struct ebb_part *part = ebb_event_part(got, wanted->parts[i].key);
        fit = part != NULL ? same_value(&wanted->parts[i], part)
                           : ebb_part_is_null(&wanted->parts[i]);
    }
    return fit;
}

/* Finds an event for an expected line. One that a vaguer line took is passed on if it can be. */
static bool pair_up(struct test_case *test, size_t line, size_t visit)
{
    struct entry *wanted = &test->expected.entries[line];
    for (int displacing = 0; displacing < 2; displacing++) {
        for (size_t step = 0; step < test->emitted.count; step++) {
            size_t at = (line + step) % test->emitted.count;
            struct entry *got = &test->emitted.entries[at];
            if ((got->partner != UNPAIRED) != displacing || got->visit == visit ||
                !fits(&wanted->event, &got->event))
                continue;
            got->visit = visit;
            if (displacing && !pair_up(test, got->partner, visit))
                continue;
            got->partner = line;
            wanted->partner = at;
            return true;
        }
    }
    return false;
}

static size_t add_unpaired(struct ebb_buffer *out, const struct list *list, const char *label)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->entries[i].partner == UNPAIRED && ++count <= SHOWN_DIFFERENCES) {
            ebb_buffer_printf(out, "  %s ", label);
            ebb_encode_event(out, &list->entries[i].event);
        }
    }
    if (count > SHOWN_DIFFERENCES)
        ebb_buffer_printf(out, "  %s %zu more\n", label, count - SHOWN_DIFFERENCES);
    return count;
}

static enum ebb_status run_case(struct test_case *test, struct ebb_error *error)
{
    struct ebb_replay_options options = {EBB_ENGINE_DEFAULTS, .take = add_emitted, .context = test};
    EBB_TRY(ebb_rule_files_add(&test->files, path_of(test, "rules.ebb"), error));
    if (access(path_of(test, "ontology.ttl"), F_OK) == 0)
        EBB_TRY(ebb_rule_files_add_ontology(&test->files, test->path.bytes, error));
    EBB_TRY(ebb_ontologies_from_args(test->args, &test->files, error));
    EBB_TRY(read_expected(test, error));
    for (size_t i = 0; i < test->expected_topics.count; i++)
        options.settings.all_collections |=
            strstr(test->expected_topics.entries[i].key.bytes, "/collection") != NULL;
    EBB_TRY(ebb_replay_new(test->files.sources, test->files.count, &options, &test->replay, error));
    EBB_TRY(ebb_input_read(&(struct ebb_input){0}, path_of(test, "input.jsonl"), ebb_replay_feed,
                           test->replay, error));
    ebb_replay_finish(test->replay, EBB_NO_TIME);
    for (size_t line = 0; line < test->expected.count; line++)
        pair_up(test, line, line + 1);
    return EBB_OK;
}

static bool passes(const struct ebb_args *args, const char *folder)
{
    struct test_case test = {args, folder};
    struct ebb_error error;
    struct ebb_buffer differences = {0}, warnings = {0};
    bool passed = run_case(&test, &error) == EBB_OK;
    if (passed) {
        size_t missing = add_unpaired(&differences, &test.expected, "missing:   ");
        size_t unexpected = add_unpaired(&differences, &test.emitted, "unexpected:");
        passed = ebb_replay_warnings(test.replay, &warnings) && missing + unexpected == 0;
    } else {
        ebb_cli_failure(&error);
    }
    printf("%s %s\n", passed ? "ok  " : "FAIL", folder);
    ebb_cli_print(&differences);
    fputs(ebb_buffer_text(&warnings).bytes, stderr);
    ebb_buffer_free(&differences);
    ebb_buffer_free(&warnings);
    ebb_replay_free(&test.replay);
    ebb_rule_files_free(&test.files);
    ebb_map_free(&test.expected_topics);
    ebb_arena_free(&test.arena);
    ebb_buffer_free(&test.path);
    free(test.expected.entries);
    free(test.emitted.entries);
    return passed;
}

static int run(const struct ebb_args *args)
{
    size_t count = ebb_args_count(args), passed = 0;
    for (size_t i = 0; i < count; i++)
        passed += passes(args, ebb_args_operand(args, i)) ? 1 : 0;
    printf("%zu of %zu passed\n", passed, count);
    return passed == count ? EBB_EXIT_OK : EBB_EXIT_FAILURE;
}

const struct ebb_command ebb_command_rules_test = {
    .name = "test",
    .operands = "FOLDER...",
    .summary = "Run each folder's rules.ebb over its input.jsonl and compare with expected.jsonl",
    .least_operands = 1,
    .most_operands = EBB_ANY_NUMBER,
    .options = {ebb_ontology_option},
    .run = run,
};
