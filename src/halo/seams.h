/* The one rule for folds, poles, mirrors and tiles: wrap the periodic axes, apply the first seam
   that covers a position, and repeat until none does. Positions count half cells. */
#ifndef HEM_HALO_SEAMS_H
#define HEM_HALO_SEAMS_H

#include "halo/space.h"

/* Checked, and with `covers` and `to` written out. */
typedef HEM_VEC(hem_seam) hem_seams;

hem_status hem_seams_read(hem_seams *seams, const hem_space *space,
                          const hem_grid_options *options);
int64_t hem_seam_digest(const hem_seam *seam);
/* For a component along that axis. */
bool hem_seam_negates(const hem_seam *seam, int dims, const hem_field *field, int along);

/* What the position of a field's value has beyond twice its index. */
static inline int hem_half_cells(const hem_field *field, int axis)
{
    return field->staggered[axis] ? 0 : 1 + field->shift[axis];
}

/* How a box lies to its image: its axis a runs along the image's to[a], backwards if flip[a]. */
typedef struct {
    uint8_t to[HEM_MAX_DIMS];
    bool flip[HEM_MAX_DIMS];
    bool negates;
    bool crosses; /* a seam at all */
} hem_turn;
#define HEM_NO_TURN ((hem_turn){.to = {0, 1, 2, 3, 4, 5}})

typedef struct {
    hem_box box; /* in the field's indices */
    hem_turn turn;
    int64_t image[HEM_MAX_DIMS]; /* its lowest position, along the image's axes */
} hem_piece;

/* Cuts a box of a field into pieces that each have one image, which no seam covers, and visits them
   until `visit` returns false. */
hem_status hem_seams_follow(const hem_seams *seams, const hem_space *space, const hem_field *field,
                            const hem_box *box, bool (*visit)(const hem_piece *piece, void *arg),
                            void *arg);

#endif
