/* Rank, size, and a store of records: all that hem asks of whoever started it. */
#ifndef HEM_BOOT_BOOT_H
#define HEM_BOOT_BOOT_H

#include "boot/callback.h"

typedef struct {
    int rank, size;
    const hem_options *options;
    bool by_launcher;
    /* A record that was not collected can be fetched at any time, also after hem_init. */
    bool fetches_late;
    unsigned round;      /* the latest */
    hem_gathered latest; /* with no launcher */
} hem_boot;

/* Asks the options' callback, else the innermost launcher; with none, this process is the only
   rank. It may be called any number of times in a process. The options must last. */
hem_status hem_boot_open(const hem_options *options, hem_boot *boot);
/* Collective, and a barrier. Makes a record of any length, or none, this rank's for a new round.
   `collect` says that most will be fetched on each node. */
hem_status hem_boot_publish(hem_boot *boot, const void *record, size_t bytes, bool collect);
/* Collective. The latest round stays the latest. */
hem_status hem_boot_barrier(const hem_boot *boot);
/* A rank's record of the latest round. *bytes is the room, and becomes the length. */
hem_status hem_boot_fetch(const hem_boot *boot, int rank, void *record, size_t *bytes);
/* Frees what the latest round holds here. */
void hem_boot_release(hem_boot *boot);

typedef enum {
    HEM_RUN_FAILURE,   /* a failure begins on this rank, which has told no other yet */
    HEM_RUN_BYSTANDER, /* it has learnt of another's failure or death, and has yet to return */
    HEM_RUN_RECOVERED, /* takes either back */
    HEM_RUN_LEAVE      /* a failure, which also fails every barrier from now on */
} hem_run_news;

/* Lets hem_run name the rank that caused a failure, which is seldom the first to end. The first
   word since the last barrier counts. Any thread may call it, it never blocks, and under other
   launchers it does nothing. */
void hem_run_tell(hem_run_news news);

#endif
