#include "lane/direct.h"

#include "progress/fault.h"
#include "rma/window.h"

#include <unistd.h>

enum { LEAST_PIECES = 8, LONGEST_PIECE = 4 << 20 };

/* A loan's state has two counts of pieces and a flag. Each side claims once in vain. */
enum { COUNT_BITS = 28 };
#define CLAIMED ((uint64_t)1)
#define HELPED (CLAIMED << COUNT_BITS)
#define ACCEPTED (HELPED << COUNT_BITS)

/* It lies in the cell, which the reader keeps until it is done or declines. */
typedef struct {
    hem_window_place source, target;
    _Atomic uint64_t state;
} loan;
_Static_assert(sizeof(loan) <= HEM_CELL_BYTES, "a loan fits a cell");

static size_t count_of(uint64_t state, uint64_t unit)
{
    return state / unit % HELPED;
}

static size_t piece_bytes(size_t bytes)
{
    return HEM_LESSER(hem_round_up(bytes / LEAST_PIECES + 1, HEM_LINE), LONGEST_PIECE);
}

static size_t count_pieces(size_t bytes)
{
    return hem_chunk_count(bytes, piece_bytes(bytes));
}

/* The addition orders nothing; it only shares out the pieces. */
static bool claim(loan *terms, const hem_direct *direct, size_t bytes)
{
    const size_t pieces = count_pieces(bytes);
    return count_of(direct->seen, CLAIMED) < pieces &&
           count_of(atomic_fetch_add_explicit(&terms->state, CLAIMED, memory_order_relaxed),
                    CLAIMED) < pieces;
}

static void copy_piece(char *to, const char *from, size_t bytes, size_t piece)
{
    const size_t at = piece * piece_bytes(bytes);
    const size_t length = HEM_LESSER(piece_bytes(bytes), bytes - at);
    hem_copy(to + at, from + at, length);
}

/* Acquire: pairs with each `announce` of the other side. */
static hem_motion look(const loan *terms, hem_direct *direct)
{
    const uint64_t before = direct->seen;
    direct->seen = atomic_load_explicit(&terms->state, memory_order_acquire);
    return direct->seen != before ? HEM_MOVED : HEM_STILL;
}

/* Release: the target's place, and the pieces read or written, come before the news. */
static void announce(const hem_shared_end *lane, loan *terms, uint64_t news)
{
    atomic_fetch_add_explicit(&terms->state, news, memory_order_release);
    hem_link_notify(lane->end.link);
}

/* The cause itself may come a moment later, and then ends the wait. */
static bool has_failed(const hem_shared_end *lane)
{
    hem_net *const net = lane->end.lanes->net;
    hem_net_heed_node(net);
    return net->fault.status != HEM_OK || hem_node_is_failing(&net->node);
}

/* The arrays' lines must come back when the program next uses them, unlike those of a slot. Between
   two L3 caches that costs more than a second copy, while the arrays fit a core's own cache. */
static bool slots_are_faster(const hem_link *link, size_t bytes)
{
    const hem_node *const node = &link->net->node;
    return hem_node_locality(node, link->rank) != hem_node_locality(node, node->rank) &&
           (long)bytes < 2 * sysconf(_SC_LEVEL2_CACHE_SIZE);
}

/* Only by the node's segment can a reader tell that a writer has failed, and has its span back. */
static hem_motion lend(hem_shared_end *lane, hem_direct *direct, const char *data, size_t bytes,
                       uint64_t signature)
{
    hem_window_place source;
    direct->declined = !hem_window_locate(lane->end.lanes->windows, data, bytes, &source) ||
                       !hem_node_is_whole(&lane->end.link->net->node) ||
                       slots_are_faster(lane->end.link, bytes);
    if (direct->declined)
        return HEM_MOVED;
    if (!hem_shared_has_room(lane, 0) && !hem_shared_refresh(lane, 0))
        return HEM_STILL;
    loan *const terms = (void *)hem_shared_room(lane, 0);
    terms->source = source;
    atomic_init(&terms->state, 0);
    hem_shared_post(&lane->end, 0, signature | HEM_LABEL_LOAN);
    direct->begun = true;
    return HEM_MOVED;
}

/* Each side works from its own end, so a repeated transfer finds its pieces in the same caches. */
hem_motion hem_direct_send(hem_shared_end *lane, hem_direct *direct, const char *data, size_t bytes,
                           uint64_t signature)
{
    if (!direct->begun)
        return lend(lane, direct, data, bytes, signature);
    loan *const terms = (void *)hem_shared_cell(lane, lane->theirs, lane->sent - 1)->data;
    const uint64_t before = direct->seen;
    hem_shared_refresh(lane, 0);
    const hem_motion motion = look(terms, direct);
    if (lane->acknowledged == lane->sent)
        return (direct->declined = !(direct->seen & ACCEPTED)) ? HEM_MOVED : HEM_READY;
    if (direct->seen & ~before & ACCEPTED)
        direct->theirs =
            hem_window_resolve(lane->end.lanes->windows, terms->target, lane->end.link);
    /* A reader whose call has failed has its buffer back. */
    if (!direct->theirs || has_failed(lane) || !claim(terms, direct, bytes))
        return motion;
    copy_piece(direct->theirs, data, bytes, count_pieces(bytes) - ++direct->copied);
    announce(lane, terms, HELPED);
    return HEM_MOVED;
}

static void borrow(hem_shared_end *lane, loan *terms, hem_direct *direct, const char *place,
                   size_t bytes)
{
    hem_windows *const windows = lane->end.lanes->windows;
    if (place && hem_window_locate(windows, place, bytes, &terms->target))
        direct->theirs = hem_window_resolve(windows, terms->source, lane->end.link);
    direct->begun = true;
    direct->declined = !direct->theirs;
    if (direct->theirs)
        announce(lane, terms, ACCEPTED);
}

hem_motion hem_direct_receive(hem_shared_end *lane, hem_direct *direct, char *place, size_t bytes)
{
    loan *const terms = (void *)hem_shared_cell(lane, lane->mine, lane->taken)->data;
    if (!direct->begun)
        borrow(lane, terms, direct, place, bytes);
    if (!direct->declined) {
        if (claim(terms, direct, bytes)) {
            copy_piece(place, direct->theirs, bytes, direct->copied++);
            return HEM_MOVED;
        }
        const hem_motion motion = look(terms, direct);
        if (direct->copied + count_of(direct->seen, HELPED) < count_pieces(bytes))
            return motion;
        /* A writer whose call has failed may have reused its buffer. It noted the cause first, and
           the fence keeps this look at that behind the copies. */
        atomic_thread_fence(memory_order_acquire);
        if (has_failed(lane))
            return HEM_STILL;
    }
    hem_shared_end_loan(lane);
    return direct->declined ? HEM_MOVED : HEM_READY;
}
