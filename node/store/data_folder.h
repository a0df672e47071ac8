/* The folder that holds a node's data, locked against a second node. */
#ifndef EBB_NODE_STORE_DATA_FOLDER_H
#define EBB_NODE_STORE_DATA_FOLDER_H

#include "core/buffer.h"
#include "core/db.h"

#define EBB_DATABASE "ebbtide.db"
#define EBB_DATABASE_DRAFT "ebbtide.db.unfinished" /* While a backup is written. */

struct ebb_data_folder;

/* Creates the folder and the database if need be, and migrates every schema. */
enum ebb_status ebb_data_folder_open(const char *path, struct ebb_data_folder **folder,
                                     struct ebb_error *error);

/* Close every other connection first, so that the write-ahead log is folded in. */
void ebb_data_folder_close(struct ebb_data_folder **folder);

const char *ebb_data_folder_database(const struct ebb_data_folder *folder); /* Its path. */
struct ebb_db *ebb_data_folder_writer(const struct ebb_data_folder *folder);

/* Makes the folder with `mode`, and those above it, unless they exist. */
enum ebb_status ebb_make_folders(const char *path, unsigned mode, struct ebb_error *error);

/* Appends the path of a folder's file, in a form that SQLite takes as one. */
void ebb_data_file_path(struct ebb_buffer *out, const char *folder, const char *name);

#endif
