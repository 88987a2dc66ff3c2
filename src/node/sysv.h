/* System V segments. One lasts for as long as a process has it attached, so that a killed job
   leaves nothing behind, and ranks reach it from any PID or user namespace. */
#ifndef HEM_NODE_SYSV_H
#define HEM_NODE_SYSV_H

#include <stddef.h>

enum { HEM_NO_SEGMENT = -1 };

/* Zeroed. Both give NULL with errno set; the first then sets *id to HEM_NO_SEGMENT. */
void *hem_sysv_create(size_t bytes, int *id);
void *hem_sysv_attach(int id);
/* NULL is ignored. */
void hem_sysv_detach(const void *base);

#endif
