#include "gpu/engine.h"

#include "base/room.h"
#include "gpu/task.h"

_Static_assert(HEM_TASK_DIMS == HEM_MOVE_DIMS, "a task holds a move's axes");
enum { WIDEST_ELEMENT = 16 };

hem_status hem_engine_open(hem_gpu *gpu, hem_engine **result)
{
    hem_engine *const engine = calloc(1, sizeof *engine);
    if (!engine)
        return HEM_NO_MEMORY("a queue for the GPU");
    const char *const problem = gpu->driver->open(gpu->device, &engine->queue);
    if (problem) {
        free(engine);
        return HEM_FAIL(HEM_ERR_MEMORY, "the GPU gives no stream (%s): free some plans", problem);
    }
    engine->gpu = gpu;
    hem_list_append(&gpu->engines, &engine->node);
    *result = engine;
    return HEM_OK;
}

void hem_engine_close(hem_engine *engine)
{
    if (!engine)
        return;
    hem_list_remove(&engine->node);
    engine->gpu->driver->close(engine->queue);
    hem_gpu_return_all(engine->gpu, engine);
    free(engine);
}

hem_status hem_engine_reserve(hem_engine *engine, size_t jobs)
{
    if (jobs <= engine->capacity)
        return HEM_OK;
    const size_t capacity = HEM_GREATER(jobs, 2 * engine->capacity);
    engine->drafts = hem_gpu_take(engine->gpu, engine, capacity * sizeof(hem_task), true);
    engine->tasks = hem_gpu_take(engine->gpu, engine, capacity * sizeof(hem_task), false);
    engine->capacity = engine->drafts && engine->tasks ? capacity : 0;
    return engine->capacity > 0 ? HEM_OK : HEM_NO_MEMORY("the GPU's list of work");
}

typedef struct {
    int64_t target, row;
} entry;

static int compare_entries(const void *left, const void *right)
{
    const entry *const a = left, *const b = right;
    return a->target != b->target ? HEM_COMPARE(a->target, b->target) : HEM_COMPARE(a->row, b->row);
}

static void link_repeats(const int64_t *index, size_t count, entry *sorted, hem_repeat *repeats)
{
    for (size_t row = 0; row < count; row++)
        sorted[row] = (entry){index[row], (int64_t)row};
    qsort(sorted, count, sizeof *sorted, compare_entries);
    for (const entry *at = sorted; at < sorted + count; at++)
        repeats[at->row] = (hem_repeat){
            .previous = at > sorted && at[-1].target == at->target ? at[-1].row : -1,
            .next = at + 1 < sorted + count && at[1].target == at->target ? at[1].row : -1};
}

/* The repeats follow the list. */
static hem_status upload_list(hem_engine *engine, hem_place *place, size_t count, bool with_repeats)
{
    if (!place->index)
        return HEM_OK;
    const size_t bytes = count * (sizeof(int64_t) + (with_repeats ? sizeof(hem_repeat) : 0));
    int64_t *const there = hem_gpu_take(engine->gpu, engine, bytes, false);
    const size_t draft_bytes = bytes + count * sizeof(entry);
    char *const draft = hem_can_have(draft_bytes) ? malloc(draft_bytes) : NULL;
    hem_status status = there && draft ? HEM_OK : HEM_NO_MEMORY("an index list on the GPU");
    if (status == HEM_OK) {
        memcpy(draft, place->index, count * sizeof(int64_t));
        if (with_repeats)
            link_repeats(place->index, count, (void *)(draft + bytes),
                         (void *)(draft + count * sizeof(int64_t)));
        place->index = there;
        status = hem_gpu_copy(engine->gpu, there, draft, bytes);
    }
    free(draft);
    return status;
}

hem_status hem_engine_adopt(hem_engine *engine, hem_move *move)
{
    HEM_TRY(upload_list(engine, &move->to, move->count[0], move->reducer));
    return upload_list(engine, &move->from, move->count[0], false);
}

void hem_engine_follow(hem_engine *engine)
{
    engine->gpu->driver->follow(engine->queue, engine->stream);
}

static hem_task_place place_of(const char *memory, ptrdiff_t offset, const hem_place *place,
                               int dims, uint64_t *alignments)
{
    hem_task_place result = {.memory = (char *)memory, .offset = offset, .index = place->index};
    *alignments |= (uintptr_t)memory + (uint64_t)offset;
    for (int axis = 0; axis < dims; axis++)
        *alignments |= (uint64_t)(result.stride[axis] = place->stride[axis]);
    return result;
}

static uint64_t blocks_until_end_of(const hem_task *task)
{
    return task->first_block + (task->bytes / task->element_bytes - 1) / HEM_BLOCK_THREADS + 1;
}

void hem_engine_queue(hem_engine *engine, const hem_job *job)
{
    const hem_move *const move = job->move;
    if (job->bytes == 0)
        return;
    hem_task *const task = (hem_task *)engine->drafts + engine->count;
    uint64_t alignments = WIDEST_ELEMENT | job->skip | job->bytes | move->run;
    *task =
        (hem_task){.skip = job->skip, .bytes = job->bytes, .run = move->run, .dims = move->dims};
    task->to = place_of(job->to, job->to_offset, &move->to, move->dims, &alignments);
    task->from = place_of(job->from, job->from_offset, &move->from, move->dims, &alignments);
    task->element_bytes = move->reducer ? move->reducer->size : alignments & -alignments;
    for (int axis = 0; axis < move->dims; axis++)
        task->count[axis] = move->count[axis];
    if (move->reducer) {
        task->formula = move->reducer->formula;
        task->divisor = move->reducer->divisor;
        task->source_first = move->source_first;
        task->with = job->with + job->to_offset;
        task->repeats = move->to.index ? (const void *)(move->to.index + move->count[0]) : NULL;
    }
    if (engine->count++ > 0 && !move->reducer && task[-1].formula == HEM_NO_FORMULA)
        task->first_block = blocks_until_end_of(task - 1);
}

static void launch(hem_engine *engine)
{
    const hem_driver *const driver = engine->gpu->driver;
    const hem_task *const drafts = engine->drafts;
    driver->copy(engine->queue, engine->tasks, drafts, engine->count * sizeof *drafts);
    for (size_t first = 0, end = 1; end <= engine->count; end++) {
        if (end < engine->count && drafts[end].first_block > 0)
            continue;
        driver->launch(engine->queue, (hem_task *)engine->tasks + first, end - first,
                       blocks_until_end_of(&drafts[end - 1]));
        first = end;
    }
    engine->count = 0;
    engine->busy = true;
}

bool hem_engine_is_idle(hem_engine *engine)
{
    if (engine->halted)
        return false;
    if (engine->count > 0)
        launch(engine);
    bool idle = true;
    if (engine->busy)
        engine->problem = engine->gpu->driver->poll(engine->queue, false, &idle);
    engine->busy = !idle || engine->problem;
    return !engine->busy;
}

bool hem_engines_are_busy(const hem_gpu *gpu)
{
    HEM_LIST_EACH (node, &gpu->engines)
        if (HEM_CONTAINER(node, hem_engine, node)->busy)
            return true;
    return false;
}

void hem_engines_halt(hem_gpu *gpu)
{
    HEM_LIST_EACH (node, &gpu->engines) {
        hem_engine *const engine = HEM_CONTAINER(node, hem_engine, node);
        engine->halted = true;
        if (engine->busy)
            gpu->driver->poll(engine->queue, true, &(bool){false});
    }
}
