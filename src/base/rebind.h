/* Giving another library stand-ins for functions that it imports, and nobody else. */
#ifndef HEM_BASE_REBIND_H
#define HEM_BASE_REBIND_H

#include <stddef.h>

typedef struct {
    const char *name;
    void (*function)(void); /* of the import's own type */
} hem_stand_in;

/* clang-format off */
#define HEM_STAND_IN(name) {#name, (void (*)(void))wrap_##name}
/* clang-format on */

/* In the loaded libraries whose paths match an extended glob. Returns how many it has rebound. */
size_t hem_rebind(const char *pattern, const hem_stand_in *stand_ins, size_t count);

#endif
