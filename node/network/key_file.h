/* The seed of a node's keys, in DATA/node.key. It is kept out of the database, which other programs
 * may read. */
#ifndef EBB_NODE_NETWORK_KEY_FILE_H
#define EBB_NODE_NETWORK_KEY_FILE_H

#include "netmgr/overlay/keys.h"

#define EBB_KEY_FILE "node.key"

/* Makes the file if there is none. */
enum ebb_status ebb_key_file_open(const char *folder, struct ebb_key_pair *keys,
                                  struct ebb_error *error);

#endif
