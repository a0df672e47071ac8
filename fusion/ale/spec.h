/* An ECSpec: which readers to listen to, when a cycle starts and ends, and what to report.
 * A spec is checked when it is read, and is read-only from then on. */
#ifndef EBB_FUSION_ALE_SPEC_H
#define EBB_FUSION_ALE_SPEC_H

#include "fusion/ale/trigger.h"
#include "fusion/epc/pattern.h"
#include "wsdl/xml.h"

#define EBB_ALE_NAMESPACE "urn:epcglobal:ale:xsd:1"

enum { EBB_ALE_MAX_SPEC_BYTES = 128 * 1024, EBB_ALE_MAX_REPORTS = 64, EBB_ALE_MAX_FIELDS = 16 };

struct ebb_ale_triggers {
    struct ebb_ale_trigger *items;
    size_t count;
};

/* Times are in milliseconds, and 0 where they are not set. */
struct ebb_ale_boundary {
    struct ebb_ale_triggers start;
    struct ebb_ale_triggers stop;
    int64_t repeat_period;
    int64_t duration;
    int64_t stable_set_interval;
    bool when_data_available;
};

struct ebb_ale_filter {
    const struct ebb_ale_filter *next;
    bool includes; /* One of the patterns must match; otherwise none may. */
    struct ebb_epc_pattern_list patterns;
};

/* An entry of an output's fieldList. */
struct ebb_ale_field {
    struct ebb_text name;
    struct ebb_text fieldname;
    bool has_value; /* Only the EPC is known of a tag. */
    enum ebb_epc_form form;
    const char *format; /* ALE's name for `form`. */
    bool includes_fieldspec;
};

enum ebb_ale_set { EBB_ALE_CURRENT, EBB_ALE_ADDITIONS, EBB_ALE_DELETIONS };

struct ebb_ale_report_spec {
    struct ebb_text name;
    enum ebb_ale_set set;
    bool if_empty;
    bool only_on_change;
    const struct ebb_ale_filter *filters; /* All must hold. */
    struct ebb_epc_pattern_list groups;
    bool includes_epc, includes_tag, includes_raw_hex, includes_raw_decimal, includes_count;
    bool includes_timestamps;
    struct ebb_ale_field *fields;
    size_t field_count;
};

struct ebb_ale_spec {
    struct ebb_text *readers;
    size_t reader_count;
    struct ebb_ale_boundary boundary;
    struct ebb_ale_report_spec *reports;
    size_t report_count;
    bool include_in_reports;

    /* As XML that is valid by the schema, for an element of any name. A NUL follows each. */
    struct ebb_text attributes;
    struct ebb_text content;
    struct ebb_text document; /* The two in an ECSpec element. */

    struct ebb_arena arena; /* Holds all of the above. */
};

/* On success `*spec` is the caller's, and borrows nothing. The error is the reason for an
 * ECSpecValidationException. Whether the readers exist is the caller's to check. */
enum ebb_status ebb_ale_spec_read(const struct ebb_xml *element, int64_t now,
                                  struct ebb_ale_spec **spec, struct ebb_error *error);
enum ebb_status ebb_ale_spec_parse(struct ebb_text document, int64_t now,
                                   struct ebb_ale_spec **spec, struct ebb_error *error);
void ebb_ale_spec_free(struct ebb_ale_spec **spec);

bool ebb_ale_report_admits(const struct ebb_ale_report_spec *report,
                           const struct ebb_epc_fields *tag);

/* Whether any report depends on the cycle before. */
bool ebb_ale_spec_looks_back(const struct ebb_ale_spec *spec);

#endif
