/* Timing a rank's calls, plans and regions, for the profile's table and for the trace. A world has
   this only if it was asked for one of those. With threads, its lock guards all of it. */
#ifndef HEM_PROFILE_PROFILE_H
#define HEM_PROFILE_PROFILE_H

#include "profile/trace.h"

#include <pthread.h>

enum { HEM_DEEPEST_REGION = 64, HEM_KNOWN_CALLS = 128 };

/* A region under way, with its thread's sums at its beginning. */
typedef struct {
    hem_row *row;
    uint64_t began, waiting, bytes;
} hem_open_region;

/* One thread's. What a handler or a callback does in hem counts to the call that runs it. */
typedef struct hem_track {
    struct hem_track *next;
    pthread_t thread;
    unsigned depth; /* of calls; the rest is about the outermost */
    hem_event event;
    bool counts;             /* it begins a run, or is no plan's */
    bool in_vain;            /* it is a test that has found nothing */
    uint64_t mark;           /* when something last moved, or waiting was last added up */
    uint64_t unblamed;       /* of the waiting for event.awaited */
    uint64_t waiting, bytes; /* in all calls so far */
    size_t region_depth;
    hem_open_region regions[HEM_DEEPEST_REGION];
} hem_track;

typedef struct hem_profile {
    const hem_options *options;
    bool ended, warned;
    bool last_in_vain; /* of the trace's events, and no region has begun since */
    hem_track *track;  /* the thread's that was here last */
    hem_track first_track;
    hem_tally tally;
    hem_trace trace;
    hem_moment began;   /* by this rank's clock */
    double to_job_time; /* what must be added to that */
    uint64_t plans;
    struct {
        const char *call;
        hem_row *row;
    } known[HEM_KNOWN_CALLS];
} hem_profile;

/* After a failure too, the result is for hem_profile_free, which ignores NULL. */
hem_status hem_profile_create(const hem_options *options, hem_profile **result);
void hem_profile_free(hem_profile *profile);
hem_moment hem_moment_now(void);

/* The name of a call must last. */
hem_row *hem_profile_row_of(hem_profile *profile, const char *call);
/* Around a public call. */
void hem_profile_enter(hem_profile *profile, const char *call);
void hem_profile_leave(hem_profile *profile, hem_status status);
/* Between the two: the call goes into that row, and counts there or only takes time. */
void hem_profile_file_under(hem_profile *profile, hem_row *row, bool counts);
void hem_profile_add_bytes(hem_profile *profile, size_t bytes);
/* Something has moved just now; or else nothing has since the last of these two, while the call was
   waiting for a rank, or for HEM_NO_RANK. */
void hem_profile_moved(hem_profile *profile);
void hem_profile_waited(hem_profile *profile, int rank);
/* The second, after a test that has found nothing. */
void hem_profile_tested_in_vain(hem_profile *profile, int rank);

/* Only until it has ended. */
void hem_profile_begin_region(hem_profile *profile, const char *name);
void hem_profile_end_region(hem_profile *profile);

/* Ends all calls and regions that are under way, and records nothing more. */
void hem_profile_stop(hem_profile *profile);
/* Stops it, and writes the trace unless that has been done. */
void hem_profile_write_trace(hem_profile *profile, double to_job_time, const char *cause);

#endif
