#ifndef EBB_TESTS_FUZZ_DATABASE_H
#define EBB_TESTS_FUZZ_DATABASE_H

#include "core/db.h"

/* A node's empty tables, in memory. The caller closes it. */
struct ebb_db *database_new(void);

#endif
