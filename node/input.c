#include "node/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { READ_BYTES = 64 * 1024 };

const struct ebb_option ebb_input_options[] = {
    {"topic", "TOPIC", "The topic of events that name none"},
    {"source", "SOURCE", "The source of events that name none"},
    {NULL},
};

struct reading {
    const struct ebb_input *input;
    ebb_event_fn *take;
    void *context;
};

struct ebb_input ebb_input_from_args(const struct ebb_args *args)
{
    return (struct ebb_input){.topic = ebb_text_of(ebb_args_value(args, "topic")),
                              .source = ebb_text_of(ebb_args_value(args, "source"))};
}

static enum ebb_status complete(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct reading *reading = context;
    if (event->topic.length == 0)
        event->topic = reading->input->topic;
    if (event->topic.length == 0)
        return ebb_fail(error, EBB_INVALID, "the event has no \"topic\"; give one with --topic");
    if (event->source.length == 0)
        event->source = reading->input->source;
    EBB_TRY(ebb_event_complete(event, error));
    return reading->take(reading->context, event, error);
}

static enum ebb_status pump(struct reading *reading, int file, struct ebb_decoder *decoder,
                            struct ebb_error *error)
{
    char bytes[READ_BYTES];
    for (;;) {
        struct pollfd ready = {.fd = file, .events = POLLIN};
        if (reading->input->on_pause != NULL && poll(&ready, 1, 0) == 0)
            EBB_TRY(reading->input->on_pause(reading->context, error));
        ssize_t length = read(file, bytes, sizeof bytes);
        if (length < 0)
            return ebb_fail(error, EBB_IO, "%s", strerror(errno));
        if (length == 0)
            return ebb_decoder_finish(decoder, error);
        EBB_TRY(ebb_decoder_feed(decoder, (struct ebb_text){bytes, (size_t)length}, error));
    }
}

enum ebb_status ebb_input_read(const struct ebb_input *input, const char *path, ebb_event_fn *take,
                               void *context, struct ebb_error *error)
{
    if (ebb_text_check(input->source, error) != EBB_OK)
        return ebb_wrap(error, "--source");
    bool standard = strcmp(path, "-") == 0;
    int file = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return ebb_fail(error, EBB_NOT_FOUND, "%s: %s", path, strerror(errno));
    struct reading reading = {input, take, context};
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONELESS_IS_UTC, complete, &reading);
    enum ebb_status status = pump(&reading, file, decoder, error);
    ebb_decoder_free(&decoder);
    if (!standard)
        close(file);
    return status == EBB_OK ? EBB_OK : ebb_wrap(error, "%s", standard ? "standard input" : path);
}
