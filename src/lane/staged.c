/* Staging. While the GPU packs or unpacks one chunk, the other travels. Every call moves pieces
   both ways, since the peer may be waiting on either. */
#include "lane/gpu.h"
#include "lane/ucp.h"
#include "progress/link.h"

enum { LONGEST_CHUNK = 1 << 20, MOST_PIECES = 64 };

/* One direction. Chunks are counted from the lane's opening. */
typedef struct {
    char *chunks;
    uint64_t signature;
    uint64_t by_gpu, by_lane; /* chunks that each is done with */
    size_t pieces;            /* done, of the chunk that travels */
} way;

typedef struct {
    hem_lane_end end;
    hem_lane_end *inner;
    way out, in;
    size_t out_bytes[HEM_GPU_TURNS];
    size_t in_chunks, in_bytes; /* that have yet to arrive */
    bool announced;             /* the inner lane expects the next of them */
    uint64_t arrived_signature;
} staged_end;

static char *chunk_of(const staged_end *lane, const way *flow, uint64_t number)
{
    return flow->chunks + number % HEM_GPU_TURNS * lane->end.chunk_bytes;
}

/* True once the whole chunk has left. */
static bool send_pieces(staged_end *lane)
{
    hem_lane_end *const inner = lane->inner;
    way *const out = &lane->out;
    const size_t bytes = lane->out_bytes[out->by_lane % HEM_GPU_TURNS];
    for (; out->pieces < hem_chunk_count(bytes, inner->chunk_bytes); out->pieces++) {
        const size_t offset = out->pieces * inner->chunk_bytes;
        const size_t length = HEM_LESSER(bytes - offset, inner->chunk_bytes);
        const char *const piece = chunk_of(lane, out, out->by_lane) + offset;
        if (!inner->ops->claim(inner, length))
            return false;
        inner->ops->post(inner, piece, length, out->signature);
    }
    return inner->ops->drained(inner);
}

static bool receive_pieces(staged_end *lane)
{
    hem_lane_end *const inner = lane->inner;
    way *const in = &lane->in;
    const size_t bytes = HEM_LESSER(lane->in_bytes, lane->end.chunk_bytes);
    char *const chunk = chunk_of(lane, in, in->by_lane);
    if (!lane->announced)
        inner->ops->expect(inner, &(hem_expected){bytes, inner->chunk_bytes, chunk, in->signature});
    lane->announced = true;
    for (; in->pieces < hem_chunk_count(bytes, inner->chunk_bytes); in->pieces++) {
        const size_t offset = in->pieces * inner->chunk_bytes;
        const size_t length = HEM_LESSER(bytes - offset, inner->chunk_bytes);
        const char *const piece = inner->ops->peek(inner, length, &lane->arrived_signature);
        if (!piece || lane->arrived_signature != in->signature)
            return false;
        if (piece != chunk + offset)
            memcpy(chunk + offset, piece, length);
        inner->ops->release(inner);
    }
    lane->announced = false;
    lane->in_bytes -= bytes;
    lane->in_chunks--;
    return true;
}

static staged_end *pump(hem_lane_end *end)
{
    staged_end *const lane = (staged_end *)end;
    way *const out = &lane->out, *const in = &lane->in;
    for (; out->by_lane < out->by_gpu && send_pieces(lane); out->by_lane++)
        out->pieces = 0;
    for (; lane->in_chunks > 0 && in->by_lane - in->by_gpu < HEM_GPU_TURNS && receive_pieces(lane);
         in->by_lane++)
        in->pieces = 0;
    return lane;
}

static char *claim(hem_lane_end *end, size_t bytes)
{
    (void)bytes;
    const staged_end *const lane = pump(end);
    const way *const out = &lane->out;
    return out->by_gpu - out->by_lane < HEM_GPU_TURNS ? chunk_of(lane, out, out->by_gpu) : NULL;
}

static void post(hem_lane_end *end, const char *data, size_t bytes, uint64_t signature)
{
    (void)data;
    staged_end *const lane = (staged_end *)end;
    lane->out_bytes[lane->out.by_gpu++ % HEM_GPU_TURNS] = bytes;
    lane->out.signature = signature;
}

static bool drained(hem_lane_end *end)
{
    const staged_end *const lane = pump(end);
    return lane->out.by_lane == lane->out.by_gpu && lane->inner->ops->drained(lane->inner);
}

static void expect(hem_lane_end *end, const hem_expected *transfer)
{
    staged_end *const lane = (staged_end *)end;
    lane->in_bytes = transfer->bytes;
    lane->in_chunks = hem_chunk_count(transfer->bytes, end->chunk_bytes);
    lane->in.signature = lane->arrived_signature = transfer->signature;
    pump(end);
}

/* A piece with another signature stands for the whole chunk, which nobody will read. */
static const char *peek(hem_lane_end *end, size_t bytes, uint64_t *signature)
{
    (void)bytes;
    const staged_end *const lane = pump(end);
    const way *const in = &lane->in;
    *signature = lane->arrived_signature;
    return in->by_gpu < in->by_lane || *signature != in->signature ? chunk_of(lane, in, in->by_gpu)
                                                                   : NULL;
}

static void release(hem_lane_end *end)
{
    ((staged_end *)end)->in.by_gpu++;
}

hem_lane_end *hem_staged_open(hem_lane_end *inner, hem_engine *engine, size_t longest)
{
    static const hem_lane_ops ops = {.claim = claim,
                                     .post = post,
                                     .drained = drained,
                                     .expect = expect,
                                     .peek = peek,
                                     .release = release};
    /* A standing lane also carries the host's data. */
    const bool by_ucx = inner->ops == &hem_tag_ops && longest != HEM_STANDING &&
                        hem_ucx_admit_gpu(&inner->lanes->net->ucx);
    const size_t pieces = hem_chunk_count(HEM_LESSER(longest, LONGEST_CHUNK), inner->chunk_bytes);
    const size_t chunk_bytes = HEM_LESSER(pieces, MOST_PIECES) * inner->chunk_bytes;
    char *const chunks =
        hem_gpu_take(engine->gpu, engine, chunk_bytes * HEM_GPU_TURNS * 2, !by_ucx);
    staged_end *const lane = chunks ? malloc(sizeof *lane) : NULL;
    if (!lane)
        return NULL;
    *lane = (staged_end){.end = {&ops, chunk_bytes, inner->link, inner->lanes, inner->standing},
                         .inner = inner,
                         .out.chunks = chunks,
                         .in.chunks = chunks + HEM_GPU_TURNS * chunk_bytes};
    if (by_ucx)
        ((hem_ucp_end *)inner)->tag.on_gpu = true;
    hem_link_note_gpu_route(inner->link, by_ucx ? HEM_GPU_UCX : HEM_GPU_STAGED);
    return &lane->end;
}
