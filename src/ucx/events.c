#include "ucx/events.h"

#include "base/rebind.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/epoll.h>

/* For each descriptor that is kept apart, the set of UCX's thread, and otherwise 0. Higher ones
   stay as UCX has them. Relaxed: UCX's own locks order its uses of a descriptor. */
enum { DESCRIPTORS = 4096 };
static atomic_int threads_sets[DESCRIPTORS];

static _Thread_local hem_events *opening;

/* Any other kind of descriptor gives EINVAL. */
static bool is_epoll(int fd, int outside_it)
{
    return epoll_ctl(fd, EPOLL_CTL_DEL, outside_it, NULL) != 0 && errno == ENOENT;
}

/* UCX first gives an interface to its thread with no event asked for, and takes it from there last,
   before it closes the descriptor. In between, the thread waits only while the interface is idle.
 */
static int wrap_epoll_ctl(int set, int operation, int fd, struct epoll_event *event)
{
    if (fd < 0 || fd >= DESCRIPTORS)
        return epoll_ctl(set, operation, fd, event);
    if (opening && opening->count < HEM_MOST_APART && operation == EPOLL_CTL_ADD &&
        event->events == 0 && is_epoll(fd, set)) {
        opening->apart[opening->count++] = fd;
        atomic_store_explicit(&threads_sets[fd], set, memory_order_relaxed);
    }
    const int threads_set = atomic_load_explicit(&threads_sets[fd], memory_order_relaxed);
    if (threads_set == 0)
        return epoll_ctl(set, operation, fd, event);
    if (set != threads_set)
        return 0;
    epoll_ctl(set, EPOLL_CTL_DEL, fd, NULL);
    if (operation == EPOLL_CTL_DEL)
        atomic_store_explicit(&threads_sets[fd], 0, memory_order_relaxed);
    else if (event->events != 0)
        return epoll_ctl(set, EPOLL_CTL_ADD, fd, event);
    return 0;
}

void hem_events_interpose(void)
{
    hem_rebind("*/libucs[.-]*([!/])", &(hem_stand_in)HEM_STAND_IN(epoll_ctl), 1);
}

ucs_status_t hem_events_open(hem_events *events, ucp_context_h context,
                             const ucp_worker_params_t *params, ucp_worker_h *worker)
{
    *events = (hem_events){.fd = -1};
    opening = events;
    const ucs_status_t answer = ucp_worker_create(context, params, worker);
    opening = NULL;
    return answer == UCS_OK ? ucp_worker_get_efd(*worker, &events->fd) : answer;
}

void hem_events_sleep(const hem_events *events, int bell, const struct timespec *longest)
{
    struct pollfd watched[2 + HEM_MOST_APART] = {
        {.fd = bell, .events = POLLIN}, {.fd = events ? events->fd : -1, .events = POLLIN}};
    nfds_t count = 2;
    for (int i = 0; events && i < events->count; i++)
        watched[count++] = (struct pollfd){.fd = events->apart[i], .events = POLLIN};
    ppoll(watched, count, longest, NULL);
}

int hem_events_join(hem_events *events)
{
    struct epoll_event readable = {.events = EPOLLIN};
    for (; events->joined < events->count; events->joined++)
        if (epoll_ctl(events->fd, EPOLL_CTL_ADD, events->apart[events->joined], &readable) != 0)
            return -1;
    return events->fd;
}
