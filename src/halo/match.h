/* Halo geometry is one idea: intersect what a rank wants with what others own. These are pure
   functions; between them, records travel to the rank that their first member names. */
#ifndef HEM_HALO_MATCH_H
#define HEM_HALO_MATCH_H

#include "halo/layout.h"
#include "plan/schedule.h"

/* The two ends of one field of a plan: the same layout twice, except in a redistribution. */
typedef struct {
    hem_layout owner, wanter;
    bool redistributes;
    const hem_reducer *reducer;
    /* Across seams: the field that holds its values along each axis, and for a change of sign. */
    int partner[HEM_MAX_DIMS];
    const hem_reducer *negator, *subtracter;
    hem_id_matches ids; /* of a redistribution between unstructured grids */
} hem_coupling;

/* A box in one block's array; start counts from the block's first cell. */
typedef struct {
    int rank, block;
    int64_t start[HEM_MAX_DIMS];
} hem_side;

/* Cells that one rank wants and one rank owns. As a question to a directory it has no owner yet,
   and owner.start is where the cells lie in the grid. */
typedef struct {
    int to;
    int field, source; /* the wanter's and the owner's */
    hem_turn turn;
    uint8_t order[HEM_MAX_DIMS]; /* of the axes on the wire, slowest first: the wanter's own */
    uint8_t owners_fastest;      /* axis of several cells; the wanter's, until confirmed */
    hem_side wanter, owner;
    int64_t count[HEM_MAX_DIMS]; /* along the wanter's axes */
} hem_match;
typedef HEM_VEC(hem_match) hem_matches;

/* For the fields of a halo or reverse plan: refuses those that cannot cross their grid's seams, and
   gives the others their partners. */
hem_status hem_match_partners(hem_coupling *couplings, size_t count, hem_op op);
/* Adds what this rank wants of one field: as matches, addressed to both ends, where arithmetic
   tells the owner, and otherwise as questions. */
hem_status hem_match_wants(const hem_coupling *couplings, int field, int rank, hem_matches *matches,
                           hem_matches *questions);
/* Turns the questions that have reached this rank into matches. */
hem_status hem_match_answer(const hem_coupling *couplings, const hem_matches *questions,
                            hem_matches *matches);
/* In a redistribution matches go to their owner alone. This adds what only the owner knows, and
   addresses them to both ends. */
void hem_match_confirm(const hem_coupling *couplings, hem_matches *matches);
/* Adds one round, which carries this rank's matches from owners to wanters, or back. A field's
   reducer applies going back, and in a redistribution. Sorts the matches. */
void hem_halo_steps(const hem_coupling *couplings, size_t count, hem_matches *matches, int rank,
                    bool back, hem_schedule *schedule);

#endif
