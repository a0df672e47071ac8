/* A file or a pipe as pieces of UTF-8, whose start can be read a second time. */
#ifndef EBB_FUSION_INPUT_TEXT_FILE_H
#define EBB_FUSION_INPUT_TEXT_FILE_H

#include "core/text.h"

struct ebb_text_file;

struct ebb_file_facts {
    bool is_regular;
    int64_t size, position; /* In the file's own bytes. A pipe's size is 0. */
    int64_t modified;
};

/* Whether iconv knows the encoding. */
enum ebb_status ebb_encoding_check(const char *encoding, struct ebb_error *error);

/* "-" is standard input. Without an `encoding`, the bytes pass as they are. */
enum ebb_status ebb_text_file_open(const char *path, const char *encoding,
                                   struct ebb_text_file **file, struct ebb_error *error);
void ebb_text_file_close(struct ebb_text_file **file);

/* The next piece, valid until the next call; an empty one at the end. */
enum ebb_status ebb_text_file_read(struct ebb_text_file *file, struct ebb_text *piece,
                                   struct ebb_error *error);

/* Whether a read would start within `ms`. */
bool ebb_text_file_is_ready(const struct ebb_text_file *file, int ms);

/* Goes back to the start of a regular file. */
enum ebb_status ebb_text_file_rewind(struct ebb_text_file *file, struct ebb_error *error);

struct ebb_file_facts ebb_text_file_facts(const struct ebb_text_file *file);

#endif
