#include "progress/threads.h"

#include <sched.h>
#include <sys/eventfd.h>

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

bool hem_threads_sleep(hem_net *net, const hem_condition *condition, void *arg,
                       const hem_events *events, const struct timespec *longest)
{
    hem_threads *const threads = &net->threads;
    const char *const call = net->call;
    sleeper self = {.condition = condition, .arg = arg};
    rouse(net, false);
    hem_list_append(&threads->sleepers, &self.node);
    hem_gate_let_go(&net->gate);
    hem_events_sleep(events, threads->bell, longest);
    hem_gate_come_back(&net->gate);
    net->call = call;
    const bool rung = hem_list_empty(&self.node);
    hem_list_remove(&self.node);
    if (rung && --threads->rung == 0)
        eventfd_read(threads->bell, &(eventfd_t){0});
    return rung;
}
