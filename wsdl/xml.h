/* A read-only tree of XML elements, built with gSOAP's element-level calls. */
#ifndef EBB_WSDL_XML_H
#define EBB_WSDL_XML_H

#include "core/arena.h"
#include "wsdl/screen.h"

struct ebb_xml_attribute {
    const char *name; /* With its prefix. */
    const char *value;
    const struct ebb_xml_attribute *next;
};

struct ebb_xml {
    const char *name;          /* Without its prefix. */
    const char *namespace_uri; /* Empty for none. */
    struct ebb_text text;      /* Clean. Space that only lays out children is left out. */
    const struct ebb_xml_attribute *attributes;
    struct ebb_xml *children;
    struct ebb_xml *next;
    bool nil;
};

/* One gSOAP context, which belongs to one thread. */
struct ebb_soap_parser;

struct ebb_soap_parser *ebb_soap_parser_new(void);
void ebb_soap_parser_free(struct ebb_soap_parser **parser);

/* The tree lives in `arena`. */
enum ebb_status ebb_xml_parse(struct ebb_soap_parser *parser, struct ebb_text document,
                              enum ebb_xml_doctype doctype, struct ebb_arena *arena,
                              struct ebb_xml **root, struct ebb_error *error);

/* The same for a document that came as the text of an argument. It needs no parser. */
enum ebb_status ebb_xml_parse_embedded(struct ebb_text document, struct ebb_arena *arena,
                                       struct ebb_xml **root, struct ebb_error *error);

#endif
