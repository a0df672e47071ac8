/* `epc decode` and `epc count`, which need no node. */
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/json.h"
#include "core/memory.h"
#include "node/commands/commands.h"
#include "node/commands/epc_pieces.h"
#include "node/commands/epc_scan.h"

enum { MOST_THREADS = 256, MOST_PATTERNS = 10000 };

static void add_form(struct ebb_buffer *out, const char *key, const struct ebb_epc *epc,
                     enum ebb_epc_form form)
{
    if (key != NULL) {
        ebb_json_raw(out, key, EBB_TEXT("\"")); /* No form has anything to escape. */
        ebb_epc_write(out, epc, form);
        ebb_buffer_add_char(out, '"');
    } else {
        ebb_buffer_add_string(out, out->length > 0 ? "\t" : "");
        ebb_epc_write(out, epc, form);
    }
}

/* Prints the tag's line, or says why there is none. `out` is scratch. Returns the exit status. */
static int decode_one(struct ebb_text text, bool json, struct ebb_buffer *out)
{
    struct ebb_epc epc;
    struct ebb_error error;
    if (ebb_epc_read(text, &epc, &error) != EBB_OK)
        return ebb_cli_failure(&error);
    if (ebb_epc_check(&epc, &error) != EBB_OK)
        return ebb_cli_exit(ebb_wrap(&error, "cannot decode %.*s", EBB_QUOTE(text)), &error);
    ebb_buffer_add_string(out, json ? "{" : "");
    add_form(out, json ? "hex" : NULL, &epc, EBB_EPC_HEX);
    add_form(out, json ? "tag_uri" : NULL, &epc, EBB_EPC_TAG_URI);
    add_form(out, json ? "pure_uri" : NULL, &epc, EBB_EPC_PURE_URI);
    ebb_buffer_add_string(out, json ? "}\n" : "\n");
    ebb_cli_print(out);
    return EBB_EXIT_OK;
}

static int decode_standard_input(bool json, struct ebb_buffer *out)
{
    const struct ebb_epc_dialect lines = {EBB_EPC_LIST};
    struct ebb_epc_pieces *pieces = NULL;
    struct ebb_buffer piece = {0};
    struct ebb_error error;
    int exit_status = EBB_EXIT_OK;
    enum ebb_status status = ebb_epc_pieces_open("-", NULL, &pieces, &error);
    while (status == EBB_OK &&
           (status = ebb_epc_pieces_next(pieces, lines, &piece, &error)) == EBB_OK &&
           piece.length > 0) {
        struct ebb_text rest = ebb_buffer_text(&piece);
        for (struct ebb_epc_record line; ebb_epc_record_take(lines, &rest, true, &line);) {
            struct ebb_text text = ebb_epc_bare(line.text);
            if (text.length > 0 && decode_one(text, json, out) != EBB_EXIT_OK)
                exit_status = EBB_EXIT_FAILURE;
        }
    }
    ebb_epc_pieces_close(&pieces);
    ebb_buffer_free(&piece);
    return status == EBB_OK ? exit_status
                            : ebb_cli_exit(ebb_wrap(&error, "standard input"), &error);
}

static int decode(const struct ebb_args *args)
{
    bool json = ebb_args_value(args, "json") != NULL;
    struct ebb_buffer out = {0};
    int exit_status = EBB_EXIT_OK;
    for (size_t i = 0; i < ebb_args_count(args); i++) {
        const char *operand = ebb_args_operand(args, i);
        if ((strcmp(operand, "-") == 0
                 ? decode_standard_input(json, &out)
                 : decode_one(ebb_text_of(operand), json, &out)) != EBB_EXIT_OK)
            exit_status = EBB_EXIT_FAILURE;
    }
    ebb_buffer_free(&out);
    return exit_status;
}

/* The caller frees the list's items, also after a failure. */
static enum ebb_status read_patterns(const struct ebb_args *args, const char *option,
                                     enum ebb_epc_pattern_use use,
                                     struct ebb_epc_pattern_list *list, struct ebb_error *error)
{
    size_t next = 0, capacity = 0;
    for (const char *text; (text = ebb_args_next(args, option, &next)) != NULL; list->count++) {
        if (list->count == MOST_PATTERNS)
            return ebb_fail(error, EBB_TOO_LARGE, "--%s is past the limit of %d patterns", option,
                            MOST_PATTERNS);
        list->items = ebb_grow(list->items, &capacity, list->count + 1, sizeof *list->items);
        if (ebb_epc_pattern_parse(ebb_text_of(text), use, &list->items[list->count], error) !=
            EBB_OK)
            return ebb_wrap(error, "--%s", option);
    }
    return EBB_OK;
}

static enum ebb_status read_query(const struct ebb_args *args, struct ebb_epc_query *query,
                                  struct ebb_error *error)
{
    EBB_TRY(read_patterns(args, "include", EBB_EPC_FOR_FILTER, &query->include, error));
    EBB_TRY(read_patterns(args, "exclude", EBB_EPC_FOR_FILTER, &query->exclude, error));
    EBB_TRY(read_patterns(args, "group", EBB_EPC_FOR_GROUP, &query->groups, error));
    return ebb_epc_patterns_check_groups(query->groups.items, query->groups.count, error);
}

static enum ebb_status read_threads(const struct ebb_args *args, int64_t *threads,
                                    struct ebb_error *error)
{
    cpu_set_t allowed;
    int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : sysconf(_SC_NPROCESSORS_ONLN);
    *threads = cores < 1 ? 1 : cores > MOST_THREADS ? MOST_THREADS : cores;
    EBB_TRY(ebb_args_number(args, "threads", threads, error));
    if (*threads < 1 || *threads > MOST_THREADS)
        return ebb_fail(error, EBB_INVALID, "--threads must be from 1 to %d", MOST_THREADS);
    return EBB_OK;
}

/* A NULL `group` is the default one. */
static void print_group(struct ebb_buffer *out, const struct ebb_epc_tally *tally,
                        const struct ebb_epc_group *group, bool json)
{
    ebb_buffer_add_string(out, json ? "{\"group\":\"" : ""); /* No name has anything to escape. */
    if (group != NULL)
        ebb_epc_tally_write_name(out, tally, group);
    else
        ebb_buffer_add_string(out, "default");
    ebb_buffer_add_string(out, json ? "\",\"count\":" : "\t");
    ebb_buffer_add_integer(out, (int64_t)(group != NULL ? group->reads : tally->ungrouped));
    ebb_buffer_add_string(out, json ? "}\n" : "\n");
    ebb_cli_print(out);
}

static void print_tally(struct ebb_epc_tally *tally, uint64_t unreadable, bool json)
{
    struct ebb_buffer out = {0};
    ebb_epc_tally_sort(tally);
    for (size_t i = 0; i < tally->group_count; i++)
        print_group(&out, tally, &tally->groups[i], json);
    if (tally->ungrouped > 0 || tally->query->groups.count == 0)
        print_group(&out, tally, NULL, json);
    ebb_buffer_free(&out);

    (void)fflush(stdout); /* The summary comes last; a failure is reported at exit. */
    fprintf(stderr, "%" PRIu64 " read%s: %" PRIu64 " counted, %" PRIu64 " filtered out",
            tally->reads, tally->reads == 1 ? "" : "s", tally->reads - tally->filtered_out,
            tally->filtered_out);
    if (tally->raw > 0)
        fprintf(stderr, "; %" PRIu64 " undecodable, which no pattern matches", tally->raw);
    if (unreadable > 0)
        fprintf(stderr, "; %" PRIu64 " unreadable line%s skipped", unreadable,
                unreadable == 1 ? "" : "s");
    fputc('\n', stderr);
}

static int count_files(const struct ebb_args *args, const struct ebb_epc_query *query,
                       size_t threads)
{
    struct ebb_epc_scan *scan =
        ebb_epc_scan_new(query, ebb_text_of(ebb_args_value(args, "key")), threads);
    struct ebb_error error;
    enum ebb_status status = EBB_OK;
    for (size_t i = 0; i < ebb_args_count(args) && status == EBB_OK; i++)
        status = ebb_epc_scan_file(scan, ebb_args_operand(args, i),
                                   ebb_args_value(args, "encoding"), &error);
    struct ebb_epc_tally tally;
    uint64_t unreadable;
    ebb_epc_scan_finish(&scan, &tally, &unreadable);
    if (status == EBB_OK && tally.reads == 0 && unreadable > 0)
        status = ebb_fail(&error, EBB_INVALID, "found no EPCs, and %" PRIu64 " unreadable line%s",
                          unreadable, unreadable == 1 ? "" : "s");
    if (status == EBB_OK)
        print_tally(&tally, unreadable, ebb_args_value(args, "json") != NULL);
    ebb_epc_tally_free(&tally);
    return ebb_cli_exit(status, &error);
}

static int count(const struct ebb_args *args)
{
    struct ebb_epc_query query = {0};
    struct ebb_error error;
    int64_t threads;
    int exit_status =
        read_threads(args, &threads, &error) == EBB_OK && read_query(args, &query, &error) == EBB_OK
            ? count_files(args, &query, (size_t)threads)
            : ebb_cli_misuse(args, "%s", error.message);
    free(query.include.items);
    free(query.exclude.items);
    free(query.groups.items);
    return exit_status;
}

static const struct ebb_option output_options[] = {{"json", NULL, "Print JSON Lines"}, {NULL}};

static const struct ebb_option count_options[] = {
    {"include", "PATTERN", "Count only tags that match one of these (repeatable)"},
    {"exclude", "PATTERN", "Leave out tags that match (repeatable)"},
    {"group", "PATTERN", "Count by each X, as in 'urn:epc:pat:sgtin-96:*.X.X.*' (repeatable)"},
    {"key", "COLUMN", "The name or number of the column of EPCs, or their JSON member"},
    {"encoding", "ENCODING", "Such as UTF-16; one that extends ASCII need not be named"},
    {"threads", "N", "How many to use (one for each core)"},
    {NULL},
};

static const struct ebb_command decode_command = {
    .name = "decode",
    .operands = "HEX...",
    .summary = "Print each tag's hex, tag URI and pure identity; - reads standard input",
    .least_operands = 1,
    .most_operands = EBB_ANY_NUMBER,
    .options = {output_options},
    .run = decode,
};

static const struct ebb_command count_command = {
    .name = "count",
    .operands = "FILE...",
    .summary = "Filter, group and count the reads in lists, delimited text or JSON",
    .least_operands = 1,
    .most_operands = EBB_ANY_NUMBER,
    .options = {count_options, output_options},
    .run = count,
};

static const struct ebb_command *const subcommands[] = {&decode_command, &count_command, NULL};

const struct ebb_command ebb_command_epc = {
    .name = "epc",
    .operands = "COMMAND",
    .summary = "Decode and count RFID tags",
    .subcommands = subcommands,
};
