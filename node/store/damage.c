#include "node/store/damage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "core/db_files.h"
#include "core/db_salvage.h"
#include "core/report.h"
#include "node/store/aftermath.h"
#include "node/store/data_folder.h"

#define LOG EBB_DATABASE "-wal"
#define LOG_TAIL LOG ".set-aside"
#define SUSPICION EBB_DATABASE EBB_DB_SUSPECT
#define DRAFT ".salvaging"
#define SALVAGED EBB_DATABASE ".salvaged" /* Whole and synced, but not yet in its place. */

enum { PAGE_BYTES = 4096 };

static bool has(int folder, const char *name)
{
    return faccessat(folder, name, F_OK, 0) == 0;
}

static bool discard(int folder, const char *name)
{
    return unlinkat(folder, name, 0) == 0 || errno == ENOENT;
}

static bool move(int folder, const char *name, const char *new_name)
{
    return renameat(folder, name, folder, new_name) == 0 || errno == ENOENT;
}

static enum ebb_status describe(bool is_done, struct ebb_error *error)
{
    return is_done ? EBB_OK : ebb_fail(error, EBB_IO, "%s", strerror(errno));
}

/* The node can do without the copy, so a failure to make it stops nothing. */
static void set_tail_aside(int folder, int log, const struct ebb_db_survey *survey)
{
    off_t from = survey->log_kept;
    int copy = openat(folder, LOG_TAIL, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
    bool is_kept =
        copy >= 0 && sendfile(copy, log, &from, (size_t)survey->log_ignored) == survey->log_ignored;
    if (copy >= 0)
        close(copy);
    if (!is_kept)
        discard(folder, LOG_TAIL);
    ebb_report(EBB_WARNING,
               LOG " ends in %" PRId64 " bytes of a commit that is unfinished or damaged; every "
                   "whole commit before them is kept, and they are set aside%s",
               survey->log_ignored, is_kept ? " as " LOG_TAIL : ", with no room for a copy");
}

static enum ebb_status survey_files(int folder, struct ebb_db_survey *survey,
                                    struct ebb_error *error)
{
    int database = openat(folder, EBB_DATABASE, O_RDWR | O_CLOEXEC);
    int log = openat(folder, LOG, O_RDONLY | O_CLOEXEC);
    enum ebb_status status = EBB_OK;
    *survey = ebb_db_files_survey(database, log);
    if (survey->log_ignored > 0)
        set_tail_aside(folder, log, survey);
    /* SQLite would delete the log of an empty database, although it may have every page. */
    if (survey->has_commits && database >= 0 && lseek(database, 0, SEEK_END) < PAGE_BYTES) {
        survey->may_lack_pages = true;
        status = describe(ftruncate(database, PAGE_BYTES) == 0, error);
    }
    if (database >= 0)
        close(database);
    if (log >= 0)
        close(log);
    return status;
}

/* It only reads, since a writer would fold the log into the damage. */
static bool is_sound(const char *database)
{
    struct ebb_db *db;
    struct ebb_error error;
    int64_t is_whole = 0;
    if (ebb_db_open(database, EBB_DB_READ, &db, &error) == EBB_OK &&
        ebb_db_integer(db, &is_whole, &error,
                       "SELECT quick_check = 'ok' FROM pragma_quick_check(1)", "") == EBB_OK &&
        is_whole != 0)
        is_whole = !ebb_aftermath_has_blank_events(db);
    ebb_db_close(&db);
    return is_whole != 0;
}

static enum ebb_status make_draft(int folder, const char *database, const char *draft,
                                  struct ebb_error *error)
{
    struct ebb_db *db;
    EBB_TRY(describe(discard(folder, EBB_DATABASE DRAFT), error));
    EBB_TRY(ebb_db_salvage(database, draft, error));
    EBB_TRY(ebb_db_open(draft, EBB_DB_READ, &db, error));
    enum ebb_status status = ebb_aftermath_judge(db, error);
    ebb_db_close(&db);
    EBB_TRY(status);
    int file = open(draft, O_RDONLY | O_CLOEXEC);
    status = describe(file >= 0 && fsync(file) == 0 && discard(folder, EBB_DAMAGED "-wal") &&
                          fsync(folder) == 0 && move(folder, EBB_DATABASE DRAFT, SALVAGED),
                      error);
    if (file >= 0)
        close(file);
    return status;
}

static enum ebb_status salvage(int folder, const char *database, struct ebb_error *error)
{
    struct ebb_buffer draft = {0};
    ebb_buffer_printf(&draft, "%s" DRAFT, database);
    enum ebb_status status = make_draft(folder, database, draft.bytes, error);
    ebb_buffer_free(&draft);
    if (status == EBB_OK)
        return EBB_OK;
    discard(folder, EBB_DATABASE DRAFT);
    return ebb_wrap(error, "it is damaged, and is left as it is; restore a backup, as no copy of "
                           "the rest could be made");
}

static bool put_in_place(int folder)
{
    return fsync(folder) == 0 && move(folder, EBB_DATABASE, EBB_DAMAGED) &&
           move(folder, LOG, EBB_DAMAGED "-wal") && discard(folder, EBB_DATABASE "-shm") &&
           fsync(folder) == 0 && move(folder, SALVAGED, EBB_DATABASE) && fsync(folder) == 0;
}

static enum ebb_status look_over(int folder, const char *database, struct ebb_db_survey *survey,
                                 struct ebb_error *error)
{
    /* With a journal, the database was just being made, and SQLite undoes that itself. */
    if (!has(folder, SALVAGED) && !has(folder, EBB_DATABASE "-journal")) {
        EBB_TRY(survey_files(folder, survey, error));
        if ((survey->may_lack_pages || has(folder, SUSPICION)) && has(folder, EBB_DATABASE) &&
            !is_sound(database))
            EBB_TRY(salvage(folder, database, error));
    }
    return describe((!has(folder, SALVAGED) || put_in_place(folder)) && discard(folder, SUSPICION),
                    error);
}

enum ebb_status ebb_damage_open(int folder, const char *database, struct ebb_db **db,
                                struct ebb_error *error)
{
    struct ebb_db_survey survey = {0};
    if (look_over(folder, database, &survey, error) != EBB_OK)
        return ebb_wrap(error, "%s", database);
    EBB_TRY(ebb_db_open(database, EBB_DB_WRITE, db, error));
    /* If this fails, the next start only reports the same bytes again. */
    if (survey.log_ignored > 0)
        ebb_db_empty_log(*db, error);
    return EBB_OK;
}
