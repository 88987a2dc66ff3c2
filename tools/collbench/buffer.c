#include "buffer.h"

#include "tool.h"

#include <stdlib.h>
#include <string.h>

buffer buffer_create(size_t bytes)
{
    return (buffer){.data = tool_alloc(bytes, "a buffer"),
                    .host = tool_alloc(bytes, "a buffer's copy"),
                    .bytes = bytes};
}

void buffer_free(buffer *self)
{
    free(self->data);
    free(self->host);
}

void buffer_upload(const buffer *self)
{
    memcpy(self->data, self->host, self->bytes);
}

void buffer_download(const buffer *self)
{
    memcpy(self->host, self->data, self->bytes);
}
