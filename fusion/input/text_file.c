#include "fusion/input/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"

enum { READ_BYTES = 64 * 1024, MOST_GROWTH = 4 };

struct ebb_text_file {
    int descriptor;
    bool owns_descriptor;
    off_t start; /* Standard input may have been read in part. */
    struct ebb_file_facts facts;
    const char *encoding;
    iconv_t converter; /* NULL without an encoding. */
    size_t kept;       /* The bytes at the start of `raw` that await conversion. */
    char raw[READ_BYTES];
    char converted[READ_BYTES * MOST_GROWTH];
};

static enum ebb_status open_converter(const char *encoding, iconv_t *converter,
                                      struct ebb_error *error)
{
    iconv_t opened = iconv_open("UTF-8", encoding);
    if ((intptr_t)opened == -1)
        return ebb_fail(
            error, EBB_INVALID,
            "unknown encoding \"%.80s\"; write such as windows-1252 or UTF-16 (iconv -l "
            "lists them)",
            encoding);
    *converter = opened;
    return EBB_OK;
}

enum ebb_status ebb_encoding_check(const char *encoding, struct ebb_error *error)
{
    iconv_t converter;
    EBB_TRY(open_converter(encoding, &converter, error));
    iconv_close(converter);
    return EBB_OK;
}

static enum ebb_status start(struct ebb_text_file *file, const char *path, struct ebb_error *error)
{
    struct stat facts;
    file->owns_descriptor = strcmp(path, "-") != 0;
    file->descriptor = file->owns_descriptor ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
    if (file->descriptor < 0 || fstat(file->descriptor, &facts) != 0)
        return ebb_fail(error, EBB_NOT_FOUND, "%s", strerror(errno));
    if (S_ISREG(facts.st_mode) && (file->start = lseek(file->descriptor, 0, SEEK_CUR)) >= 0)
        file->facts = (struct ebb_file_facts){true, facts.st_size - file->start,
                                              .modified = facts.st_mtim.tv_sec * INT64_C(1000) +
                                                          facts.st_mtim.tv_nsec / 1000000};
    return file->encoding != NULL ? open_converter(file->encoding, &file->converter, error)
                                  : EBB_OK;
}

enum ebb_status ebb_text_file_open(const char *path, const char *encoding,
                                   struct ebb_text_file **file, struct ebb_error *error)
{
    *file = ebb_alloc(sizeof **file);
    (*file)->encoding = encoding;
    enum ebb_status status = start(*file, path, error);
    if (status != EBB_OK)
        ebb_text_file_close(file);
    return status;
}

void ebb_text_file_close(struct ebb_text_file **file)
{
    if (*file == NULL)
        return;
    if ((*file)->converter != NULL)
        iconv_close((*file)->converter);
    if ((*file)->owns_descriptor && (*file)->descriptor >= 0)
        close((*file)->descriptor);
    free(*file);
    *file = NULL;
}

static enum ebb_status convert(struct ebb_text_file *file, bool at_end, struct ebb_text *piece,
                               struct ebb_error *error)
{
    char *in = file->raw, *out = file->converted;
    size_t room = sizeof file->converted;
    bool stopped = iconv(file->converter, &in, &file->kept, &out, &room) == (size_t)-1;
    if (stopped && (errno == EILSEQ || (errno == EINVAL && at_end)))
        return ebb_fail(error, EBB_INVALID, "byte %lld is not %.80s, which --encoding says",
                        (long long)file->facts.position - (long long)file->kept + 1,
                        file->encoding);
    /* Some converters hold a letter back, in case an accent follows. There is room for it. */
    if (at_end)
        (void)iconv(file->converter, NULL, NULL, &out, &room);
    memmove(file->raw, in, file->kept);
    *piece = (struct ebb_text){file->converted, (size_t)(out - file->converted)};
    return EBB_OK;
}

enum ebb_status ebb_text_file_read(struct ebb_text_file *file, struct ebb_text *piece,
                                   struct ebb_error *error)
{
    ssize_t length;
    do {
        length = read(file->descriptor, file->raw + file->kept, sizeof file->raw - file->kept);
        if (length < 0)
            return ebb_fail(error, EBB_IO, "%s", strerror(errno));
        file->facts.position += length;
        *piece = (struct ebb_text){file->raw, (size_t)length};
        if (file->converter != NULL) {
            file->kept += (size_t)length;
            EBB_TRY(convert(file, length == 0, piece, error));
        }
    } while (length > 0 && piece->length == 0);
    return EBB_OK;
}

bool ebb_text_file_is_ready(const struct ebb_text_file *file, int ms)
{
    struct pollfd ready = {.fd = file->descriptor, .events = POLLIN};
    return file->facts.is_regular || poll(&ready, 1, ms) != 0;
}

enum ebb_status ebb_text_file_rewind(struct ebb_text_file *file, struct ebb_error *error)
{
    if (lseek(file->descriptor, file->start, SEEK_SET) < 0)
        return ebb_fail(error, EBB_IO, "%s", strerror(errno));
    file->facts.position = 0;
    file->kept = 0;
    if (file->converter == NULL)
        return EBB_OK;
    iconv_close(file->converter); /* A reset would not look for a byte order mark again. */
    file->converter = NULL;
    return open_converter(file->encoding, &file->converter, error);
}

struct ebb_file_facts ebb_text_file_facts(const struct ebb_text_file *file)
{
    return file->facts;
}
