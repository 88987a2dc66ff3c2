/* Rebinds functions that loaded libraries import, in those libraries alone. */
#ifndef HEM_BASE_IMPORTS_H
#define HEM_BASE_IMPORTS_H

#include <stddef.h>

typedef struct {
    const char *name;
    void (*function)(void); /* of the import's own type */
} hem_import;

/* `libraries` is a pattern for their paths, as for fnmatch. */
void hem_imports_rebind(const char *libraries, const hem_import *imports, size_t count);

#endif
