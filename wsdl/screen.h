/* Refuses the XML that gSOAP would misread or spend too much on. gSOAP does not match end tags,
 * turns bad bytes and unknown entities into other characters, obeys HTTP headers and gzip magic
 * where it expects XML, and applies no limit to what it skips. */
#ifndef EBB_WSDL_SCREEN_H
#define EBB_WSDL_SCREEN_H

#include "core/buffer.h"

enum {
    EBB_XML_MAX_ITEMS = 500000,   /* Elements and attributes in a document. */
    EBB_XML_MAX_ATTRIBUTES = 128, /* On an element and its ancestors. */
    EBB_XML_MAX_NAME_BYTES = 255,
    EBB_XML_MAX_ATTRIBUTE_BYTES = 1000,
};

enum ebb_xml_doctype {
    EBB_DOCTYPE_REFUSED,
    EBB_DOCTYPE_IGNORED, /* Unless it declares anything itself. Nothing is ever fetched. */
};

/* Accepts well-formed UTF-8 within the limits, and appends its root element to `root`, spelt so
 * that gSOAP reads it rightly. */
enum ebb_status ebb_xml_screen(struct ebb_text document, enum ebb_xml_doctype doctype,
                               struct ebb_buffer *root, struct ebb_error *error);

#endif
