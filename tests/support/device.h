/* The tests' GPU. With $(DEVICE_LIBS) it is a test double: its pointers fault when the host touches
   them, and its work completes late. With $(CARD_LIBS) it is a real one. */
#ifndef TESTS_DEVICE_H
#define TESTS_DEVICE_H

#include <hem.h>

/* From now on this is the GPU of the team's world. With TEST_NO_IPC set, ranks cannot share the
   double. */
void device_install(hem_team *team);

/* Aligned to 64 bytes. All that is allocated lasts until device_free_all, and is at most 1 GiB.
   On a real GPU, TEST_KIND makes device_new give `managed` or `pinned` memory instead of plain. */
void *device_new(size_t bytes);
void *device_new_pinned(size_t bytes);
void device_free_all(void);

/* Where the test itself may read and write what `data` points to, until work next starts on the
   GPU. A host pointer stays as it is. */
void *device_view(const void *data);

/* Stream 0 is CUDA's default one, and the others do not wait for it. */
enum { DEVICE_STREAMS = 3 };
void *device_stream(int number);
/* A kernel that idles for so long, or until device_finish, and then copies. One to a stream. */
void device_launch_copy(void *stream, void *to, const void *from, size_t bytes,
                        unsigned milliseconds);
bool device_is_busy(void *stream);
/* Returns once nothing, of the test's or of hem's, is left to run. */
void device_finish(void);
/* The kernels that hem has launched so far. */
size_t device_launches(void);

#endif
