/* Who may use a world now. While the gate is open, a call passes it with two plain stores. Once it
   is guarded, which is for good, calls take the lock: that serves several threads, a broken world,
   and an abort from a thread that does not own the world. An observed gate is open, but sends calls
   by way of the profile. */
#ifndef HEM_PROGRESS_GATE_H
#define HEM_PROGRESS_GATE_H

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

typedef enum { HEM_GATE_FORKED, HEM_GATE_OPEN, HEM_GATE_OBSERVED, HEM_GATE_GUARDED } hem_gate_state;

typedef struct {
    atomic_int *state;  /* in a page that a forked child finds zeroed */
    atomic_bool inside; /* a call is under way; it means nothing with several threads */
    atomic_bool aborted, interrupted;
    pthread_mutex_t lock;
    _Atomic pthread_t holder;
    unsigned depth;           /* a handler's calls lie within the wait that runs it */
    unsigned calls;           /* counts the times that the lock was taken for one */
    atomic_uint queued;       /* threads that wait for the lock in order to begin a call */
    pthread_mutex_t aborting; /* held throughout hem_abort, so that the world outlasts it */
    char abort_text[HEM_TEXT_BYTES], interrupt_text[64];
} hem_gate;

/* On any result the caller ends with hem_gate_destroy. */
hem_status hem_gate_create(hem_gate *gate, bool guarded);
void hem_gate_destroy(hem_gate *gate);

void hem_gate_lock(hem_gate *gate);
/* True if this thread holds the lock, and the next unlock will let go of it. */
bool hem_gate_held_once(const hem_gate *gate);
/* Nothing if this thread does not hold it. */
void hem_gate_unlock(hem_gate *gate);
/* For a wait, which holds the lock once: lets go, and takes it again after those who queue. */
void hem_gate_let_go(hem_gate *gate);
void hem_gate_come_back(hem_gate *gate);

/* Guards the gate from any thread. Afterwards a call shows in `inside`, or takes the lock. */
void hem_gate_guard_from_outside(hem_gate *gate);

/* Relaxed: the state only picks a path, and the lock or `aborted` orders what lies on it. */
static inline hem_gate_state hem_gate_look(const hem_gate *gate)
{
    return (hem_gate_state)atomic_load_explicit(gate->state, memory_order_relaxed);
}

static inline void hem_gate_guard(hem_gate *gate)
{
    atomic_store_explicit(gate->state, HEM_GATE_GUARDED, memory_order_relaxed);
}

/* During hem_init, when no other thread can guard it. */
static inline void hem_gate_observe(hem_gate *gate)
{
    if (hem_gate_look(gate) == HEM_GATE_OPEN)
        atomic_store_explicit(gate->state, HEM_GATE_OBSERVED, memory_order_relaxed);
}

/* The store comes before the load for the compiler; hem_gate_guard_from_outside makes it so for the
   processor, at its own cost. */
static inline bool hem_gate_pass(hem_gate *gate)
{
    atomic_store_explicit(&gate->inside, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    const bool open = hem_gate_look(gate) == HEM_GATE_OPEN;
    atomic_signal_fence(memory_order_seq_cst);
    return open;
}

/* Release: all that the call did comes before an aborting thread takes the world over. */
static inline void hem_gate_leave(hem_gate *gate, bool still_inside)
{
    atomic_store_explicit(&gate->inside, still_inside, memory_order_release);
}

#endif
