#include "node/network/key_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

#define NAME EBB_KEY_FILE
#define DRAFT "node.key.new"
#define HEADING "ebbtide-key-1 "

enum { FILE_BYTES = 256 };

/* It is whole and synced before it has its name, so a crash leaves either all of it or none. */
static bool create(int folder)
{
    struct ebb_key seed;
    char hex[2 * EBB_KEY_BYTES + 1];
    randombytes_buf(seed.bytes, sizeof seed.bytes);
    int file = openat(folder, DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool made = file >= 0 &&
                dprintf(file, HEADING "%s\n",
                        sodium_bin2hex(hex, sizeof hex, seed.bytes, sizeof seed.bytes)) > 0 &&
                fsync(file) == 0 && renameat(folder, DRAFT, folder, NAME) == 0 &&
                fsync(folder) == 0;
    if (file >= 0)
        close(file);
    return made;
}

static ssize_t read_or_create(const char *path, char text[FILE_BYTES])
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    int file = openat(folder, NAME, O_RDONLY | O_CLOEXEC);
    if (file < 0 && errno == ENOENT && create(folder))
        file = openat(folder, NAME, O_RDONLY | O_CLOEXEC);
    ssize_t length = file >= 0 ? read(file, text, FILE_BYTES) : -1;
    if (file >= 0)
        close(file);
    close(folder);
    return length;
}

enum ebb_status ebb_key_file_open(const char *folder, struct ebb_key_pair *keys,
                                  struct ebb_error *error)
{
    char bytes[FILE_BYTES];
    struct ebb_key seed;
    size_t decoded = 0;
    ssize_t length = read_or_create(folder, bytes);
    if (length < 0)
        return ebb_fail(error, EBB_IO, "%s/" NAME ": %s", folder, strerror(errno));
    struct ebb_text text =
        ebb_text_trim(ebb_text_without_bom((struct ebb_text){bytes, (size_t)length}));
    if (!ebb_text_starts_with(text, HEADING) ||
        sodium_hex2bin(seed.bytes, sizeof seed.bytes, text.bytes + strlen(HEADING),
                       text.length - strlen(HEADING), NULL, &decoded, NULL) != 0 ||
        decoded != sizeof seed.bytes)
        return ebb_fail(error, EBB_INVALID,
                        "%s/" NAME " is damaged; restore it, or remove it and join again", folder);
    ebb_key_pair_from_seed(keys, &seed);
    return EBB_OK;
}
