/* Libraries that are loaded at their first use, so that a node which does not use one pays no
 * memory for it and need not have it installed. Their headers still check every call:
 *
 *     #define FUNCTIONS(X) X(PQstatus) X(PQfinish)
 *     struct library { FUNCTIONS(EBB_DYNAMIC_POINTER) } library;
 *     EBB_TRY(ebb_dynamic_load("libpq.so.5", FUNCTIONS(EBB_DYNAMIC_NAME), &library, error));
 *     library.PQfinish(connection); */
#ifndef EBB_CORE_DYNAMIC_H
#define EBB_CORE_DYNAMIC_H

#include "core/error.h"

#define EBB_DYNAMIC_POINTER(function) __typeof__(function) *(function);
#define EBB_DYNAMIC_NAME(function) #function "\0"

/* Fills `pointers`, on any thread. The library stays loaded, so a second call is quick. */
enum ebb_status ebb_dynamic_load(const char *file, const char *names, void *pointers,
                                 struct ebb_error *error);

#endif
