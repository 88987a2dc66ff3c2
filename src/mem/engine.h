/* Memory that the host cannot touch is reached through an engine, whose jobs complete late. */
#ifndef HEM_MEM_ENGINE_H
#define HEM_MEM_ENGINE_H

#include "mem/move.h"

typedef struct hem_engine {
    /* Jobs take effect in the order queued. The job is copied; its move stays where it is. */
    void (*queue)(struct hem_engine *engine, const hem_job *job);
    /* Launches what was queued as one batch. True once every job has completed. */
    bool (*is_idle)(struct hem_engine *engine);
    void (*close)(struct hem_engine *engine);
} hem_engine;

/* The kinds of memory that a world knows besides the host's. */
typedef struct hem_engines {
    hem_status (*open_cuda)(hem_engine **engine);
} hem_engines;

hem_status hem_check_memory(hem_memory memory);
/* Host memory needs no engine, and gets NULL. */
hem_status hem_engine_open(const hem_engines *engines, hem_memory memory, hem_engine **engine);

#endif
