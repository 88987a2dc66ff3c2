#include "progress/gate.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TRIES_BEFORE_SLEEPING = 64, MOST_COURTESIES = 16 };

hem_status hem_gate_create(hem_gate *gate, bool guarded)
{
    pthread_mutex_init(&gate->lock, NULL);
    pthread_mutex_init(&gate->aborting, NULL);
    void *const page =
        mmap(NULL, sizeof *gate->state, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return HEM_NO_MEMORY("a world");
    madvise(page, sizeof *gate->state, MADV_WIPEONFORK);
    gate->state = page;
    atomic_init(gate->state, guarded ? HEM_GATE_GUARDED : HEM_GATE_OPEN);
    return HEM_OK;
}

void hem_gate_destroy(hem_gate *gate)
{
    if (gate->state)
        munmap(gate->state, sizeof *gate->state);
    pthread_mutex_destroy(&gate->aborting);
    pthread_mutex_destroy(&gate->lock);
}

/* `holder` and `queued` order nothing: a thread can find its own name only if it wrote it, and the
   count is a hint. */
static bool is_holder(const hem_gate *gate)
{
    return pthread_equal(atomic_load_explicit(&gate->holder, memory_order_relaxed), pthread_self());
}

/* It is held for a moment at a time, and sleeping on it would take far longer. */
static void take(hem_gate *gate)
{
    unsigned tries = 0;
    while (pthread_mutex_trylock(&gate->lock) != 0) {
        if (++tries == TRIES_BEFORE_SLEEPING) {
            pthread_mutex_lock(&gate->lock);
            break;
        }
        sched_yield();
    }
    atomic_store_explicit(&gate->holder, pthread_self(), memory_order_relaxed);
    gate->depth = 1;
}

void hem_gate_lock(hem_gate *gate)
{
    if (is_holder(gate)) {
        gate->depth++;
        return;
    }
    atomic_fetch_add_explicit(&gate->queued, 1, memory_order_relaxed);
    take(gate);
    atomic_fetch_sub_explicit(&gate->queued, 1, memory_order_relaxed);
    gate->calls++;
}

bool hem_gate_held_once(const hem_gate *gate)
{
    return is_holder(gate) && gate->depth == 1;
}

void hem_gate_unlock(hem_gate *gate)
{
    if (is_holder(gate) && --gate->depth == 0)
        hem_gate_let_go(gate);
}

void hem_gate_let_go(hem_gate *gate)
{
    atomic_store_explicit(&gate->holder, (pthread_t){0}, memory_order_relaxed);
    pthread_mutex_unlock(&gate->lock);
}

void hem_gate_come_back(hem_gate *gate)
{
    for (int i = 0;
         i < MOST_COURTESIES && atomic_load_explicit(&gate->queued, memory_order_relaxed) > 0; i++)
        sched_yield();
    take(gate);
}

void hem_gate_guard_from_outside(hem_gate *gate)
{
    hem_gate_guard(gate);
    /* A fence on every thread. Where the call is denied, time drains their stores. */
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0 ||
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
        usleep(10000);
}
