/* The waits that several folders share: for a post, and for credit. */
#ifndef HEM_PROGRESS_AWAIT_H
#define HEM_PROGRESS_AWAIT_H

#include "progress/wait.h"

/* Waits for it. `what` completes "waits for rank N to ...". The peer need only be inside hem. */
hem_status hem_post_await(hem_post *post, const char *what);

/* The same for bytes of a stream, which the peer has to send. */
hem_status hem_post_await_bytes(hem_post *post);

HEM_COLD hem_status hem_credit_await(hem_link *link, hem_traffic traffic, size_t bytes);
/* For traffic that is held back by other means: waits until the post has ended, or for as long as
   a starved sender does until it gets a loan. */
hem_status hem_credit_await_briefly(hem_post *post);

#endif
