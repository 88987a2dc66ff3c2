#include "buffer.h"

#include "gpu.h"
#include "tool.h"

#include <stdlib.h>
#include <string.h>

buffer buffer_create(size_t bytes, bool on_gpu)
{
    return (buffer){.data = (on_gpu ? gpu_alloc : tool_alloc)(bytes, "a buffer"),
                    .host = tool_alloc(bytes, "a buffer's copy"),
                    .bytes = bytes,
                    .on_gpu = on_gpu};
}

void buffer_free(buffer *self)
{
    (self->on_gpu ? gpu_free : free)(self->data);
    free(self->host);
}

static void copy(const buffer *self, void *to, const void *from)
{
    if (self->on_gpu)
        gpu_copy(to, from, self->bytes);
    else
        memcpy(to, from, self->bytes);
}

void buffer_upload(const buffer *self)
{
    copy(self, self->data, self->host);
}

void buffer_download(const buffer *self)
{
    copy(self, self->host, self->data);
}
