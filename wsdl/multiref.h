/* SOAP encoding's references, by which Axis sends values apart from the call. */
#ifndef EBB_WSDL_MULTIREF_H
#define EBB_WSDL_MULTIREF_H

#include "wsdl/xml.h"

/* Gives each element of `operation` that has href="#ID" the content of the element of `body` that
 * has id="ID". Values are shared, not copied, but the tree as a reader walks it is held to the
 * limits of a request. */
enum ebb_status ebb_multiref_resolve(struct ebb_xml *body, struct ebb_xml *operation,
                                     struct ebb_error *error);

#endif
