/* Linked into copies of the tools, by ld's --wrap, to show that they notice wrong data. The calls
   below go wrong once, at the call that FAULTY_CALL numbers. */
#include <hem.h>

#include <stdlib.h>

__typeof__(hem_send) __real_hem_send, __wrap_hem_send;
__typeof__(hem_am_send) __real_hem_am_send, __wrap_hem_am_send;
__typeof__(hem_plan_run) __real_hem_plan_run, __wrap_hem_plan_run;
__typeof__(hem_collective_run) __real_hem_collective_run, __wrap_hem_collective_run;

static bool is_due(void)
{
    static long calls;
    const char *due = getenv("FAULTY_CALL");
    return due && ++calls == strtol(due, NULL, 10);
}

/* Loses the last byte, on rank 1. */
hem_status __wrap_hem_send(hem_team *team, const void *data, size_t bytes, int dest, uint32_t tag)
{
    return __real_hem_send(team, data, bytes - (dest == 0 && is_due()), dest, tag);
}

/* Flips a bit, on rank 1. */
hem_status __wrap_hem_am_send(hem_team *team, int dest, unsigned id, const void *header,
                              size_t header_bytes, const void *payload, size_t payload_bytes)
{
    if (dest == 0 && is_due())
        ((uint8_t *)payload)[payload_bytes / 2] ^= 1;
    return __real_hem_am_send(team, dest, id, header, header_bytes, payload, payload_bytes);
}

/* Moves nothing, on every rank. */
hem_status __wrap_hem_plan_run(hem_plan *plan)
{
    return is_due() ? HEM_OK : __real_hem_plan_run(plan);
}

/* Flips a bit in byte 94 of the result, on rank 1. */
hem_status __wrap_hem_collective_run(hem_team *team, const hem_collective *collective)
{
    const hem_status status = __real_hem_collective_run(team, collective);
    if (hem_rank(team) == 1 && is_due())
        ((uint8_t *)collective->recv)[94] ^= 1;
    return status;
}
