#include "lane/ucp.h"

enum { IDS = 1 << HEM_LANE_ID_BITS, ALIGNMENT = 64 };

/* Ids that differ modulo the old size also differ modulo the new one. */
static bool grow_inboxes(hem_lanes *lanes)
{
    const uint32_t capacity = HEM_GREATER(2 * lanes->inbox_capacity, 64);
    hem_ucp_end **const inboxes = calloc(capacity, sizeof(hem_ucp_end *));
    if (!inboxes)
        return false;
    for (uint32_t i = 0; i < lanes->inbox_capacity; i++)
        if (lanes->inboxes[i])
            inboxes[lanes->inboxes[i]->id % capacity] = lanes->inboxes[i];
    free(lanes->inboxes);
    lanes->inboxes = inboxes;
    lanes->inbox_capacity = capacity;
    return true;
}

hem_ucp_end *hem_ucp_prepare(hem_lanes *lanes, hem_link *link)
{
    if (lanes->inbox_count == IDS / 2) {
        hem_set_error("a rank can have %d lanes, one for each peer of each plan: free some plans",
                      IDS / 2);
        return NULL;
    }
    const bool has_room = 2 * lanes->inbox_count < lanes->inbox_capacity || grow_inboxes(lanes);
    hem_ucp_end *const lane = has_room ? calloc(1, sizeof *lane) : NULL;
    if (!lane) {
        (void)HEM_NO_MEMORY("a lane");
        return NULL;
    }
    do
        lanes->last_id = (lanes->last_id + 1) % IDS;
    while (lanes->inboxes[lanes->last_id % lanes->inbox_capacity]);
    lane->end = (hem_lane_end){.ops = &hem_tag_ops, .link = link, .lanes = lanes};
    lane->id = lanes->last_id;
    lanes->inboxes[lane->id % lanes->inbox_capacity] = lane;
    lanes->inbox_count++;
    return lane;
}

bool hem_ucp_open(hem_ucp_end *lane, hem_lane kind, size_t chunk_bytes, uint32_t their_id)
{
    lane->end.ops = kind == HEM_LANE_AM ? &hem_am_ops : &hem_tag_ops;
    lane->end.chunk_bytes = chunk_bytes;
    lane->their_id = their_id;
    /* A shared lane frees it at once, and glibc's aligned calls would not use that hole again. */
    if (!(lane->memory = malloc(chunk_bytes * HEM_WINDOW * 2 + ALIGNMENT)))
        return false;
    lane->staging = lane->memory + -(uintptr_t)lane->memory % ALIGNMENT;
    return true;
}

void hem_ucp_close(hem_lane_end *end)
{
    hem_ucp_end *const lane = (hem_ucp_end *)end;
    end->lanes->inboxes[lane->id % end->lanes->inbox_capacity] = NULL;
    end->lanes->inbox_count--;
    free(lane->memory);
    free(lane);
}

char *hem_ucp_claim(hem_lane_end *end, size_t bytes)
{
    (void)bytes;
    const hem_ucp_end *const lane = (hem_ucp_end *)end;
    const size_t turn = lane->sent % HEM_WINDOW;
    return lane->sends[turn].pending ? NULL : lane->staging + turn * end->chunk_bytes;
}

bool hem_ucp_drained(hem_lane_end *end)
{
    const hem_ucp_end *const lane = (hem_ucp_end *)end;
    bool pending = false;
    for (size_t turn = 0; turn < HEM_WINDOW; turn++)
        pending |= lane->sends[turn].pending;
    return !pending;
}
