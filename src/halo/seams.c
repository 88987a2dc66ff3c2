#include "halo/seams.h"

#include "base/sized.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_SEAMS = 1 << 16, MOST_STEPS = 64, MOST_PIECES = 1 << 22 };
/* So that the most steps cannot overflow a position. */
#define MOST_CELLS ((int64_t)1 << 40)
#define MOST_OFFSET ((int64_t)1 << 48)

static hem_status complete_axis(hem_seam *seam, int axis)
{
    int64_t *const covers = seam->covers[axis];
    const int64_t offset = seam->offset[axis];
    const bool is_all = covers[0] == 0 && covers[1] == 0;
    if (covers[0] >= covers[1] && !is_all)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "covers[%d] is %" PRId64 " to %" PRId64
                        ": give an end above the beginning, "
                        "or 0 and 0 for all",
                        axis, covers[0], covers[1]);
    if (offset % 2 != 0 || offset > MOST_OFFSET || offset < -MOST_OFFSET)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "offset[%d] is %" PRId64 ": it counts half cells, so give an even number, "
                        "within 2^48",
                        axis, offset);
    covers[0] =
        is_all ? -HEM_MAX_CELLS : HEM_GREATER(HEM_LESSER(covers[0], HEM_MAX_CELLS), -HEM_MAX_CELLS);
    covers[1] =
        is_all ? HEM_MAX_CELLS : HEM_GREATER(HEM_LESSER(covers[1], HEM_MAX_CELLS), -HEM_MAX_CELLS);
    return HEM_OK;
}

static hem_status read_seam(const hem_seam *list, size_t index, int dims, hem_seam *seam)
{
    hem_seam given;
    HEM_TRY(hem_read_struct("hem_seam", list, index, &given, sizeof given));
    bool permutes = false;
    for (int axis = 0; axis < dims; axis++)
        permutes |= given.to[axis] != 0;
    *seam = (hem_seam){0};
    for (unsigned axis = 0, taken = 0; axis < (unsigned)dims; axis++) {
        const int to = seam->to[axis] = permutes ? given.to[axis] : (int)axis;
        if (to < 0 || to >= dims || taken >> to & 1)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "to[%u] is %d: give each of the axes 0 to %d once, or leave all at 0",
                            axis, to, dims - 1);
        taken |= 1U << to;
        memcpy(seam->covers[axis], given.covers[axis], sizeof *given.covers);
        seam->flip[axis] = given.flip[axis];
        seam->offset[axis] = given.offset[axis];
        seam->negate[axis] = given.negate[axis];
        HEM_TRY(complete_axis(seam, (int)axis));
    }
    return HEM_OK;
}

hem_status hem_seams_read(hem_seams *seams, const hem_space *space, const hem_grid_options *options)
{
    if (options->seam_count > (options->seams ? MOST_SEAMS : 0))
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "seam_count is %zu: give that many seams, and at most 2^16",
                        options->seam_count);
    for (int axis = 0; options->seam_count > 0 && axis < space->dims; axis++)
        if (space->cells[axis] > MOST_CELLS)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "cells[%d] is %" PRId64 ": with seams, give at most 2^40", axis,
                            space->cells[axis]);
    for (size_t i = 0; i < options->seam_count; i++) {
        hem_seam seam;
        const hem_status status = read_seam(options->seams, i, space->dims, &seam);
        if (status != HEM_OK)
            return HEM_FAIL(status, "seam %zu: %s", i, hem_last_error());
        HEM_PUSH(*seams, seam);
    }
    return seams->failed ? HEM_NO_MEMORY("a grid") : HEM_OK;
}

int64_t hem_seam_digest(const hem_seam *seam)
{
    uint64_t digest = 0;
    for (int axis = 0; axis < HEM_MAX_DIMS; axis++) {
        const int64_t words[] = {seam->covers[axis][0], seam->covers[axis][1], seam->offset[axis],
                                 seam->to[axis] * 4 + seam->flip[axis] * 2 + seam->negate[axis]};
        for (size_t i = 0; i < HEM_LENGTH(words); i++)
            digest = (digest ^ digest >> 29 ^ (uint64_t)words[i]) * 0x9e3779b97f4a7c15;
    }
    return (int64_t)(digest >> 1);
}

bool hem_seam_negates(const hem_seam *seam, int dims, const hem_field *field, int along)
{
    bool negates = field->kind == HEM_VECTOR && seam->flip[along] != seam->negate[along];
    for (int a = 0; field->pseudo && a < dims; a++) {
        negates ^= seam->flip[a] != seam->negate[a];
        for (int b = a + 1; b < dims; b++)
            negates ^= seam->to[a] > seam->to[b];
    }
    return negates;
}

/* A piece on its way, which has been wrapped unless next_seam is 0. */
typedef struct {
    hem_piece piece;
    int steps;
    size_t next_seam;
} walker;

typedef struct {
    const hem_seams *seams;
    const hem_space *space;
    const hem_field *field;
    HEM_VEC(walker) waiting;
} walk;

/* Keeps the values whose image lies below `end` on the image of that axis, and returns the rest. */
static walker cut(walker *one, int axis, int64_t end)
{
    hem_piece *const low = &one->piece;
    const int along = low->turn.to[axis];
    const int64_t all = low->box.count[axis], below = (end - low->image[along] + 1) / 2;
    walker rest = *one;
    low->box.count[axis] = below;
    rest.piece.box.count[axis] = all - below;
    rest.piece.image[along] += 2 * below;
    if (low->turn.flip[axis])
        low->box.start[axis] += all - below;
    else
        rest.piece.box.start[axis] += below;
    return rest;
}

static int64_t last_position(const hem_piece *piece, int axis)
{
    return piece->image[piece->turn.to[axis]] + 2 * (piece->box.count[axis] - 1);
}

static void wrap(walk *work, walker *one)
{
    for (int axis = 0; axis < work->space->dims; axis++) {
        const int along = one->piece.turn.to[axis];
        const int64_t period = 2 * work->space->cells[along];
        if (!work->space->periodic[along])
            continue;
        one->piece.image[along] = (one->piece.image[along] % period + period) % period;
        if (last_position(&one->piece, axis) >= period)
            HEM_PUSH(work->waiting, cut(one, axis, period));
    }
}

static bool meets(const hem_seam *seam, const hem_piece *piece, int dims)
{
    for (int axis = 0; axis < dims; axis++) {
        const int64_t *const covers = seam->covers[piece->turn.to[axis]];
        const int64_t first = piece->image[piece->turn.to[axis]];
        const int64_t within = first >= covers[0] ? first : covers[0] + ((covers[0] - first) & 1);
        if (within >= covers[1] || within > last_position(piece, axis))
            return false;
    }
    return true;
}

/* What the seam leaves out goes on to the later seams. */
static void clip(walk *work, walker *one, const hem_seam *seam)
{
    for (int axis = 0; axis < work->space->dims; axis++) {
        const int along = one->piece.turn.to[axis];
        if (one->piece.image[along] < seam->covers[along][0]) {
            const walker rest = cut(one, axis, seam->covers[along][0]);
            HEM_PUSH(work->waiting, *one);
            *one = rest;
        }
        if (last_position(&one->piece, axis) >= seam->covers[along][1])
            HEM_PUSH(work->waiting, cut(one, axis, seam->covers[along][1]));
    }
}

static void cross(const walk *work, hem_piece *piece, const hem_seam *seam)
{
    const hem_piece before = *piece;
    const int dims = work->space->dims;
    piece->turn.crosses = true;
    piece->turn.negates ^=
        hem_seam_negates(seam, dims, work->field, before.turn.to[work->field->along]);
    for (int axis = 0; axis < dims; axis++) {
        const int from = before.turn.to[axis];
        piece->turn.to[axis] = (uint8_t)seam->to[from];
        piece->turn.flip[axis] ^= seam->flip[from];
        piece->image[seam->to[from]] =
            seam->offset[from] +
            (seam->flip[from] ? -last_position(&before, axis) : before.image[from]);
    }
}

static hem_status settle(walk *work, walker *one)
{
    while (one->next_seam < work->seams->count) {
        if (one->next_seam == 0)
            wrap(work, one);
        const hem_seam *const seam = &work->seams->at[one->next_seam++];
        if (!meets(seam, &one->piece, work->space->dims))
            continue;
        if (one->steps == MOST_STEPS)
            return HEM_FAIL(
                HEM_ERR_ARGUMENT,
                "a cell's image is still covered, by seam %zu, after 64 seams: leave one "
                "of each two copies uncovered, or give a smaller ghost or depth",
                one->next_seam - 1);
        clip(work, one, seam);
        cross(work, &one->piece, seam);
        one->steps++;
        one->next_seam = 0;
    }
    return HEM_OK;
}

hem_status hem_seams_follow(const hem_seams *seams, const hem_space *space, const hem_field *field,
                            const hem_box *box, bool (*visit)(const hem_piece *piece, void *arg),
                            void *arg)
{
    walk work = {seams, space, field, {0}};
    walker one = {.piece = {.box = *box, .turn = HEM_NO_TURN}};
    for (int axis = 0; axis < space->dims; axis++)
        one.piece.image[axis] = 2 * box->start[axis] + hem_half_cells(field, axis);
    hem_status status;
    size_t pieces = 0;
    while ((status = settle(&work, &one)) == HEM_OK && visit(&one.piece, arg) &&
           work.waiting.count > 0 && ++pieces < MOST_PIECES)
        one = work.waiting.at[--work.waiting.count];
    free(work.waiting.at);
    if (pieces == MOST_PIECES)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "the seams cut its ghosts into more than 2^22 boxes: give "
                        "a smaller ghost or depth");
    return work.waiting.failed ? HEM_NO_MEMORY("the list of ghosts") : status;
}
