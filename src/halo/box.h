/* Arithmetic on boxes of `dims` axes. */
#ifndef HEM_HALO_BOX_H
#define HEM_HALO_BOX_H

#include "base/public.h"

bool hem_box_is_empty(const hem_box *box, int dims);
/* May be empty. */
hem_box hem_box_intersect(const hem_box *a, const hem_box *b, int dims);
bool hem_boxes_meet(const hem_box *a, const hem_box *b, int dims);
/* Cuts what lies in `box` and not in `hole` into at most 2 * dims slabs, and returns their number.
   Axes are cut in the order given, so the slabs of the last are the smallest. */
size_t hem_box_subtract(const hem_box *box, const hem_box *hole, int dims, const uint8_t *order,
                        hem_box *slabs);

#endif
