/* What a transfer is for, in few enough bits to ride with every chunk. Ranks that disagree about a
   call see so where their messages meet, and can name the other side. */
#ifndef HEM_PLAN_SIGNATURE_H
#define HEM_PLAN_SIGNATURE_H

#include "lane/lane.h"

typedef struct {
    hem_call call;
    hem_type type; /* 0: count is in bytes */
    hem_op op;
    int root; /* 0 where there is none */
    size_t count;
} hem_purpose;
#define HEM_BY_TRANSFER SIZE_MAX

/* From the top: call, type, operator, a bit for "hashed", then count and root as one number. */
enum {
    HEM_FIELD_BITS = 5,
    HEM_FIELDS_SHIFT = HEM_SIGNATURE_BITS - 3 * HEM_FIELD_BITS,
    HEM_HASHED = 1 << (HEM_FIELDS_SHIFT - 1),
    HEM_SERIAL_MASK = (1 << 2 * HEM_FIELD_BITS) - 1
};

static inline uint32_t hem_signature_roots(hem_call call, int team_size)
{
    return hem_call_has_root(call) ? (uint32_t)team_size : 1;
}

/* What the signatures of a program's transfers have in common. */
typedef struct {
    uint64_t fields;
    size_t count; /* or HEM_BY_TRANSFER, and then in values of `unit` bytes */
    uint32_t roots, root, unit;
} hem_signer;

static inline hem_signer hem_signer_for(const hem_purpose *purpose, int team_size, size_t unit)
{
    const uint64_t fields = (uint64_t)purpose->call << 2 * HEM_FIELD_BITS |
                            (uint64_t)purpose->type << HEM_FIELD_BITS | (uint64_t)purpose->op;
    return (hem_signer){.fields = fields << HEM_FIELDS_SHIFT,
                        .roots = hem_signature_roots(purpose->call, team_size),
                        .root = (uint32_t)purpose->root,
                        .count = purpose->count,
                        .unit = purpose->type ? (uint32_t)unit : 1};
}

static inline uint64_t hem_sign(const hem_signer *signer, size_t bytes)
{
    size_t count = signer->count;
    if (count == HEM_BY_TRANSFER)
        count = bytes / signer->unit;
    const uint64_t number = count * signer->roots + signer->root;
    if (__builtin_expect((number | count) < HEM_HASHED, 1))
        return signer->fields | number;
    /* Modulo a prime, so that counts a power of two apart still differ. */
    return signer->fields | HEM_HASHED | number % 268435399;
}

/* Numbers an alltoallv, in the bits of the type and the operator, which it lacks. */
static inline uint64_t hem_signature_stamp(uint64_t signature, unsigned serial)
{
    const uint64_t mask = (uint64_t)HEM_SERIAL_MASK << HEM_FIELDS_SHIFT;
    return (signature & ~mask) | ((uint64_t)serial << HEM_FIELDS_SHIFT & mask);
}

void hem_signature_describe(uint64_t signature, int team_size, char *text, size_t bytes);

#endif
