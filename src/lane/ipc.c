/* CUDA IPC. The executor posts a chunk only once its kernel has ended, and releases one likewise,
   so the shared lane's own order covers the GPU's reads and writes. */
#include "lane/gpu.h"
#include "lane/shared.h"
#include "progress/link.h"

enum { LONGEST_CHUNK = 8 << 20, CHUNK_UNIT = 256 };

typedef struct {
    hem_lane_end end;
    hem_shared_end *inner;
    char *mine, *theirs;
} ipc_end;

static char *claim(hem_lane_end *end, size_t bytes)
{
    (void)bytes;
    const ipc_end *const lane = (ipc_end *)end;
    hem_shared_end *const inner = lane->inner;
    if (inner->sent - inner->acknowledged >= HEM_GPU_TURNS)
        hem_shared_refresh(inner, 0);
    return inner->sent - inner->acknowledged < HEM_GPU_TURNS
               ? lane->theirs + inner->sent % HEM_GPU_TURNS * end->chunk_bytes
               : NULL;
}

static void post(hem_lane_end *end, const char *data, size_t bytes, uint64_t signature)
{
    (void)data, (void)bytes;
    hem_shared_post(&((ipc_end *)end)->inner->end, 0, signature);
}

static const char *peek(hem_lane_end *end, size_t bytes, uint64_t *signature)
{
    (void)bytes;
    const ipc_end *const lane = (ipc_end *)end;
    if (!hem_shared_has_chunk(lane->inner))
        return NULL;
    hem_shared_chunk(lane->inner, 0, signature);
    return lane->mine + lane->inner->taken % HEM_GPU_TURNS * end->chunk_bytes;
}

static void release(hem_lane_end *end)
{
    hem_shared_release(&((ipc_end *)end)->inner->end);
}

size_t hem_ipc_chunk_bytes(size_t longest)
{
    return hem_round_up(HEM_GREATER(HEM_LESSER(longest, LONGEST_CHUNK), 1), CHUNK_UNIT);
}

hem_lane_end *hem_ipc_open(hem_lane_end *inner, size_t chunk_bytes, char *mine, char *theirs)
{
    static const hem_lane_ops ops = {.claim = claim,
                                     .post = post,
                                     .drained = hem_lane_always_drained,
                                     .expect = hem_lane_expect_nothing,
                                     .peek = peek,
                                     .release = release};
    ipc_end *const lane = malloc(sizeof *lane);
    if (!lane)
        return NULL;
    *lane = (ipc_end){{&ops, chunk_bytes, inner->link, inner->lanes, inner->standing},
                      (hem_shared_end *)inner,
                      mine,
                      theirs};
    lane->inner->receipt_mask = 0;
    hem_link_note_gpu_route(inner->link, HEM_GPU_IPC);
    return &lane->end;
}
