/* What a worker sleeps on. A TCP interface has an epoll descriptor, which UCX puts into two other
   sets: the worker's and its own thread's. The kernel then visits both for every packet, which is
   3% of a short message's time. So a stand-in keeps it out of them while nobody waits there. */
#ifndef HEM_UCX_EVENTS_H
#define HEM_UCX_EVENTS_H

#include <stdbool.h>
#include <time.h>
#include <ucp/api/ucp.h>

enum { HEM_MOST_APART = 16 }; /* further interfaces stay as UCX has them */

typedef struct {
    int fd;                    /* the worker's */
    int apart[HEM_MOST_APART]; /* of interfaces, which that does not watch */
    int count, joined;         /* the first so many it does, after all */
} hem_events;

/* When libhem loads. */
void hem_events_interpose(void);
/* ucp_worker_create, which also fills in the events. */
ucs_status_t hem_events_open(hem_events *events, ucp_context_h context,
                             const ucp_worker_params_t *params, ucp_worker_h *worker);
/* Until the worker has an event, `bell` is readable, or the time is up. Events may be NULL, and the
   bell -1. */
void hem_events_sleep(const hem_events *events, int bell, const struct timespec *longest);
/* One descriptor for all events from now on, or -1 with errno set. */
int hem_events_join(hem_events *events);

#endif
