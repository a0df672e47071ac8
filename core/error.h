/* A failure is a status, which callers act on, and a message, which people read. */
#ifndef EBB_CORE_ERROR_H
#define EBB_CORE_ERROR_H

enum ebb_status {
    EBB_OK,
    EBB_INVALID,   /* The input is wrong; sending it again will not help. */
    EBB_TOO_LARGE, /* The input is past a stated limit. */
    EBB_NOT_FOUND,
    EBB_CONFLICT,
    EBB_BUSY, /* A queue is full; try again. */
    EBB_FULL, /* The quota or the disk is. */
    EBB_IO,
    EBB_DENIED, /* By the policy. */
};

struct ebb_error {
    enum ebb_status status;
    char message[1024]; /* Always clean text (see text.h), whatever it quotes. */
};

void ebb_error_set(struct ebb_error *error, enum ebb_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Records a failure and yields `status`. A macro, so that static analysis sees it is not EBB_OK. */
#define ebb_fail(error, status, ...)                                                               \
    (ebb_error_set((error), (status), __VA_ARGS__), (enum ebb_status)(status))

/* Puts "CONTEXT: " before the recorded message and returns the recorded status. */
enum ebb_status ebb_wrap(struct ebb_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns from the calling function unless `call` gives EBB_OK. Only where nothing is held. */
#define EBB_TRY(call)                                                                              \
    do {                                                                                           \
        enum ebb_status tried = (call);                                                            \
        if (tried != EBB_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

#endif
