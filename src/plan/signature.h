/* What a transfer is for, in few enough bits to ride with every chunk. Ranks that disagree about a
   call see so where their messages meet, and can name the other side. */
#ifndef HEM_PLAN_SIGNATURE_H
#define HEM_PLAN_SIGNATURE_H

#include "base/public.h"
#include "team/call.h"

typedef struct {
    hem_call call;
    hem_type type; /* 0: count is in bytes */
    hem_op op;
    int root; /* 0 where there is none */
    size_t count;
} hem_purpose;
#define HEM_BY_TRANSFER SIZE_MAX

uint64_t hem_signature(const hem_purpose *purpose, int team_size);
/* Numbers an alltoallv, in the bits of the type and the operator, which it lacks. */
uint64_t hem_signature_stamp(uint64_t signature, unsigned serial);
void hem_signature_describe(uint64_t signature, int team_size, char *text, size_t bytes);

#endif
