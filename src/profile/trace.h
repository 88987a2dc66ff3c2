/* A rank's latest events, and their way into the job's file. Each rank adds its own under a lock on
   the file, so it needs no other rank, and a broken world can do the same. */
#ifndef HEM_PROFILE_TRACE_H
#define HEM_PROFILE_TRACE_H

#include "profile/tally.h"

/* Times are in ticks. */
typedef struct {
    hem_row *row;
    const char *call; /* NULL for a region */
    uint64_t began, ended, waiting, bytes;
    uint32_t calls; /* tests in a row that found nothing are one event */
    int awaited;    /* the rank that it last waited for, or HEM_NO_RANK */
    unsigned thread;
} hem_event;

/* One moment by two clocks. */
typedef struct {
    uint64_t ticks;
    double seconds;
} hem_moment;

typedef struct {
    hem_event *ring; /* NULL if there is no trace, or it has been written */
    uint64_t count, capacity;
    int descriptor;
} hem_trace;

/* Empties the file, so no rank may write before all have opened it. */
hem_status hem_trace_open(hem_trace *trace, const hem_options *options);
void hem_trace_close(hem_trace *trace);
/* Also closes it. The moments are on the job's clock. `cause` is that of a broken world, or NULL. A
   failure is logged. */
void hem_trace_write(hem_trace *trace, const hem_options *options, hem_moment first,
                     hem_moment last, const char *cause);

/* The capacity is a power of two. */
static inline hem_event *hem_trace_event(const hem_trace *trace, uint64_t number)
{
    return &trace->ring[number & (trace->capacity - 1)];
}

#endif
