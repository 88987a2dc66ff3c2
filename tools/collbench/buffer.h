/* The memory that a collective works on. */
#ifndef COLLBENCH_BUFFER_H
#define COLLBENCH_BUFFER_H

#include <hem.h>

/* The tool reads and writes `host`, and hands `data` to hem. */
typedef struct {
    void *data;
    uint8_t *host;
    size_t bytes;
    bool on_gpu; /* where data lies */
} buffer;

buffer buffer_create(size_t bytes, bool on_gpu);
void buffer_free(buffer *self);
/* Copy all of host to data, and back. */
void buffer_upload(const buffer *self);
void buffer_download(const buffer *self);

#endif
