/* A kind of memory that stands in for a GPU's: its pointers fault when the host touches them, and
   its copies complete late. A program that uses it links $(DEVICE_LIBS). */
#ifndef TESTS_DEVICE_H
#define TESTS_DEVICE_H

#include <hem.h>

/* From now on this is the GPU of the team's world. With TEST_NO_IPC set, ranks cannot share it. */
void device_install(hem_team *team);

/* Aligned to 64 bytes. All that is allocated lasts until device_free_all, and is at most 1 GiB. */
void *device_new(size_t bytes);
void device_free_all(void);

/* Where the test itself may read and write what `data` points to. A host pointer stays as it is. */
void *device_view(const void *data);

#endif
