/* The WSDLs, which are compiled in. */
#ifndef EBB_WSDL_DOCUMENTS_H
#define EBB_WSDL_DOCUMENTS_H

#include "core/buffer.h"

/* Appends wsdl/NAME.wsdl, with `service_url` as its address. Returns false, and appends nothing,
 * for any other name. */
bool ebb_wsdl_write(struct ebb_buffer *out, struct ebb_text name, struct ebb_text service_url);

#endif
