#include "plan/signature.h"

#include "mem/reduce.h"

#include <stdio.h>

static const unsigned FIELD_MASK = (1 << HEM_FIELD_BITS) - 1;

void hem_signature_describe(uint64_t signature, int team_size, char *text, size_t bytes)
{
    const unsigned fields = (unsigned)(signature >> HEM_FIELDS_SHIFT);
    const hem_call call = (hem_call)(fields >> 2 * HEM_FIELD_BITS);
    const hem_type type = (hem_type)(fields >> HEM_FIELD_BITS & FIELD_MASK);
    const hem_op op = (hem_op)(fields & FIELD_MASK);
    const unsigned number = (unsigned)(signature % HEM_HASHED),
                   ranks = hem_signature_roots(call, team_size);
    char amount[48], root[32] = "";
    if (signature & HEM_HASHED) {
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
                 fields & HEM_SERIAL_MASK);
    else
        snprintf(text, bytes, "%s of %s %s%s%s%s", hem_call_name(call), amount,
                 type ? hem_type_name(type) : "bytes", op ? " by " : "", op ? hem_op_name(op) : "",
                 root);
}
