#include "net/threads.h"

#include "base/visit.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef struct {
    hem_list node; /* in no list once it has been rung */
    const hem_condition *condition;
    void *arg;
} sleeper;

static void rouse(hem_net *net, bool after_call)
{
    hem_threads *const threads = &net->threads;
    HEM_LIST_EACH (node, &threads->sleepers) {
        const sleeper *const other = HEM_CONTAINER(node, sleeper, node);
        const bool has_work =
            after_call && other->condition->background && !hem_list_empty(&net->hooks);
        if (net->fault.status == HEM_OK && !has_work &&
            other->condition->look(other->arg) == HEM_STILL)
            continue;
        hem_list_remove(node);
        if (threads->rung++ == 0)
            eventfd_write(threads->bell, 1);
    }
}

void hem_net_unlock(hem_net *net)
{
    if (net->options.threads && hem_gate_held_once(&net->gate))
        rouse(net, true);
    hem_gate_unlock(&net->gate);
}

void hem_threads_yield(hem_net *net)
{
    const char *const call = net->call;
    rouse(net, false);
    hem_gate_let_go(&net->gate);
    sched_yield();
    hem_gate_come_back(&net->gate);
    net->call = call;
}

bool hem_threads_sleep(hem_net *net, const hem_condition *condition, void *arg, int event_fd,
                       const struct timespec *longest)
{
    hem_threads *const threads = &net->threads;
    const char *const call = net->call;
    sleeper self = {.condition = condition, .arg = arg};
    struct pollfd events[] = {{.fd = threads->bell, .events = POLLIN},
                              {.fd = event_fd, .events = POLLIN}};
    rouse(net, false);
    hem_list_append(&threads->sleepers, &self.node);
    hem_gate_let_go(&net->gate);
    ppoll(events, HEM_LENGTH(events), longest, NULL);
    hem_gate_come_back(&net->gate);
    net->call = call;
    const bool rung = hem_list_empty(&self.node);
    hem_list_remove(&self.node);
    if (rung && --threads->rung == 0)
        eventfd_read(threads->bell, &(eventfd_t){0});
    return rung;
}

static hem_motion look_for_stop(void *arg)
{
    return ((const hem_threads *)arg)->background_stops ? HEM_READY : HEM_STILL;
}

/* A fault that ends its wait stays with the world, where the next call finds it. */
static void *work_in_background(void *arg)
{
    static const hem_condition stop = {.look = look_for_stop, .background = true};
    hem_net *const net = arg;
    hem_gate_lock(&net->gate);
    net->call = "the progress thread";
    (void)hem_wait_for(net, &stop, &net->threads);
    hem_net_unlock(net);
    return NULL;
}

hem_status hem_threads_start(hem_net *net)
{
    hem_threads *const threads = &net->threads;
    if (net->options.threads &&
        (threads->bell = HEM_VISIT(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) < 0)
        return HEM_FAIL(HEM_ERR_MEMORY, "no descriptor is left for threads (%m): raise ulimit -n");
    if (!net->options.progress_thread)
        return HEM_OK;
    /* The host's signals are for the host's threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(&threads->background, NULL, work_in_background, net);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return HEM_FAIL(HEM_ERR_MEMORY, "cannot start the progress thread (%s): raise ulimit -u",
                        strerror(failure));
    threads->has_background = true;
    pthread_setname_np(threads->background, "hem progress");
    return HEM_OK;
}

void hem_threads_stop(hem_net *net)
{
    hem_threads *const threads = &net->threads;
    if (threads->has_background) {
        hem_gate_lock(&net->gate);
        threads->background_stops = true;
        hem_net_unlock(net);
        pthread_join(threads->background, NULL);
    }
    if (threads->bell >= 0)
        close(threads->bell);
}
