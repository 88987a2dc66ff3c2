/* The user's byte streams. Arguments have been checked. */
#ifndef HEM_MSG_STREAM_H
#define HEM_MSG_STREAM_H

#include "msg/mailbox.h"

hem_status hem_stream_write(hem_mailbox *mailbox, hem_link *link, const char *data, size_t bytes);
/* Waits for at least one byte, and tells how many it took. */
hem_status hem_stream_read(hem_mailbox *mailbox, hem_link *link, char *data, size_t capacity,
                           size_t *bytes);

#endif
