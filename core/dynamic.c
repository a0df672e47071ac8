#include "core/dynamic.h"

#include <dlfcn.h>
#include <string.h>

enum ebb_status ebb_dynamic_load(const char *file, const char *names, void *pointers,
                                 struct ebb_error *error)
{
    void *library = dlopen(file, RTLD_NOW);
    if (library == NULL)
        return ebb_fail(error, EBB_IO, "%s; install the package that has it", dlerror());
    for (char *next = pointers; *names != '\0'; names += strlen(names) + 1) {
        void *function = dlsym(library, names);
        if (function == NULL)
            return ebb_fail(error, EBB_IO, "%s is too old: it lacks %s", file, names);
        next = mempcpy(next, (const void *)&function, sizeof function);
    }
    return EBB_OK;
}
