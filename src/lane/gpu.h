/* Lanes whose chunks a GPU can reach. Each wraps another lane, and has two long chunks each way,
   since every chunk costs a launch. Their chunks are the engine's, so free() closes one. */
#ifndef HEM_LANE_GPU_H
#define HEM_LANE_GPU_H

#include "lane/lane.h"

enum { HEM_GPU_TURNS = 2 };

/* Chunks lie in the reader's GPU memory, and the inner lane, a shared one, only announces them. */
size_t hem_ipc_chunk_bytes(size_t longest);
/* NULL if memory ran out. */
hem_lane_end *hem_ipc_open(hem_lane_end *inner, size_t chunk_bytes, char *mine, char *theirs);

/* Chunks pass through the inner lane in its own pieces, so the peer may use any kind of memory.
   They lie in pinned memory, or on the GPU if UCX reaches it. NULL if memory ran out. */
hem_lane_end *hem_staged_open(hem_lane_end *inner, hem_engine *engine, size_t longest);

#endif
