/* The HID directory: who is registered, at which node and endpoint. A node changes only its own
 * HIDs, and holds a copy of every other node's. The caller owns the transaction.
 * A HID passed in may have any spelling that Hydra reads; one that comes out is canonical. */
#ifndef EBB_NETMGR_DIRECTORY_H
#define EBB_NETMGR_DIRECTORY_H

#include "core/db.h"
#include "core/event.h"
#include "wsdl/hid.h"

enum {
    EBB_MAX_HIDS = 100000, /* Of one node. */
    EBB_NODE_KEY_BYTES = 32,
    EBB_MAX_DESCRIPTION_BYTES = 1024,
    EBB_MAX_ENDPOINT_BYTES = 2048,
};

extern const struct ebb_schema ebb_directory_schema;

struct ebb_directory {
    struct ebb_db *db;
    int64_t now;
    struct ebb_text address; /* This node's ip:port. */

    /* Called inside the transaction. Either may be NULL. */
    enum ebb_status (*on_removed)(struct ebb_db *db, struct ebb_text hid, struct ebb_error *error);
    enum ebb_status (*on_renewed)(struct ebb_db *db, struct ebb_text old_hid,
                                  struct ebb_text new_hid, struct ebb_error *error);
};

/* For a start: registers the node's own two HIDs, or brings their names and endpoints up to date,
 * and takes every other node as unreachable. `base_url` is such as http://127.0.0.1:8082. */
enum ebb_status ebb_directory_register_node(const struct ebb_directory *directory,
                                            struct ebb_text node_name, struct ebb_text base_url,
                                            struct ebb_error *error);

/* Always makes a new HID, even for a repeat. */
enum ebb_status ebb_directory_create(const struct ebb_directory *directory,
                                     struct ebb_text description, struct ebb_text endpoint,
                                     char hid[EBB_HID_SIZE], struct ebb_error *error);

/* The same, with `context` at `level`, from 1 to EBB_HID_LEVELS. Level 0 gives a plain HID. */
enum ebb_status ebb_directory_create_in_context(const struct ebb_directory *directory,
                                                int64_t context, int level,
                                                struct ebb_text description,
                                                struct ebb_text endpoint, char hid[EBB_HID_SIZE],
                                                struct ebb_error *error);

/* Makes a crypto HID with the attributes of a certificate (see certificates.h). */
enum ebb_status ebb_directory_create_certified(const struct ebb_directory *directory,
                                               struct ebb_text reference, struct ebb_text endpoint,
                                               char hid[EBB_HID_SIZE], struct ebb_error *error);

/* EBB_CONFLICT, naming the node, if the HID is another node's. */
enum ebb_status ebb_directory_refuse_remote(struct ebb_db *db, struct ebb_text hid,
                                            struct ebb_error *error);

/* Each of the next five gives EBB_NOT_FOUND for an unknown HID, and EBB_CONFLICT for one of the
 * node's own two or one of another node. This one leaves a field with NULL bytes as it is. */
enum ebb_status ebb_directory_update(const struct ebb_directory *directory, struct ebb_text hid,
                                     struct ebb_text description, struct ebb_text endpoint,
                                     struct ebb_error *error);

/* Replaces those of a crypto HID and of its certificate. EBB_CONFLICT for a plain HID. */
enum ebb_status ebb_directory_set_attributes(const struct ebb_directory *directory,
                                             struct ebb_text hid, const struct ebb_part *attributes,
                                             size_t count, struct ebb_error *error);

/* Gives the entry a new HID, which has `context` at `level`, in place of its old one. */
enum ebb_status ebb_directory_renew(const struct ebb_directory *directory, struct ebb_text hid,
                                    int64_t context, int level, char renewed[EBB_HID_SIZE],
                                    struct ebb_error *error);

/* Copies the entry to a further HID, which has `context` one level up. */
enum ebb_status ebb_directory_add_context(const struct ebb_directory *directory,
                                          struct ebb_text hid, int64_t context,
                                          char added[EBB_HID_SIZE], struct ebb_error *error);

enum ebb_status ebb_directory_remove(const struct ebb_directory *directory, struct ebb_text hid,
                                     struct ebb_error *error);

/* Spares the node's own two, and those of other nodes. */
enum ebb_status ebb_directory_remove_all(const struct ebb_directory *directory,
                                         struct ebb_error *error);

struct ebb_directory_node {
    struct ebb_text key; /* EBB_NODE_KEY_BYTES opaque bytes. */
    const char *name;
    const char *address; /* Its HTTP ip:port, for getIPbyHID. */
    bool reachable;
};

struct ebb_hid_entry {
    struct ebb_text hid;
    struct ebb_text description;
    struct ebb_text endpoint;
    const struct ebb_part *attributes; /* Only a crypto HID has any. */
    size_t attribute_count;
    int64_t created;
    bool own; /* It is this node's Network Manager or Event Manager. */
    bool remote;
    struct ebb_directory_node node; /* Of a local HID, only `reachable` is set. */
};

/* The entry is valid during the call. Returning false ends the search. */
typedef bool ebb_hid_fn(void *context, const struct ebb_hid_entry *entry);

enum ebb_hid_search {
    EBB_FIND_ALL,         /* The text is ignored. */
    EBB_FIND_HID,         /* The text is a HID. */
    EBB_FIND_DESCRIPTION, /* The text is a description, in which '*' is a wildcard. */
    EBB_FIND_ATTRIBUTES,  /* The text is a query such as ((PID==x)&&(SID==y)). */

    /* The text is a description without wildcards. The newest comes first even if it is
     * unreachable, so that an outage delays its events and does not hand them to another. */
    EBB_FIND_SUBSCRIBER,
};

/* Visits what matches in the whole network: reachable HIDs before the others, newest first. */
enum ebb_status ebb_directory_find(const struct ebb_directory *directory,
                                   enum ebb_hid_search search, struct ebb_text text,
                                   ebb_hid_fn *visit, void *context, struct ebb_error *error);

/* The same among this node's HIDs. */
enum ebb_status ebb_directory_find_here(const struct ebb_directory *directory,
                                        enum ebb_hid_search search, struct ebb_text text,
                                        ebb_hid_fn *visit, void *context, struct ebb_error *error);

/* Where a call to a HID has to go. */
struct ebb_hid_place {
    char hid[EBB_HID_SIZE];
    bool remote;
    bool own;                                  /* As in an entry. */
    char endpoint[EBB_MAX_ENDPOINT_BYTES + 1]; /* If local. As it was given, so maybe no URL. */
    char node_key[EBB_NODE_KEY_BYTES];         /* If remote. */
    char node_name[128];                       /* If remote. For messages; it may be cut. */
};

/* Takes the first HID that ebb_directory_find would visit, or gives EBB_NOT_FOUND. */
enum ebb_status ebb_directory_locate(struct ebb_db *db, enum ebb_hid_search search,
                                     struct ebb_text text, struct ebb_hid_place *place,
                                     struct ebb_error *error);

/* Nodes share their HIDs as pages, each of which replaces its predecessor whole. */
enum { EBB_DIRECTORY_PAGES = 64, EBB_MAX_PAGE_BYTES = 16 * 1024 * 1024 };

/* Each of this node's HIDs lies in one page. A stamp is 0 while its page has never held a HID, and
 * changes whenever the content does. */
enum ebb_status ebb_directory_page_stamps(struct ebb_db *db, int64_t stamps[EBB_DIRECTORY_PAGES],
                                          struct ebb_error *error);

/* Appends the page's HIDs, without keys or certificate references. It only reads. What would pass
 * EBB_MAX_PAGE_BYTES is left out, and `*omitted` is set to the number of such HIDs. */
enum ebb_status ebb_directory_export_page(struct ebb_db *db, unsigned page, struct ebb_buffer *out,
                                          size_t *omitted, struct ebb_error *error);

/* Takes the whole list of other nodes, and writes only what differs. The HIDs of a node that is not
 * in it are removed, with on_removed. */
enum ebb_status ebb_directory_set_nodes(const struct ebb_directory *directory,
                                        const struct ebb_directory_node *nodes, size_t count,
                                        struct ebb_error *error);

/* Replaces one page of a listed node; no bytes at all are an empty page. Calls on_removed for each
 * HID that has gone, and on_renewed for one that renewHID replaced. EBB_INVALID, for unsound bytes
 * or an unlisted node, changes nothing. A HID that this node or another holds already is not taken
 * over: the second claim stays hidden for as long as the first one lasts. */
enum ebb_status ebb_directory_import_page(const struct ebb_directory *directory,
                                          struct ebb_text key, unsigned page, struct ebb_text bytes,
                                          struct ebb_error *error);

#endif
