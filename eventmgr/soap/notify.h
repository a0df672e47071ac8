/* The `notify` call to a subscriber. Hydra's releases disagree on its form, and a subscriber does
 * not say which it takes, so delivery tries the forms in order and moves on after a fault. */
#ifndef EBB_EVENTMGR_SOAP_NOTIFY_H
#define EBB_EVENTMGR_SOAP_NOTIFY_H

#include "core/event.h"
#include "wsdl/call.h"

/* Forms are numbered from 0, and the numbers are stored. */
enum { EBB_NOTIFY_FORMS = 4 };

/* The value of the SOAPAction header, with its quotes. */
const char *ebb_notify_action(int form);

/* Appends a whole envelope. `subscriber_namespace` is that of the subscribe request, or empty. */
void ebb_notify_write(struct ebb_buffer *out, int form, struct ebb_text subscriber_namespace,
                      const struct ebb_event *event);

enum ebb_notify_outcome { EBB_NOTIFY_ACCEPTED, EBB_NOTIFY_FAULT, EBB_NOTIFY_UNREADABLE };

/* Only a `notifyResponse` accepts, whatever it holds. Otherwise `why` says what came instead. */
enum ebb_notify_outcome ebb_notify_read_reply(struct ebb_soap_parser *parser, struct ebb_text body,
                                              struct ebb_error *why);

#endif
