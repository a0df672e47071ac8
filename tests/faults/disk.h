/* A disk that can fail, preloaded into the real program. disk.py drives it.
 *
 * The program's own files play the kernel's cache. What a power cut would spare is kept apart, in
 * the folder $FAULTY_DISK/medium, under each file's inode number:
 *
 *   N          the file as of its last sync; for a folder, lines of "INODE NAME"
 *   N.pending  the changes since then, each a `struct change` followed by its bytes
 *   N.cached   a link to the file itself, so that its number is never used again
 *
 * Only what lies under $FAULTY_DISK/files is affected. */
#ifndef EBB_TESTS_FAULTS_DISK_H
#define EBB_TESTS_FAULTS_DISK_H

#include <stdbool.h>
#include <stdint.h>

enum operation { WRITE = 1, SYNC = 2 };

struct change {
    int64_t offset;
    int64_t length; /* TRUNCATION cuts the file at `offset`. */
};

enum { TRUNCATION = -1 };

bool disk_holds(const char *path);

/* Gives the inode number by which the calls below know the file. */
uint64_t disk_adopt(const char *path);

/* Counts an operation, and gives the errno with which it is to fail, or 0. If the power is to fail
 * here, it does not return. */
int disk_attempt(enum operation operation);

void disk_note(uint64_t file, struct change change, const void *bytes);

/* A failed sync loses the pending changes, and no later one brings them back: Linux marks the pages
 * clean although it could not write them. */
void disk_settle(uint64_t file, bool is_synced);

/* For a folder, or a file whose changes were not noted: all that it now has is safe. */
void disk_snapshot(const char *path);

#endif
