/* Rank, size, and a store of records: all that hem asks of whoever started it. */
#ifndef HEM_BOOT_BOOT_H
#define HEM_BOOT_BOOT_H

#include "base/error.h"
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

/* These let hem_run name the rank that caused a failure, which is seldom the first to end. The rank
   on which a failure begins calls the first, before it tells any other. A rank that learns of
   another's failure or death calls the second, before its call returns. The first word since the
   last barrier counts. Any thread may call them, they never block, and under other launchers they
   do nothing. */
void hem_boot_tell_failure(void);
void hem_boot_tell_bystander(void);

#endif
