/* What a GPU's threads do. A task is a job in a form that they can read, and each thread moves or
   reduces one element of it. The host compiles this too, and its tests run it. */
#ifndef HEM_GPU_TASK_H
#define HEM_GPU_TASK_H

#include "mem/operators.h"

#include <stdbool.h>

enum { HEM_TASK_DIMS = 7, HEM_BLOCK_THREADS = 256 };

typedef struct {
    char *memory;
    int64_t offset, stride[HEM_TASK_DIMS];
    const int64_t *index;
} hem_task_place;

/* The rows of an index list that have the same target, or -1. */
typedef struct {
    int64_t previous, next;
} hem_repeat;

typedef struct {
    uint64_t first_block; /* in its launch */
    uint64_t skip, bytes, run, element_bytes, count[HEM_TASK_DIMS];
    int dims, formula, divisor;
    bool source_first;
    hem_task_place to, from;
    const char *with;          /* its first run */
    const hem_repeat *repeats; /* where a list reduces */
} hem_task;

HEM_PER_VALUE void hem_task_copy(char *to, const char *from, uint64_t bytes)
{
    typedef struct __attribute__((aligned(16))) {
        uint64_t halves[2];
    } wide;
    if (bytes == sizeof(wide))
        *(wide *)(void *)to = *(const wide *)(const void *)from;
    else if (bytes == sizeof(uint64_t))
        *(uint64_t *)(void *)to = *(const uint64_t *)(const void *)from;
    else if (bytes == sizeof(uint32_t))
        *(uint32_t *)(void *)to = *(const uint32_t *)(const void *)from;
    else if (bytes == sizeof(uint16_t))
        *(uint16_t *)(void *)to = *(const uint16_t *)(const void *)from;
    else
        *to = *from;
}

/* The element of a complex sum holds two values. */
#define HEM_VALUE_CASE(name, type, ...)                                                            \
    case HEM_FORMULA_##name:                                                                       \
        for (size_t i = 0; i < task->element_bytes / sizeof(type); i++)                            \
            hem_##name(out, left, right, i);                                                       \
        break;
#define HEM_WHOLE_CASE(name, ...)                                                                  \
    case HEM_FORMULA_##name:                                                                       \
        hem_##name(out, left, right, 0);                                                           \
        break;
#define HEM_QUOTIENT_CASE(name, ...)                                                               \
    case HEM_FORMULA_##name:                                                                       \
        hem_##name(out, task->divisor, 0);                                                         \
        break;

HEM_PER_VALUE void hem_task_reduce(const hem_task *task, char *out, const char *left,
                                   const char *right)
{
    switch (task->formula) {
        HEM_QUOTIENTS(HEM_QUOTIENT_CASE)
        HEM_VALUE_OPERATORS(HEM_VALUE_CASE)
        HEM_SIGN_OPERATORS(HEM_VALUE_CASE)
        HEM_COMPLEX_PRODUCTS(HEM_WHOLE_CASE)
        HEM_PAIR_OPERATORS(HEM_WHOLE_CASE)
    }
}

HEM_PER_VALUE void hem_task_element(const hem_task *task, uint64_t row, uint64_t within)
{
    int64_t to = (int64_t)within, from = (int64_t)within;
    for (int axis = 0; axis < task->dims; axis++) {
        const bool last = axis + 1 == task->dims;
        const int64_t i = (int64_t)(last ? row : row % task->count[axis]);
        row = last ? 0 : row / task->count[axis];
        to += (task->to.index ? task->to.index[i] : i) * task->to.stride[axis];
        from += (task->from.index ? task->from.index[i] : i) * task->from.stride[axis];
    }
    char *const target = task->to.memory + (task->to.offset + to);
    const char *const source = task->from.memory + (task->from.offset + from);
    if (task->formula == HEM_NO_FORMULA)
        hem_task_copy(target, source, task->element_bytes);
    else
        hem_task_reduce(task, target, task->source_first ? source : task->with + to,
                        task->source_first ? task->with + to : source);
}

HEM_PER_VALUE bool hem_task_covers(const hem_task *task, int64_t row, uint64_t within)
{
    return row >= 0 && (uint64_t)row * task->run + within - task->skip < task->bytes;
}

/* Rows with one target are all reduced by the thread of the first, in their order. */
HEM_PER_VALUE void hem_task_thread(const hem_task *tasks, size_t count, uint64_t block,
                                   unsigned thread)
{
    while (count > 1) {
        const size_t half = count / 2;
        const bool upper = tasks[half].first_block <= block;
        tasks += upper ? half : 0;
        count = upper ? count - half : half;
    }
    const uint64_t element = (block - tasks->first_block) * HEM_BLOCK_THREADS + thread;
    const uint64_t position = tasks->skip + element * tasks->element_bytes;
    const uint64_t within = position % tasks->run;
    int64_t row = (int64_t)(position / tasks->run);
    if (!hem_task_covers(tasks, row, within) ||
        (tasks->repeats && hem_task_covers(tasks, tasks->repeats[row].previous, within)))
        return;
    do {
        hem_task_element(tasks, (uint64_t)row, within);
        row = tasks->repeats ? tasks->repeats[row].next : -1;
    } while (hem_task_covers(tasks, row, within));
}

#endif
