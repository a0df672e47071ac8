#include "core/db_files.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "core/memory.h"

enum { LEAST_PAGE = 512, MOST_PAGE = 65536, SALT_BYTES = 8, EDGE_BYTES = 16 };
enum { DATABASE_PAGE_SIZE = 16, DATABASE_PAGES = 28, DATABASE_HEAD = 100 };
enum { LOG_MAGIC = 0x377f0682, LOG_PAGE_SIZE = 8, LOG_SALT = 16, LOG_SUM = 24, LOG_HEAD = 32 };
enum { FRAME_COMMIT = 4, FRAME_SALT = 8, FRAME_SUM = 16, FRAME_HEAD = 24 };

static uint32_t word_at(const unsigned char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return be32toh(word);
}

/* Gives 0 for what cannot be one. */
static int page_size(uint32_t stated)
{
    return stated >= LEAST_PAGE && stated <= MOST_PAGE && powerof2(stated) ? (int)stated : 0;
}

static bool is_zero(const unsigned char *bytes, size_t length)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0;
}

/* Only a b-tree's page is sure to end in data, and only if it has cells. */
static bool is_blank(const unsigned char *page, int size)
{
    bool is_tree = page[0] == 2 || page[0] == 5 || page[0] == 10 || page[0] == 13;
    return is_zero(page + size - EDGE_BYTES, EDGE_BYTES) &&
           (is_tree ? !is_zero(page + 3, 2) : is_zero(page, (size_t)size));
}

/* The first of the pages that are missing or blank at the end, or 0. */
static uint32_t find_lost_page(int database, unsigned char *page)
{
    ssize_t length = pread(database, page, DATABASE_HEAD, 0);
    if (length < DATABASE_HEAD || strcmp((char *)page, "SQLite format 3") != 0)
        return 0;
    uint32_t stated = word_at(page + DATABASE_PAGE_SIZE) >> 16;
    int size = page_size(stated == 1 ? MOST_PAGE : stated);
    if (size == 0)
        return 0;
    uint32_t pages = word_at(page + DATABASE_PAGES);
    uint32_t last = (uint32_t)MIN(pages, lseek(database, 0, SEEK_END) / size);
    while (last > 1 && pread(database, page, (size_t)size, (off_t)(last - 1) * size) == size &&
           is_blank(page, size))
        last--;
    return last < pages ? last + 1 : 0;
}

struct checksum {
    bool is_big_endian;
    uint32_t sums[2];
};

static void add_to(struct checksum *checksum, const unsigned char *bytes, int length)
{
    for (int at = 0; at < length; at += 4) {
        uint32_t word = word_at(bytes + at);
        checksum->sums[at / 4 % 2] += (checksum->is_big_endian ? word : __builtin_bswap32(word)) +
                                      checksum->sums[1 - at / 4 % 2];
    }
}

static bool agrees(const struct checksum *checksum, const unsigned char *stated)
{
    return checksum->sums[0] == word_at(stated) && checksum->sums[1] == word_at(stated + 4);
}

/* Frames with another salt are left from before the log started over, and mean nothing. */
static void survey_log(int log, uint32_t lost_page, unsigned char *frame,
                       struct ebb_db_survey *survey)
{
    unsigned char head[LOG_HEAD] = {0};
    int64_t end = pread(log, head, LOG_HEAD, 0) > 0 ? lseek(log, 0, SEEK_END) : 0;
    int size = page_size(word_at(head + LOG_PAGE_SIZE));
    struct checksum checksum = {(word_at(head) & 1) != 0};
    add_to(&checksum, head, LOG_SUM);
    if ((word_at(head) & ~1U) != LOG_MAGIC || size == 0 || !agrees(&checksum, head + LOG_SUM)) {
        survey->log_ignored = end;
        return;
    }
    bool is_whole = true, has_lost_page = false;
    survey->log_kept = LOG_HEAD;
    for (int64_t at = LOG_HEAD; at < end; at += FRAME_HEAD + size) {
        memset(frame, 0, FRAME_HEAD);
        ssize_t length = pread(log, frame, FRAME_HEAD + (size_t)size, at);
        bool is_current = memcmp(frame + FRAME_SALT, head + LOG_SALT, SALT_BYTES) == 0;
        if (is_current || is_zero(frame, FRAME_HEAD) || (is_whole && length < FRAME_HEAD))
            survey->log_ignored = at + length - survey->log_kept;
        add_to(&checksum, frame, FRAME_SALT);
        add_to(&checksum, frame + FRAME_HEAD, size);
        is_whole &=
            is_current && length == FRAME_HEAD + size && agrees(&checksum, frame + FRAME_SUM);
        has_lost_page |= word_at(frame) == lost_page;
        if (is_whole && word_at(frame + FRAME_COMMIT) != 0)
            *survey =
                (struct ebb_db_survey){true, at + length, 0, lost_page != 0 && !has_lost_page};
    }
}

struct ebb_db_survey ebb_db_files_survey(int database, int log)
{
    unsigned char *room = ebb_alloc(FRAME_HEAD + MOST_PAGE);
    uint32_t lost_page = find_lost_page(database, room);
    struct ebb_db_survey survey = {.may_lack_pages = lost_page != 0};
    survey_log(log, lost_page, room, &survey);
    free(room);
    return survey;
}

static int rewrite(sqlite3_file *file, unsigned char *bytes, int length, int64_t offset)
{
    int code = file->pMethods->xRead(file, bytes, length, offset);
    return code == SQLITE_OK ? file->pMethods->xWrite(file, bytes, length, offset) : code;
}

/* Ends with a short read, or at the first frame from before the log started over. */
static int rewrite_frames(sqlite3_file *log, sqlite3_file *database, const unsigned char *head)
{
    int size = page_size(word_at(head + LOG_PAGE_SIZE)), code = SQLITE_OK;
    unsigned char *frame = ebb_alloc(FRAME_HEAD + MOST_PAGE);
    for (int64_t at = LOG_HEAD; code == SQLITE_OK && size != 0; at += FRAME_HEAD + size) {
        code = rewrite(log, frame, FRAME_HEAD + size, at);
        int64_t page = word_at(frame);
        if (code != SQLITE_OK || memcmp(frame + FRAME_SALT, head + LOG_SALT, SALT_BYTES) != 0)
            break;
        code = page > 0 ? rewrite(database, frame, size, (page - 1) * size) : SQLITE_OK;
        code = code == SQLITE_IOERR_SHORT_READ ? SQLITE_OK : code; /* It is not there yet. */
    }
    free(frame);
    return code == SQLITE_IOERR_SHORT_READ ? SQLITE_OK : code;
}

int64_t ebb_db_files_log_bytes(sqlite3 *handle)
{
    sqlite3_file *log = NULL;
    sqlite3_int64 bytes;
    sqlite3_file_control(handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log);
    return log != NULL && log->pMethods != NULL &&
                   log->pMethods->xFileSize(log, &bytes) == SQLITE_OK
               ? bytes
               : 0;
}

int ebb_db_files_rewrite(sqlite3 *handle)
{
    unsigned char head[LOG_HEAD];
    sqlite3_file *log = NULL, *database = NULL;
    sqlite3_file_control(handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log);
    sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&database);
    if (log == NULL || log->pMethods == NULL || database->pMethods == NULL)
        return SQLITE_OK; /* It is in memory. */
    int code = rewrite(log, head, LOG_HEAD, 0);
    if (code == SQLITE_IOERR_SHORT_READ)
        return SQLITE_OK; /* The log is empty. */
    if (code == SQLITE_OK)
        code = rewrite_frames(log, database, head);
    if (code == SQLITE_OK)
        code = log->pMethods->xSync(log, SQLITE_SYNC_NORMAL);
    return code == SQLITE_OK ? database->pMethods->xSync(database, SQLITE_SYNC_NORMAL) : code;
}
