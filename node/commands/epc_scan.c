/* Threads take turns to read a piece, count their pieces side by side, and report on them in the
 * file's order. So no thread needs a line's number in advance, and messages are the same for any
 * number of threads. */
#include "node/commands/epc_scan.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "fusion/epc/counter.h"
#include "node/client/table.h"
#include "node/commands/epc_pieces.h"

struct file {
    const char *name;
    struct ebb_epc_format format;

    pthread_mutex_t reading; /* Guards the next four. */
    struct ebb_epc_pieces *pieces;
    uint64_t taken;
    enum ebb_status status;
    struct ebb_error *error;

    pthread_mutex_t reporting; /* Guards the rest. */
    pthread_cond_t turn;
    uint64_t reported, lines, remarks, unreadable;
};

struct worker {
    pthread_t thread;
    struct file *file;
    struct ebb_buffer piece;
    struct ebb_epc_counter counter;
};

struct ebb_epc_scan {
    struct ebb_text key;
    struct worker *workers;
    size_t worker_count;
    uint64_t unreadable;
};

/* Prints a line that may quote the file, and frees it. */
static void say(struct ebb_buffer *line)
{
    struct ebb_buffer printable = {0};
    ebb_text_scrub(line->bytes);
    ebb_add_printable(&printable, ebb_text_of(line->bytes));
    fprintf(stderr, "%s\n", ebb_buffer_text(&printable).bytes);
    ebb_buffer_free(&printable);
    ebb_buffer_free(line);
}

static bool take_piece(struct file *file, struct ebb_buffer *piece, uint64_t *number)
{
    pthread_mutex_lock(&file->reading);
    if (file->status == EBB_OK)
        file->status = ebb_epc_pieces_next(file->pieces, file->format.dialect, piece, file->error);
    bool taken = file->status == EBB_OK && piece->length > 0;
    *number = file->taken;
    file->taken += taken;
    pthread_mutex_unlock(&file->reading);
    return taken;
}

static void report_piece(struct file *file, const struct ebb_epc_piece_report *report,
                         uint64_t number)
{
    pthread_mutex_lock(&file->reporting);
    while (file->reported != number)
        pthread_cond_wait(&file->turn, &file->reporting);
    for (size_t i = 0; i < report->unreadable && file->unreadable + i < EBB_EPC_FAULTS_KEPT; i++) {
        struct ebb_buffer line = {0};
        ebb_buffer_printf(&line, "%s: line %" PRIu64 ": %s", file->name,
                          file->lines + report->faults[i].line, report->faults[i].error.message);
        say(&line);
    }
    file->lines += report->lines;
    file->remarks += report->remarks;
    file->unreadable += report->unreadable;
    file->reported++;
    pthread_cond_broadcast(&file->turn);
    pthread_mutex_unlock(&file->reporting);
}

static void *work(void *context)
{
    struct worker *worker = context;
    for (uint64_t number; take_piece(worker->file, &worker->piece, &number);) {
        ebb_epc_counter_feed(&worker->counter, &worker->file->format,
                             ebb_buffer_text(&worker->piece));
        report_piece(worker->file, &worker->counter.report, number);
    }
    return NULL;
}

/* If the system refuses a thread, those that did start do its share. */
static void run_workers(struct worker *workers, size_t count, struct file *file)
{
    for (size_t i = 0; i < count; i++)
        workers[i].file = file;
    size_t started = 1;
    while (started < count &&
           pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    work(&workers[0]);
    while (--started > 0)
        pthread_join(workers[started].thread, NULL);
}

static void describe(const struct file *file)
{
    const struct ebb_epc_format *format = &file->format;
    struct ebb_buffer line = {0};
    ebb_buffer_printf(&line, "%s: ", file->name);
    if (format->dialect.kind == EBB_EPC_LIST)
        ebb_buffer_add_string(&line, "a list of EPCs");
    else if (format->dialect.kind == EBB_EPC_TABLE)
        ebb_buffer_printf(&line, "delimited text, with EPCs in column %zu", format->column + 1);
    else
        ebb_buffer_add_string(&line, "JSON, with EPCs in the member");
    if (format->name.length > 0)
        ebb_buffer_printf(&line, " \"%.*s\"", EBB_QUOTE(format->name));
    if (format->lines_above > 0)
        ebb_buffer_printf(&line, ", from line %zu", format->lines_above + 1);
    if (file->remarks > 0)
        ebb_buffer_printf(&line, "; comments and repeated headers skipped: %" PRIu64,
                          file->remarks);
    if (file->unreadable > EBB_EPC_FAULTS_KEPT)
        ebb_buffer_printf(&line, "; %" PRIu64 " more unreadable lines are not shown",
                          file->unreadable - EBB_EPC_FAULTS_KEPT);
    say(&line);
}

static enum ebb_status count_file(struct ebb_epc_scan *scan, struct file *file,
                                  struct ebb_arena *arena)
{
    bool whole;
    struct ebb_text start = ebb_epc_pieces_peek(file->pieces, &whole);
    EBB_TRY(ebb_epc_format_find(start, whole, scan->key, arena, &file->format, file->error));
    ebb_epc_pieces_skip(file->pieces, file->format.offset);
    file->lines = file->format.lines_above;
    run_workers(scan->workers, whole ? 1 : scan->worker_count, file);
    if (file->status != EBB_OK)
        return ebb_wrap(file->error, "line %" PRIu64, file->lines + 1);
    describe(file);
    scan->unreadable += file->unreadable;
    return EBB_OK;
}

struct ebb_epc_scan *ebb_epc_scan_new(const struct ebb_epc_query *query, struct ebb_text key,
                                      size_t threads)
{
    struct ebb_epc_scan *scan = ebb_alloc(sizeof *scan);
    *scan = (struct ebb_epc_scan){key, ebb_alloc(threads * sizeof *scan->workers), threads};
    for (size_t i = 0; i < threads; i++)
        scan->workers[i].counter.tally.query = query;
    return scan;
}

enum ebb_status ebb_epc_scan_file(struct ebb_epc_scan *scan, const char *path, const char *encoding,
                                  struct ebb_error *error)
{
    struct file file = {.name = strcmp(path, "-") == 0 ? "standard input" : path,
                        .error = error,
                        .reading = PTHREAD_MUTEX_INITIALIZER,
                        .reporting = PTHREAD_MUTEX_INITIALIZER,
                        .turn = PTHREAD_COND_INITIALIZER};
    struct ebb_arena arena = {0};
    enum ebb_status status = ebb_epc_pieces_open(path, encoding, &file.pieces, error);
    if (status == EBB_OK)
        status = count_file(scan, &file, &arena);
    ebb_epc_pieces_close(&file.pieces);
    ebb_arena_free(&arena);
    return status == EBB_OK ? EBB_OK : ebb_wrap(error, "%s", file.name);
}

void ebb_epc_scan_finish(struct ebb_epc_scan **scan, struct ebb_epc_tally *tally,
                         uint64_t *unreadable)
{
    struct worker *workers = (*scan)->workers;
    *tally = (struct ebb_epc_tally){.query = workers[0].counter.tally.query};
    *unreadable = (*scan)->unreadable;
    for (size_t i = 0; i < (*scan)->worker_count; i++) {
        ebb_epc_tally_merge(tally, &workers[i].counter.tally);
        ebb_epc_counter_free(&workers[i].counter);
        ebb_buffer_free(&workers[i].piece);
    }
    free(workers);
    free(*scan);
    *scan = NULL;
}
