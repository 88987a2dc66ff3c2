/* From matches to the steps of a schedule. A pure function. */
#ifndef HEM_HALO_STEPS_H
#define HEM_HALO_STEPS_H

#include "halo/match.h"
#include "plan/schedule.h"

/* Adds one round, which carries this rank's matches from owners to wanters, or back. A field's
   reducer applies going back, and in a redistribution. Sorts the matches. */
void hem_halo_steps(const hem_coupling *couplings, size_t count, hem_matches *matches, int rank,
                    bool back, hem_schedule *schedule);

#endif
