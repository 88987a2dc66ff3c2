#include "plan/signature.h"

#include "lane/lane.h"
#include "mem/reduce.h"

#include <stdio.h>

/* From the top: call, type, operator, a bit for "hashed", then count and root as one number. */
enum { FIELD_BITS = 5, NUMBER_BITS = HEM_SIGNATURE_BITS - 3 * FIELD_BITS - 1 };
static const uint64_t HASHED = (uint64_t)1 << NUMBER_BITS;
static const unsigned FIELD_MASK = (1 << FIELD_BITS) - 1, SERIAL_MASK = (1 << 2 * FIELD_BITS) - 1;

static uint64_t roots(hem_call call, int team_size)
{
    return hem_call_has_root(call) ? (uint64_t)team_size : 1;
}

uint64_t hem_signature(const hem_purpose *purpose, int team_size)
{
    uint64_t number = purpose->count * roots(purpose->call, team_size) + (uint64_t)purpose->root;
    /* Modulo a prime, so that counts a power of two apart still differ. */
    if (number >= HASHED || purpose->count >= HASHED)
        number = HASHED | number % 268435399;
    const uint64_t fields = (uint64_t)purpose->call << 2 * FIELD_BITS |
                            (uint64_t)purpose->type << FIELD_BITS | (uint64_t)purpose->op;
    return fields << (NUMBER_BITS + 1) | number;
}

uint64_t hem_signature_stamp(uint64_t signature, unsigned serial)
{
    const uint64_t mask = (uint64_t)SERIAL_MASK << (NUMBER_BITS + 1);
    return (signature & ~mask) | ((uint64_t)serial << (NUMBER_BITS + 1) & mask);
}

void hem_signature_describe(uint64_t signature, int team_size, char *text, size_t bytes)
{
    const unsigned fields = (unsigned)(signature >> (NUMBER_BITS + 1));
    const hem_call call = (hem_call)(fields >> 2 * FIELD_BITS);
    const hem_type type = (hem_type)(fields >> FIELD_BITS & FIELD_MASK);
    const hem_op op = (hem_op)(fields & FIELD_MASK);
    const unsigned number = (unsigned)(signature % HASHED),
                   ranks = (unsigned)roots(call, team_size);
    char amount[48], root[32] = "";
    if (signature & HASHED) {
        snprintf(amount, sizeof amount, "very many (count and root hash to %x)", number);
    } else {
        snprintf(amount, sizeof amount, "%u", number / ranks);
        if (hem_call_has_root(call))
            snprintf(root, sizeof root, " with root %u", number % ranks);
    }
    if (call == (hem_call)HEM_BARRIER)
        snprintf(text, bytes, "%s", hem_call_name(call));
    else if (call == (hem_call)HEM_ALLTOALLV)
        snprintf(text, bytes, "%s of %s bytes (call %u)", hem_call_name(call), amount,
                 fields & SERIAL_MASK);
    else
        snprintf(text, bytes, "%s of %s %s%s%s%s", hem_call_name(call), amount,
                 type ? hem_type_name(type) : "bytes", op ? " by " : "", op ? hem_op_name(op) : "",
                 root);
}
