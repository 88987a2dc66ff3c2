/* The shared lane. A chunk is announced in a cell, one cache line in a ring, and a short one rides
   in the cell itself. A longer one is packed straight into a slot, and the slot passes to the
   reader. The reader writes its next chunk into the slot that it read last, whose lines it already
   holds, so an exchange swaps slots and needs no acknowledgement. Under one-way traffic slots pile
   up at the reader, who hands the surplus back: the lane then works as a ring with credits.

   The calls are inline for the straight-line path; the executor uses them through hem_shared_ops.
 */
#ifndef HEM_LANE_SHARED_H
#define HEM_LANE_SHARED_H

#include "base/cpu.h"
#include "lane/lane.h"
#include "mem/copy.h"
#include "progress/wait.h"

enum {
    HEM_MOST_CELLS = 32,
    HEM_CELLS_AHEAD = 3,
    HEM_CELL_BYTES = 40,
    HEM_MOST_SLOTS = 32 /* a side */,
    HEM_SLOT_SHIFT = 56
};
/* In a label: slots were handed back since the last cell. The reader must count them before it
   keeps another, or it could end up with all of them and leave the peer none to send in. */
#define HEM_LABEL_HANDED_BACK ((uint64_t)1 << (HEM_SLOT_SHIFT - 1))
/* In a label: the cell lends a whole transfer; see lane/direct.h. */
#define HEM_LABEL_LOAN (HEM_LABEL_HANDED_BACK >> 1)

/* Every other line, since a processor that fetches one line also takes its neighbour. */
typedef struct {
    _Alignas(128) char data[HEM_CELL_BYTES];
    _Atomic uint64_t number; /* of the chunk, from 1; never reset */
    uint64_t taken;          /* the writer's count of chunks that it has read */
    uint64_t label;          /* the signature, and above it the slot */
} hem_cell;

/* Each side's block starts with a ring of cells, which the peer writes, and its slots follow. The
   counters lie in the unused line of the first cell. */
typedef struct {
    _Alignas(128) char first_cell[64];
    /* Written by the owner, and read by the peer only when it has run out of cells or slots. */
    _Atomic uint64_t taken;
    _Atomic uint64_t handed_back; /* a slot's bit flips each time */
    atomic_bool peer_left;
} hem_shared_head;
_Static_assert(offsetof(hem_cell, label) + sizeof(uint64_t) <= offsetof(hem_shared_head, taken),
               "a cell is one line");

typedef struct {
    hem_lane_end end;
    hem_shared_head *mine, *theirs;
    uint64_t sent, acknowledged, taken;
    uint64_t handed_back, handed_back_seen;
    uint64_t news;          /* HEM_LABEL_HANDED_BACK or 0, for the next label */
    uint64_t uncounted;     /* the labels read since the last refresh, ORed */
    uint64_t taken_at_post; /* it tells one-way traffic */
    unsigned receipt_mask;  /* counters are published after every 1, 2 or 8 chunks */
    bool has_read_slot;     /* since it last wrote one */
    unsigned held, most_held;
    int reading, writing; /* the slots of the chunks in hand; reading is -1 for none */
    uint64_t cell_mask;
    uint64_t returned; /* slots handed back, so that the peer holds their lines; only a hint */
    hem_stores stores;
    hem_block *block;
    uint32_t last_read;
    /* Both lie behind `slots`. */
    uint32_t *follows; /* for each slot, the one that was last read after it */
    uint8_t *stack;    /* the slots held, the last read on top */
    char *slots[];
} hem_shared_end;

extern const hem_lane_ops hem_shared_ops;

/* One side's half of a lane, before the other half is known. NULL if the arena is full. */
hem_block *hem_shared_prepare(hem_lanes *lanes, unsigned cells, unsigned slots, size_t chunk_bytes);
/* NULL if memory ran out. Otherwise the end owns the block. */
hem_lane_end *hem_shared_open(hem_lane_end base, hem_block *block, char *their_region,
                              size_t their_offset, unsigned cells, unsigned slots);

/* Reads the peer's counters; true if a chunk of this length can now be sent. */
bool hem_shared_refresh(hem_shared_end *lane, size_t bytes);

/* Hands back the next cell, a loan, at once. That declines one which has not been accepted. */
void hem_shared_end_loan(hem_shared_end *lane);

static inline hem_cell *hem_shared_cell(const hem_shared_end *lane, hem_shared_head *side,
                                        uint64_t number)
{
    return (hem_cell *)side + (number & lane->cell_mask);
}

static inline bool hem_shared_has_room(const hem_shared_end *lane, size_t bytes)
{
    return lane->sent - lane->acknowledged <= lane->cell_mask &&
           (bytes <= HEM_CELL_BYTES || lane->held > 0);
}

/* Once it has room. */
static inline char *hem_shared_room(hem_shared_end *lane, size_t bytes)
{
    if (bytes <= HEM_CELL_BYTES)
        return hem_shared_cell(lane, lane->theirs, lane->sent)->data;
    lane->writing = lane->stack[--lane->held];
    return lane->slots[lane->writing];
}

void hem_shared_fill_slot(hem_shared_end *lane, const char *data, size_t bytes);

/* Copies into what hem_shared_room gave. */
static inline void hem_shared_fill(hem_shared_end *lane, char *room, const char *data, size_t bytes)
{
    if (!hem_copy_if_short(room, data, bytes))
        hem_shared_fill_slot(lane, data, bytes);
}

/* Both stores release: chunks are read before the peer may write over their slots or their cells.
 */
static inline void hem_shared_publish(hem_shared_end *lane)
{
    atomic_store_explicit(&lane->mine->handed_back, lane->handed_back, memory_order_release);
    atomic_store_explicit(&lane->mine->taken, lane->taken, memory_order_release);
}

void hem_shared_look_ahead(hem_shared_end *lane, size_t bytes);

static inline void hem_shared_post(hem_lane_end *end, size_t bytes, uint64_t signature)
{
    hem_shared_end *const lane = (hem_shared_end *)end;
    hem_cell *const cell = hem_shared_cell(lane, lane->theirs, lane->sent++);
    if (lane->news)
        hem_shared_publish(lane);
    cell->taken = lane->taken;
    cell->label = signature | lane->news | (uint64_t)lane->writing << HEM_SLOT_SHIFT;
    lane->news = 0;
    /* Release: the chunk is written, and the chunks counted in `taken` are read, before the peer
       sees the number. */
    atomic_store_explicit(&cell->number, lane->sent, memory_order_release);
    hem_link_notify(end->link);
    /* One-way, the peer is not yet looking at that cell, so a later store need not wait. */
    if (lane->taken == lane->taken_at_post)
        hem_prefetch_for_writing(hem_shared_cell(lane, lane->theirs, lane->sent + HEM_CELLS_AHEAD));
    lane->taken_at_post = lane->taken;
    if (bytes <= HEM_CELL_BYTES)
        return;
    if (!lane->has_read_slot)
        hem_shared_look_ahead(lane, bytes);
    lane->has_read_slot = false;
}

static inline bool hem_shared_has_chunk(const hem_shared_end *lane)
{
    /* Acquire: pairs with the release in hem_shared_post. */
    return atomic_load_explicit(&hem_shared_cell(lane, lane->mine, lane->taken)->number,
                                memory_order_acquire) == lane->taken + 1;
}

/* Both once it has one. */
static inline uint64_t hem_shared_label(const hem_shared_end *lane)
{
    return hem_shared_cell(lane, lane->mine, lane->taken)->label;
}

/* A short chunk is often answered at once. The peer has been polling the answer's cell, and its
   line can come back while the chunk is read. After a long one the peer would only take it again.
 */
static inline void hem_shared_expect_answer(const hem_shared_end *lane)
{
    hem_prefetch_for_writing(hem_shared_cell(lane, lane->theirs, lane->sent));
}

/* Slots come in the same order again and again. Knowing the next lets its lines travel together
   with the cell's. */
static inline uint32_t hem_shared_slot(const hem_shared_end *lane, uint64_t label)
{
    return hem_predict(&lane->follows[lane->last_read], (uint32_t)(label >> HEM_SLOT_SHIFT));
}

static inline const char *hem_shared_chunk(hem_shared_end *lane, size_t bytes, uint64_t *signature)
{
    const hem_cell *const cell = hem_shared_cell(lane, lane->mine, lane->taken);
    if (bytes <= HEM_CELL_BYTES)
        hem_shared_expect_answer(lane);
    lane->acknowledged = HEM_GREATER(lane->acknowledged, cell->taken);
    lane->uncounted |= cell->label;
    *signature = cell->label & (HEM_LABEL_HANDED_BACK - 1);
    lane->reading = -1;
    if (bytes <= HEM_CELL_BYTES)
        return cell->data;
    /* Not before: that would put a cache miss into the barrier between two broadcasts. */
    if (lane->uncounted & HEM_LABEL_HANDED_BACK)
        hem_shared_refresh(lane, 0);
    lane->has_read_slot = true;
    lane->reading = (int)(lane->last_read = hem_shared_slot(lane, cell->label));
    return lane->slots[lane->last_read];
}

static inline void hem_shared_release(hem_lane_end *end)
{
    hem_shared_end *const lane = (hem_shared_end *)end;
    if (lane->reading >= 0 && lane->held < lane->most_held) {
        lane->stack[lane->held++] = (uint8_t)lane->reading;
    } else if (lane->reading >= 0) {
        lane->handed_back ^= (uint64_t)1 << lane->reading;
        lane->news = HEM_LABEL_HANDED_BACK;
    }
    if (++lane->taken & lane->receipt_mask)
        return;
    hem_shared_publish(lane);
    hem_link_notify(end->link);
}

#endif
