/* A page that a node's ranks share, on which the first to know writes why the world broke. Messages
   alone will not do: UCX holds them back while the peer computes or its queue is full, they are
   lost with the sender's worker, and over shared memory nothing shows that a worker has gone. */
#ifndef HEM_NET_NOTICE_H
#define HEM_NET_NOTICE_H

#include "base/error.h"

typedef struct hem_notice hem_notice;

/* Both give NULL where System V memory is not to be had, and the other calls accept that. The page
   lasts for as long as a process has it open. */
hem_notice *hem_notice_create(int *id);
hem_notice *hem_notice_open(int id);
void hem_notice_close(hem_notice *notice);

/* From any thread, or a signal handler. Only the first has an effect. */
void hem_notice_write(hem_notice *notice, hem_status status, const char *text);
/* HEM_OK while it is blank. */
hem_status hem_notice_read(const hem_notice *notice, const char **text);

#endif
