/* Turns seams between Fortran's spelling and libhem's, both ways. */
#include "fortran/glue.h"

enum { MOST_ADDED = 26 };

static bool read_axis(const hem_f_seam *given, int ndims, int i, hem_seam *seam)
{
    const int axis = ndims - 1 - i;
    const int64_t first = given->covers[i][0], last = given->covers[i][1];
    if (last < first)
        return hem_f_refuse("a seam covers nothing on axis %d: give its first and last position",
                            i + 1);
    if (given->to[i] < 1 || given->to[i] > ndims)
        return hem_f_refuse("a seam's to(%d) is %d: give 1 to %d", i + 1, given->to[i], ndims);
    seam->covers[axis][0] = first <= -INT64_MAX ? INT64_MIN : first;
    seam->covers[axis][1] = last == INT64_MAX ? last : last + 1;
    seam->to[axis] = ndims - given->to[i];
    seam->flip[axis] = given->flip[i];
    seam->offset[axis] = given->offset[i];
    seam->negate[axis] = given->negate[i];
    return true;
}

bool hem_f_read_seam(const hem_f_seam *given, int ndims, hem_seam *seam)
{
    *seam = (hem_seam){.struct_size = sizeof *seam};
    unsigned reached = 0;
    for (int i = 0; i < ndims; i++) {
        if (!read_axis(given, ndims, i, seam))
            return false;
        reached |= 1U << given->to[i];
    }
    /* libhem would take a list of its first axis alone for the default. */
    return __builtin_popcount(reached) == ndims ||
           hem_f_refuse("a seam's `to` has an axis twice: give each once");
}

static void write_seam(const hem_seam *seam, int ndims, hem_f_seam *result)
{
    bool permutes = false;
    for (int axis = 0; axis < ndims; axis++)
        permutes |= seam->to[axis] != 0;
    for (int axis = 0, i = ndims - 1; axis < ndims; axis++, i--) {
        const int64_t begin = seam->covers[axis][0], end = seam->covers[axis][1];
        const bool all = begin == 0 && end == 0;
        result->covers[i][0] = all || begin == INT64_MIN ? -INT64_MAX : begin;
        result->covers[i][1] = all || end == INT64_MAX ? INT64_MAX : end - 1;
        result->to[i] = ndims - (permutes ? seam->to[axis] : axis);
        result->flip[i] = seam->flip[axis];
        result->offset[i] = seam->offset[axis];
        result->negate[i] = seam->negate[axis];
    }
}

/* What a helper has added, with the room that hem.F90 gives it. */
typedef struct {
    hem_f_seam seams[MOST_ADDED];
    int count;
} added_seams;

typedef struct {
    hem_grid_options options;
    hem_seam list[MOST_ADDED];
    int axes[3]; /* libhem's */
} helper;

static bool prepare(const CFI_cdesc_t *cells, const CFI_cdesc_t *periodic, const int *axes,
                    int count, helper *work)
{
    *work = (helper){.options.struct_size = sizeof work->options};
    if (!hem_f_read_split(cells, periodic, NULL, &work->options))
        return false;
    const int ndims = work->options.ndims;
    for (int i = 0; i < count; i++) {
        if (axes[i] < 1 || axes[i] > ndims)
            return hem_f_refuse("an axis is %d: give 1 to %d", axes[i], ndims);
        work->axes[i] = ndims - axes[i];
    }
    return true;
}

static hem_status collect(hem_status status, const helper *work, added_seams *added)
{
    added->count = (int)work->options.seam_count;
    for (int i = 0; i < added->count; i++)
        write_seam(&work->list[i], work->options.ndims, &added->seams[i]);
    return status;
}

void hem_f_add_fold(added_seams *added, const CFI_cdesc_t *cells, const CFI_cdesc_t *periodic,
                    const int *axes, int pivot, int *stat)
{
    helper h;
    HEM_F_CALL(prepare(cells, periodic, axes, 2, &h),
               collect(hem_add_fold(&h.options, h.list, MOST_ADDED, h.axes[0], h.axes[1],
                                    (hem_pivot)pivot),
                       &h, added));
}

void hem_f_add_pole(added_seams *added, const CFI_cdesc_t *cells, const CFI_cdesc_t *periodic,
                    const int *axes, bool upper, int *stat)
{
    helper h;
    HEM_F_CALL(prepare(cells, periodic, axes, 2, &h),
               collect(hem_add_pole(&h.options, h.list, MOST_ADDED, h.axes[0], h.axes[1], upper),
                       &h, added));
}

void hem_f_add_mirror(added_seams *added, const CFI_cdesc_t *cells, const CFI_cdesc_t *periodic,
                      const int *axes, bool upper, int *stat)
{
    helper h;
    HEM_F_CALL(
        prepare(cells, periodic, axes, 1, &h),
        collect(hem_add_mirror(&h.options, h.list, MOST_ADDED, h.axes[0], upper), &h, added));
}

void hem_f_add_cube(added_seams *added, const CFI_cdesc_t *cells, const CFI_cdesc_t *periodic,
                    const int *axes, int *stat)
{
    helper h;
    HEM_F_CALL(
        prepare(cells, periodic, axes, 3, &h),
        collect(hem_add_cube(&h.options, h.list, MOST_ADDED, h.axes[0], h.axes[1], h.axes[2]), &h,
                added));
}
