#include "fortran/glue.h"

void hem_f_send(hem_team *const *team, const CFI_cdesc_t *data, int dest, int tag, int *stat)
{
    hem_f_buffer out;
    HEM_F_CALL(hem_f_read_buffer(data, HEM_F_READ, &out),
               hem_send(*team, out.data, out.bytes, dest, (uint32_t)tag));
}

void hem_f_recv(hem_team *const *team, const CFI_cdesc_t *data, int source, int tag,
                hem_message *got, int *stat)
{
    hem_f_buffer in;
    HEM_F_CALL(hem_f_read_buffer(data, HEM_F_WRITE, &in),
               hem_recv(*team, in.data, in.bytes, source, (uint32_t)tag, got));
}

void hem_f_sendrecv(hem_team *const *team, const CFI_cdesc_t *send, int dest, int send_tag,
                    const CFI_cdesc_t *recv, int source, int recv_tag, hem_message *got, int *stat)
{
    hem_f_buffer out, in;
    HEM_F_CALL(hem_f_read_buffer(send, HEM_F_READ, &out) &&
                   hem_f_read_buffer(recv, HEM_F_WRITE, &in),
               hem_sendrecv(*team, out.data, out.bytes, dest, (uint32_t)send_tag, in.data, in.bytes,
                            source, (uint32_t)recv_tag, got));
}

void hem_f_isend(hem_team *const *team, const CFI_cdesc_t *data, int dest, int tag,
                 hem_request **request, int *stat)
{
    hem_f_buffer out;
    HEM_F_CALL(hem_f_read_buffer(data, HEM_F_KEEP, &out),
               hem_isend(*team, out.data, out.bytes, dest, (uint32_t)tag, request));
}

void hem_f_irecv(hem_team *const *team, const CFI_cdesc_t *data, int source, int tag,
                 hem_request **request, int *stat)
{
    hem_f_buffer in;
    HEM_F_CALL(hem_f_read_buffer(data, HEM_F_KEEP, &in),
               hem_irecv(*team, in.data, in.bytes, source, (uint32_t)tag, request));
}

void hem_f_wait(hem_request **request, hem_message *got, int *stat)
{
    HEM_F_CALL(true, hem_wait(request, got));
}

void hem_f_wait_any(const CFI_cdesc_t *requests, int *index, hem_message *got, int *stat)
{
    hem_f_buffer list;
    size_t ended = SIZE_MAX;
    HEM_F_CALL(hem_f_read_buffer(requests, HEM_F_WRITE, &list),
               hem_wait_any(list.data, list.count, &ended, got));
    *index = ended < list.count ? (int)ended + 1 : 0;
}

void hem_f_wait_all(const CFI_cdesc_t *requests, const CFI_cdesc_t *got, int *stat)
{
    hem_f_buffer list, messages;
    HEM_F_CALL(hem_f_read_buffer(requests, HEM_F_WRITE, &list) &&
                   hem_f_read_buffer(got, HEM_F_WRITE, &messages) &&
                   hem_f_has_entries(got, "got", (int)list.count, "request"),
               hem_wait_all(list.data, list.count, messages.data));
}

void hem_f_cancel(hem_request *const *request, int *stat)
{
    HEM_F_CALL(true, hem_cancel(*request));
}

void hem_f_probe(hem_team *const *team, int source, int tag, hem_message *got, int *stat)
{
    HEM_F_CALL(true, hem_probe(*team, source, (uint32_t)tag, got));
}
