/* Active messages, the calls that let their handlers run, and byte streams. */
#include "fortran/glue.h"

/* In hem.F90. Each calls the Fortran procedure that is its last argument. */
void hem_f_call_handler(const void *message, void *callback);
bool hem_f_call_condition(void *callback);

static void handle(const hem_am *message, void *callback)
{
    hem_f_call_within(hem_f_call_handler, message, callback);
}

void hem_f_am_register(hem_team *const *team, int id, void *handler, int *stat)
{
    HEM_F_CALL(true, hem_am_register(*team, (unsigned)id, handler ? handle : NULL, handler));
}

void hem_f_am_send(hem_team *const *team, int dest, int id, const CFI_cdesc_t *header,
                   const CFI_cdesc_t *payload, int *stat)
{
    hem_f_buffer front, rest;
    HEM_F_CALL(
        hem_f_read_buffer(header, HEM_F_READ, &front) &&
            hem_f_read_buffer(payload, HEM_F_READ, &rest),
        hem_am_send(*team, dest, (unsigned)id, front.data, front.bytes, rest.data, rest.bytes));
}

void hem_f_progress_until(hem_team *const *team, void *done, int *stat)
{
    HEM_F_CALL(true, hem_progress_until(*team, hem_f_call_condition, done));
}

void hem_f_progress_arm(hem_team *const *team, int *descriptor, int *milliseconds, int *stat)
{
    HEM_F_CALL(true, hem_progress_arm(*team, descriptor, milliseconds));
}

void hem_f_stream_send(hem_team *const *world, const CFI_cdesc_t *data, int dest, int *stat)
{
    hem_f_buffer out;
    HEM_F_CALL(hem_f_read_buffer(data, HEM_F_READ, &out),
               hem_stream_send(*world, out.data, out.bytes, dest));
}

void hem_f_stream_recv(hem_team *const *world, const CFI_cdesc_t *data, int source, size_t *bytes,
                       int *stat)
{
    hem_f_buffer in;
    HEM_F_CALL(hem_f_read_buffer(data, HEM_F_WRITE, &in),
               hem_stream_recv(*world, in.data, in.bytes, source, bytes));
}

void hem_f_stream_recv_all(hem_team *const *world, const CFI_cdesc_t *data, int source, int *stat)
{
    hem_f_buffer in;
    HEM_F_CALL(hem_f_read_buffer(data, HEM_F_WRITE, &in),
               hem_stream_recv_all(*world, in.data, in.bytes, source));
}
