/* A team's collectives. hem.h takes sizes on trust, so all are checked against the arrays here. */
#include "binding.h"

#include <stdlib.h>

enum { SEND, RECV, OP, ROOT, SEND_COUNTS, SEND_OFFSETS, RECV_COUNTS, RECV_OFFSETS, PARAMETERS };
static const char *const NAMES[] = {"send",        "recv",         "op",          "root",
                                    "send_counts", "send_offsets", "recv_counts", "recv_offsets"};

/* What an array holds. */
typedef enum { NOTHING, ONE, ALL } contents;

typedef struct {
    const char *name;
    hem_collective_kind with_lists;
    contents holds[2];
    bool at_root[2], reduces;
    const char *parameters[7];
    uint8_t slots[6];
} form;

/* clang-format off */
static const form forms[] = {
    [HEM_BARRIER] = {"barrier", .holds = {NOTHING, NOTHING}},
    [HEM_BCAST] = {"bcast", .holds = {NOTHING, ONE}, .parameters = {"data", "root"}, {RECV, ROOT}},
    [HEM_REDUCE] = {"reduce", 0, {ONE, ONE}, {false, true}, true,
                    {"send", "recv", "op", "root"}, {SEND, RECV, OP, ROOT}},
    [HEM_ALLREDUCE] = {"allreduce", 0, {ONE, ONE}, {0}, true, {"send", "recv", "op"}, {SEND, RECV, OP}},
    [HEM_REDUCE_SCATTER] = {"reduce_scatter", HEM_REDUCE_SCATTERV, {ALL, ONE}, {0}, true,
                            {"send", "recv", "op", "recv_counts"}, {SEND, RECV, OP, RECV_COUNTS}},
    [HEM_SCAN] = {"scan", 0, {ONE, ONE}, {0}, true, {"send", "recv", "op"}, {SEND, RECV, OP}},
    [HEM_EXSCAN] = {"exscan", 0, {ONE, ONE}, {0}, true, {"send", "recv", "op"}, {SEND, RECV, OP}},
    [HEM_GATHER] = {"gather", HEM_GATHERV, {ONE, ALL}, {false, true}, false,
                    {"send", "recv", "root", "recv_counts", "recv_offsets"},
                    {SEND, RECV, ROOT, RECV_COUNTS, RECV_OFFSETS}},
    [HEM_SCATTER] = {"scatter", HEM_SCATTERV, {ALL, ONE}, {true, false}, false,
                     {"send", "recv", "root", "send_counts", "send_offsets"},
                     {SEND, RECV, ROOT, SEND_COUNTS, SEND_OFFSETS}},
    [HEM_ALLGATHER] = {"allgather", HEM_ALLGATHERV, {ONE, ALL}, {0}, false,
                       {"send", "recv", "recv_counts", "recv_offsets"},
                       {SEND, RECV, RECV_COUNTS, RECV_OFFSETS}},
    [HEM_ALLTOALL] = {"alltoall", HEM_ALLTOALLV, {ALL, ALL}, {0}, false,
                      {"send", "recv", "send_counts", "recv_counts", "send_offsets", "recv_offsets"},
                      {SEND, RECV, SEND_COUNTS, RECV_COUNTS, SEND_OFFSETS, RECV_OFFSETS}}};
/* clang-format on */

/* The counts and the offsets of one array's blocks. */
typedef struct {
    size_t *counts, *offsets;
} lists;

typedef struct {
    const form *form;
    size_t rank, size;
    PyObject *given[PARAMETERS];
    contents holds[2]; /* on this rank */
    view arrays[2];    /* in place there is only the second */
    lists lists[2];
    bool in_place;
    hem_collective call;
} reading;

static bool read_op(reading *read, const view *array)
{
    static const char *const names[] = {[HEM_SUM] = "sum",
                                        [HEM_PRODUCT] = "product",
                                        [HEM_MIN] = "min",
                                        [HEM_MAX] = "max",
                                        [HEM_MINLOC] = "minloc",
                                        [HEM_MAXLOC] = "maxloc",
                                        [HEM_BIT_AND] = "bit_and",
                                        [HEM_BIT_OR] = "bit_or",
                                        [HEM_BIT_XOR] = "bit_xor",
                                        [HEM_LOGICAL_AND] = "logical_and",
                                        [HEM_LOGICAL_OR] = "logical_or",
                                        [HEM_LOGICAL_XOR] = "logical_xor",
                                        [HEM_AVERAGE] = "average"};
    PyObject *const given = read->given[OP];
    const char *const name = given ? PyUnicode_AsUTF8AndSize(given, NULL) : names[HEM_SUM];
    size_t op = given ? 0 : HEM_SUM;
    while (given && name && op < LENGTH(names) && !(names[op] && strcasecmp(name, names[op]) == 0))
        op++;
    if (!name || op == LENGTH(names))
        return refuse("op is %R: give 'sum', 'product', 'min', 'max', 'average', 'minloc', "
                      "'maxloc', or 'and', 'or' or 'xor' after 'bit_' or 'logical_'",
                      given);
    TRY(view_need_numbers(array, "the array"));
    if ((op == HEM_MINLOC || op == HEM_MAXLOC) != (array->location_bytes > 0))
        return refuse("'minloc' and 'maxloc', and only those, take pairs: an aligned struct of a "
                      "value and an int32 or int64");
    if (array->location_bytes == sizeof(int32_t))
        op = op == HEM_MINLOC ? HEM_MINLOC32 : HEM_MAXLOC32;
    /* A sum of booleans must be one. */
    read->call.op = array->is_bool && op == HEM_SUM ? HEM_LOGICAL_OR : (hem_op)op;
    read->call.type = array->type;
    return true;
}

static bool read_arrays(reading *read)
{
    const form *const its = read->form;
    const bool is_root = (size_t)read->call.root == read->rank, is_bcast = its == &forms[HEM_BCAST];
    const int needs =
        its->holds[SEND] == ALL || its->holds[RECV] == ALL ? DENSE | IN_ROW_ORDER : DENSE;
    for (int i = SEND; i <= RECV; i++)
        read->holds[i] = its->at_root[i] && !is_root ? NOTHING : its->holds[i];
    read->in_place = read->holds[SEND] && read->holds[RECV] &&
                     (!read->given[RECV] || read->given[RECV] == read->given[SEND]);
    if (read->in_place)
        return view_read(&read->arrays[RECV], read->given[SEND], "send", needs | WRITTEN);
    TRY(!read->holds[SEND] || view_read(&read->arrays[SEND], read->given[SEND], "send", needs));
    TRY(!read->holds[RECV] ||
        view_read(&read->arrays[RECV], read->given[RECV], is_bcast ? "data" : "recv",
                  is_bcast && is_root ? needs : needs | WRITTEN));
    const view *const send = &read->arrays[SEND], *const recv = &read->arrays[RECV];
    if (!read->holds[SEND] || !read->holds[RECV])
        return true;
    if (send->type != recv->type || send->item_bytes != recv->item_bytes ||
        send->location_bytes != recv->location_bytes || send->is_bool != recv->is_bool)
        return refuse("send and recv differ in their dtypes: give them the same");
    if (!(send->row_major && recv->row_major) && !(send->column_major && recv->column_major))
        return refuse("one of send and recv is in Fortran's order: give them the same");
    return !its->reduces || view_need_numbers(send, "send");
}

static bool read_list(const reading *read, int slot, size_t **list)
{
    static const long long MOST = 1LL << 48;
    PyObject *const given = read->given[slot];
    if (!given)
        return true;
    if (PySequence_Size(given) != (Py_ssize_t)read->size)
        return refuse("%s must be a sequence with a number for each of the %zu ranks", NAMES[slot],
                      read->size);
    if (!(*list = PyMem_Calloc(read->size, sizeof **list)))
        return PyErr_NoMemory();
    for (size_t rank = 0; rank < read->size; rank++) {
        long long value = 0;
        PyObject *const item = PySequence_GetItem(given, (Py_ssize_t)rank);
        const bool is_read = item && read_integer(item, NAMES[slot], 0, MOST, &value);
        Py_XDECREF(item);
        TRY(is_read);
        (*list)[rank] = (size_t)value;
    }
    return true;
}

static bool read_lists(reading *read)
{
    lists *const out = &read->lists[SEND], *const in = &read->lists[RECV];
    TRY(read_list(read, SEND_COUNTS, &out->counts) && read_list(read, SEND_OFFSETS, &out->offsets));
    TRY(read_list(read, RECV_COUNTS, &in->counts) && read_list(read, RECV_OFFSETS, &in->offsets));
    if ((out->offsets && !out->counts) || (in->offsets && !in->counts))
        return refuse("offsets need counts: give both");
    const bool has_all = read->in_place ? in->counts || !out->counts : !out->counts == !in->counts;
    if (read->call.kind == HEM_ALLTOALL && !has_all)
        return refuse("give both send_counts and recv_counts, or neither");
    if (out->counts || in->counts)
        read->call.kind = read->form->with_lists;
    return true;
}

/* This rank's, in items. */
typedef struct {
    size_t offset, count;
} block;

static bool find_own_block(const reading *read, const lists *of, const view *array,
                           const char *name, block *own)
{
    if (!of->counts) {
        *own = (block){array->count / read->size * read->rank, array->count / read->size};
        return array->count % read->size == 0 ||
               refuse("%s has %zu values, which %zu ranks cannot share equally: give counts", name,
                      array->count, read->size);
    }
    size_t end = 0, reach = 0;
    for (size_t rank = 0; rank < read->size && reach <= array->count; rank++) {
        const block next = {of->offsets ? of->offsets[rank] : end, of->counts[rank]};
        end = next.offset + next.count;
        reach = next.count > 0 && end > reach ? end : reach;
        *own = rank == read->rank ? next : *own;
    }
    return (of->offsets ? reach <= array->count : reach == array->count) ||
           refuse("%s has %zu values, but the counts reach to %zu: make them agree", name,
                  array->count, reach);
}

static int compare_blocks(const void *left, const void *right)
{
    const block *const a = left, *const b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool check_apart(const lists *of, size_t size)
{
    block *const blocks = PyMem_Calloc(size, sizeof *blocks);
    if (!blocks)
        return PyErr_NoMemory();
    size_t count = 0, next = 1;
    for (size_t rank = 0; of->counts && rank < size; rank++)
        if (of->counts[rank] > 0)
            blocks[count++] = (block){of->offsets[rank], of->counts[rank]};
    qsort(blocks, count, sizeof *blocks, compare_blocks);
    while (next < count && blocks[next - 1].offset + blocks[next - 1].count <= blocks[next].offset)
        next++;
    PyMem_Free(blocks);
    return next >= count ||
           refuse("by recv_offsets two blocks overlap: give each a place of its own");
}

/* hem reads the lists of a gather or a scatter only at the root. */
static bool check_lists(const reading *read)
{
    const int side = read->holds[SEND] ? SEND : RECV;
    const size_t *const counts = read->lists[!side].counts, own = read->arrays[side].count;
    if (!read->holds[!side] && counts && counts[read->rank] != own)
        return refuse("%s has %zu values, but this rank's count is %zu: make them agree",
                      NAMES[side], own, counts[read->rank]);
    return !read->lists[RECV].offsets || check_apart(&read->lists[RECV], read->size);
}

/* As a slice of the whole array, which a plan could not bind by itself. */
static bool is_own_block(const view *one, const view *all, block own)
{
    return one->count > 0 && !all->read_only &&
           one->data == all->data + own.offset * all->item_bytes;
}

static bool read_sizes(reading *read, bool is_plan)
{
    block own[2] = {{0}};
    const view *arrays[] = {&read->arrays[read->in_place ? RECV : SEND], &read->arrays[RECV]};
    const contents *const holds = read->holds;
    for (int i = SEND; i <= RECV; i++) {
        const lists *const of = read->lists[i].counts ? &read->lists[i] : &read->lists[RECV];
        own[i].count = arrays[i]->count;
        TRY(holds[i] != ALL ||
            find_own_block(read, of, arrays[i], read->in_place ? "send" : NAMES[i], &own[i]));
    }
    const int whole = holds[SEND] == ALL || !holds[RECV] ? SEND : RECV;
    if (!read->in_place && holds[SEND] && holds[RECV] && own[SEND].count != own[RECV].count)
        return refuse("this rank's block has %zu values in send and %zu in recv: give the arrays "
                      "shapes that agree",
                      own[SEND].count, own[RECV].count);
    if (holds[whole] == ALL && holds[!whole] == ONE && !read->in_place) {
        if (!is_plan && is_own_block(arrays[!whole], arrays[whole], own[whole]))
            arrays[!whole] = arrays[whole];
        else if (arrays[SEND]->data == arrays[RECV]->data && arrays[whole]->count > 0)
            return refuse("send and recv overlap: give the whole array alone, to work in place");
    }
    read->call.send = holds[SEND] && arrays[SEND]->count > 0 ? arrays[SEND]->data : NULL;
    read->call.recv = holds[RECV] && arrays[RECV]->count > 0 ? arrays[RECV]->data : NULL;
    read->call.count = own[whole].count;
    return true;
}

/* What is only moved may have any dtype, so it is counted in bytes. */
static bool pass_lists(reading *read, size_t unit)
{
    size_t *const all[] = {read->lists[SEND].counts, read->lists[SEND].offsets,
                           read->lists[RECV].counts, read->lists[RECV].offsets};
    for (size_t i = 0; i < LENGTH(all); i++)
        for (size_t rank = 0; all[i] && rank < read->size; rank++)
            if (__builtin_mul_overflow(all[i][rank], unit, &all[i][rank]))
                return refuse("a count or an offset is beyond any array: check the lists");
    read->call.count *= unit;
    /* hem cannot tell that an empty array is in place, and would miss the lists for sending. */
    const bool shares_lists = read->call.kind == HEM_ALLTOALLV && !all[0];
    read->call.send_counts = all[shares_lists ? 2 : 0];
    read->call.send_offsets = all[shares_lists ? 3 : 1];
    read->call.recv_counts = all[2];
    read->call.recv_offsets = all[3];
    return true;
}

static bool read_call(reading *read, bool is_plan)
{
    long long root = 0;
    TRY(read_integer(read->given[ROOT], "root", 0, (long long)read->size - 1, &root));
    read->call.root = (int)root;
    TRY(read_arrays(read));
    const view *const any = &read->arrays[read->holds[RECV] ? RECV : SEND];
    TRY(!read->form->reduces || read_op(read, any));
    TRY((!read->form->with_lists || read_lists(read)) && read_sizes(read, is_plan));
    TRY(!read->form->with_lists || check_lists(read));
    /* hem finds out by the addresses, and refuses a pair that its GPU cannot reach. */
    read->call.memory =
        read->arrays[SEND].on_gpu || read->arrays[RECV].on_gpu ? HEM_MEMORY_AUTO : HEM_HOST;
    return pass_lists(read, read->form->reduces ? 1 : any->item_bytes);
}

static bool begin_reading(reading *read, handle *team, hem_collective_kind kind, arguments given)
{
    PyObject *sorted[LENGTH(forms->slots)] = {0};
    if (!team->pointer || !team->world->pointer) {
        (void)call_enter(team, false); /* for its error */
        return false;
    }
    *read = (reading){.form = &forms[kind],
                      .rank = (size_t)hem_rank(team->pointer),
                      .size = (size_t)hem_size(team->pointer),
                      .call.kind = kind};
    TRY(sort_arguments(read->form->name, given, read->form->parameters, sorted));
    for (size_t i = 0; read->form->parameters[i]; i++)
        read->given[read->form->slots[i]] = sorted[i];
    return true;
}

static PyObject *end_reading(reading *read, bool succeeded)
{
    for (int i = SEND; i <= RECV; i++) {
        view_release(&read->arrays[i]);
        if (!read->form->with_lists)
            continue;
        PyMem_Free(read->lists[i].counts);
        PyMem_Free(read->lists[i].offsets);
    }
    return none_if(succeeded);
}

static PyObject *reduce_number(handle *team, reading *read)
{
    const bool is_real = PyFloat_Check(read->given[SEND]);
    union {
        double real;
        long long whole;
    } value;
    if (is_real)
        value.real = PyFloat_AsDouble(read->given[SEND]);
    else
        TRY(read_integer(read->given[SEND], "send", LLONG_MIN, LLONG_MAX, &value.whole));
    TRY(read_op(read, &(view){.item_bytes = sizeof value, .type = is_real ? HEM_F64 : HEM_I64}));
    TRY(CALL_AS(team, true,
                hem_allreduce(team->pointer, &value, &value, 1, read->call.type, read->call.op)));
    return is_real ? PyFloat_FromDouble(value.real) : PyLong_FromLongLong(value.whole);
}

static PyObject *run(PyObject *self, hem_collective_kind kind, arguments given)
{
    handle *const team = (handle *)self;
    reading read;
    TRY(begin_reading(&read, team, kind, given));
    PyObject *const send = read.given[SEND];
    if (kind == HEM_ALLREDUCE && send && !read.given[RECV] &&
        (PyFloat_Check(send) || PyLong_Check(send)))
        return reduce_number(team, &read);
    return end_reading(
        &read,
        read_call(&read, false) &&
            CALL_AS(team, view_is_short(&read.arrays[SEND]) && view_is_short(&read.arrays[RECV]),
                    hem_collective_run(team->pointer, &read.call)));
}

/* The arguments are the handle to fill, whether that is a plan, the collective's name, and its own.
   The caller holds on to the arrays. */
static PyObject *prepare(PyObject *self, PyObject *const *values, Py_ssize_t count,
                         PyObject *keywords)
{
    enum { OWN = 3 };
    handle *const team = (handle *)self, *const made = (handle *)values[0];
    const bool is_plan = values[1] == Py_True;
    hem_collective_kind kind = HEM_BARRIER;
    while (kind < LENGTH(forms) &&
           !(PyUnicode_Check(values[2]) &&
             PyUnicode_CompareWithASCIIString(values[2], forms[kind].name) == 0))
        kind++;
    if (kind == LENGTH(forms))
        return refuse("%R is no collective: give the name of a team's method, such as 'allreduce'",
                      values[2]);
    reading read;
    void *result = NULL;
    TRY(begin_reading(&read, team, kind, (arguments){values + OWN, count - OWN, keywords}));
    const bool is_made =
        read_call(&read, is_plan) &&
        CALL(team, is_plan
                       ? hem_collective_plan(team->pointer, &read.call, (hem_plan **)&result)
                       : hem_collective_start(team->pointer, &read.call, (hem_request **)&result));
    made->pointer = result;
    return end_reading(&read, is_made);
}

#define COLLECTIVES(X)                                                                             \
    X(barrier, BARRIER, "", "Returns once all ranks have entered.")                                \
    X(bcast, BCAST, ", data, root=0", "Gives all ranks the root's data.")                          \
    X(reduce, REDUCE, ", send, recv=None, op='sum', root=0", "Gives the root the reduction.")      \
    X(allreduce, ALLREDUCE, ", send, recv=None, op='sum'",                                         \
      "Gives all ranks the reduction, in place without recv. That of a number is returned.")       \
    X(reduce_scatter, REDUCE_SCATTER, ", send, recv=None, op='sum', recv_counts=None",             \
      "Gives rank i the reduction of all ranks' block i.")                                         \
    X(scan, SCAN, ", send, recv=None, op='sum'", "Gives rank i the reduction over ranks 0 to i.")  \
    X(exscan, EXSCAN, ", send, recv=None, op='sum'",                                               \
      "Gives rank i the reduction over those before.")                                             \
    X(gather, GATHER, ", send, recv=None, root=0, recv_counts=None, recv_offsets=None",            \
      "Gives the root every rank's block.")                                                        \
    X(scatter, SCATTER, ", send, recv=None, root=0, send_counts=None, send_offsets=None",          \
      "Gives rank i the root's block i.")                                                          \
    X(allgather, ALLGATHER, ", send, recv=None, recv_counts=None, recv_offsets=None",              \
      "Gives all ranks every rank's block.")                                                       \
    X(alltoall, ALLTOALL,                                                                          \
      ", send, recv=None, send_counts=None, recv_counts=None, send_offsets=None, "                 \
      "recv_offsets=None",                                                                         \
      "Gives rank i every rank's block i.")

#define DEFINE(name, kind, ...)                                                                    \
    static PyObject *run_##name(PyObject *self, PyObject *const *values, Py_ssize_t count,         \
                                PyObject *keywords)                                                \
    {                                                                                              \
        return run(self, HEM_##kind, (arguments){values, count, keywords});                        \
    }
#define LIST(name, kind, signature, text)                                                          \
    FAST_METHOD(#name, run_##name, #name "($self" signature ")\n--\n\n" text),

COLLECTIVES(DEFINE)

PyMethodDef collective_methods[] = {COLLECTIVES(LIST) FAST_METHOD("_prepare", prepare, NULL), {0}};
