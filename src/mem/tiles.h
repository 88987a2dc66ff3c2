/* The tiled form of a move whose target is densest along its first axis, and whose source along the
   second: a transpose. Run by run it would use a few bytes of each line, and return for the rest.
 */
#ifndef HEM_MEM_TILES_H
#define HEM_MEM_TILES_H

#include "mem/move.h"

/* A tile is a line's worth of runs from each of so many rows of the source. Its lines take a small
   part of any first-level cache, and a row of its target is several lines long. */
enum { HEM_TILE_ROWS = 64 };

/* The first two axes, from these offsets in the job's buffers, with the second cut to `columns`. */
void hem_job_walk_tiles(const hem_job *job, ptrdiff_t to, ptrdiff_t from, size_t columns);

#endif
