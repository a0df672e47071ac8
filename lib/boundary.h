/* What crosses between a host and the internal code: results, settings, the locale and events. */
#ifndef EBB_LIB_BOUNDARY_H
#define EBB_LIB_BOUNDARY_H

#include <locale.h>

#include "core/event.h"
#include "lib/ebbtide.h"

/* `error` is read only if `status` is a failure. */
ebb_result ebb_result_of(enum ebb_status status, const struct ebb_error *error,
                         ebb_failure *failure);
ebb_result ebb_result_with(ebb_result result, const char *message, ebb_failure *failure);

/* Fails for a name that `known` lacks. That list ends with NULL. */
enum ebb_status ebb_setting_check_names(const ebb_setting *settings, const char *const *known,
                                        struct ebb_error *error);

/* The last value given, or NULL. */
const char *ebb_setting_value(const ebb_setting *settings, const char *name);

/* The internal code reads and writes numbers with a point, whatever the host's locale. Pass the
 * result to uselocale before returning to the host. */
locale_t ebb_enter_c_locale(void);

/* Checks a host's event as a node checks a publisher's. `checked` borrows from it. */
enum ebb_status ebb_event_admit(const struct ebb_event *event, struct ebb_event *checked,
                                struct ebb_error *error);

#endif
