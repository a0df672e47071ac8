/* SenML packs in JSON (RFC 8428). Each record with a value becomes an event with no topic. Its
 * source is the resolved name, and its parts are the resolved record without the time: n, u, one
 * of v, vs, vb and vd, s, and other fields. A number keeps its text unless a base is added. */
#ifndef EBB_FUSION_INPUT_SENML_H
#define EBB_FUSION_INPUT_SENML_H

#include "core/event_decode.h"

/* Whether `json`, a document or its start, is a pack. Only the first record is read. */
bool ebb_senml_recognise(struct ebb_text json);

/* Reads a whole pack. Relative times, and records without a time, count from `now`. A failure
 * names the record; those before it have been taken. */
enum ebb_status ebb_senml_decode(struct ebb_text pack, int64_t now, ebb_event_fn *take,
                                 void *context, struct ebb_error *error);

/* For a stream: give an ebb_decoder ebb_senml_resolve as its callback, with this as the context. */
struct ebb_senml;

struct ebb_senml *ebb_senml_new(int64_t now, ebb_event_fn *take, void *context);
void ebb_senml_free(struct ebb_senml **senml);
enum ebb_status ebb_senml_resolve(void *senml, struct ebb_event *record, struct ebb_error *error);

/* Whether any record so far has counted its time from `now`. */
bool ebb_senml_used_now(const struct ebb_senml *senml);

#endif
