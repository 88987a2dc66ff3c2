/* Making and running plans. The package holds on to their arrays, and gives their addresses. */
#include "binding.h"

/* From hem._fields.Field._packed. */
static bool read_field(PyObject *packed, hem_field *field)
{
    const handle *grid;
    const void *ghost, *depth, *staggered, *stride, *shift;
    Py_ssize_t bytes;
    int corners, column_major, pseudo;
    *field = (hem_field){.struct_size = sizeof *field};
    TRY(PyArg_ParseTuple(packed, "O!y#iiy#y#py#y#piy#iiip", handle_type, &grid, &field->blocks,
                         &bytes, &field->type, &field->components, &ghost, &bytes, &depth, &bytes,
                         &corners, &staggered, &bytes, &stride, &bytes, &column_major,
                         &field->memory, &shift, &bytes, &field->kind, &field->along, &field->group,
                         &pseudo));
    if (!(field->grid = grid->world->pointer ? grid->pointer : NULL))
        return refuse("a field's grid has been closed: keep it open until the plan is made");
    memcpy(field->ghost, ghost, sizeof field->ghost);
    memcpy(field->depth, depth, sizeof field->depth);
    memcpy(field->staggered, staggered, sizeof field->staggered);
    memcpy(field->stride, stride, sizeof field->stride);
    memcpy(field->shift, shift, sizeof field->shift);
    field->pseudo = pseudo;
    field->corners = corners;
    field->column_major = column_major;
    return true;
}

static bool read_transfer(PyObject *packed, hem_transfer *transfer)
{
    int receive;
    unsigned long long address;
    *transfer = (hem_transfer){.struct_size = sizeof *transfer};
    TRY(PyArg_ParseTuple(packed, "ipKni", &transfer->peer, &receive, &address, &transfer->bytes,
                         &transfer->memory));
    transfer->receive = receive;
    transfer->data = (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
    return true;
}

/* As in hem._plans. */
typedef enum { HALO, REVERSE, REDISTRIBUTE, MESSAGES } plan_kind;

typedef struct {
    plan_kind kind;
    hem_op op;
    int update_ghosts;
    void *items;
    size_t count;
} request;

static hem_status make(hem_team *team, const request *asked, hem_plan **plan)
{
    const hem_field *const fields = asked->items;
    const size_t count = asked->count;
    return asked->kind == HALO ? hem_halo_plan(team, fields, count, plan)
           : asked->kind == REVERSE
               ? hem_reverse_plan(team, fields, count, asked->op, asked->update_ghosts, plan)
           : asked->kind == REDISTRIBUTE
               ? hem_redistribute_plan(team, fields, fields + count / 2, count / 2, asked->op, plan)
               : hem_message_plan(team, asked->items, count, plan);
}

/* So that no other thread frees them meanwhile. */
static void use_grids(PyObject *fields, int change)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(fields); i++)
        ((handle *)PyTuple_GetItem(PyTuple_GetItem(fields, i), 0))->users += change;
}

static PyObject *plan_create(PyObject *module, PyObject *args)
{
    (void)module;
    handle *team, *made;
    PyObject *items;
    request asked;
    hem_plan *plan = NULL;
    TRY(PyArg_ParseTuple(args, "O!O!iO!ip", handle_type, &team, handle_type, &made, &asked.kind,
                         &PyTuple_Type, &items, &asked.op, &asked.update_ghosts));
    asked.count = (size_t)PyTuple_Size(items);
    if (!(asked.items = PyMem_Calloc(asked.count + 1, asked.kind == MESSAGES ? sizeof(hem_transfer)
                                                                             : sizeof(hem_field))))
        return PyErr_NoMemory();
    bool went_well = true;
    for (size_t i = 0; went_well && i < asked.count; i++) {
        PyObject *const item = PyTuple_GetItem(items, (Py_ssize_t)i);
        went_well = asked.kind == MESSAGES ? read_transfer(item, (hem_transfer *)asked.items + i)
                                           : read_field(item, (hem_field *)asked.items + i);
    }
    const bool has_grids = went_well && asked.kind != MESSAGES;
    if (has_grids)
        use_grids(items, 1);
    went_well = went_well && CALL(team, make(team->pointer, &asked, &plan));
    if (has_grids)
        use_grids(items, -1);
    PyMem_Free(asked.items);
    made->pointer = plan;
    return none_if(went_well);
}

/* Gives the interior and then the strips. */
static PyObject *field_parts(PyObject *module, PyObject *args)
{
    (void)module;
    PyObject *packed;
    Py_ssize_t block;
    hem_field field;
    hem_block_parts parts;
    TRY(PyArg_ParseTuple(args, "On", &packed, &block) && read_field(packed, &field));
    handle *const grid = (handle *)PyTuple_GetItem(packed, 0);
    TRY(CALL(grid, hem_field_parts(&field, (size_t)block, &parts)));
    return Py_BuildValue("y#y#", &parts.interior, (Py_ssize_t)sizeof(hem_box), parts.strips,
                         (Py_ssize_t)(parts.strip_count * sizeof(hem_box)));
}

/* hem lets one thread at a time use a plan. */
#define PLAN_CALL_AS(plan, brief, work)                                                            \
    ((plan)->users > 0 ? refuse("another thread is using the plan: let only one") != NULL          \
                       : CALL_AS(plan, brief, work))
#define PLAN_CALL(plan, work) PLAN_CALL_AS(plan, false, work)

static PyObject *plan_bind(PyObject *module, PyObject *args)
{
    (void)module;
    handle *plan;
    Py_ssize_t field;
    void *const *blocks;
    TRY(PyArg_ParseTuple(args, "O!ny#", handle_type, &plan, &field, &blocks, &(Py_ssize_t){0}));
    return none_if(PLAN_CALL(plan, hem_plan_bind_blocks(plan->pointer, (size_t)field, blocks)));
}

static PyObject *plan_set_cuda_stream(PyObject *module, PyObject *args)
{
    (void)module;
    handle *plan;
    PyObject *number;
    TRY(PyArg_ParseTuple(args, "O!O!", handle_type, &plan, &PyLong_Type, &number));
    void *const stream = PyLong_AsVoidPtr(number);
    return none_if(!PyErr_Occurred() &&
                   PLAN_CALL(plan, hem_plan_set_cuda_stream(plan->pointer, stream)));
}

static PyObject *plan_set_name(PyObject *module, PyObject *args)
{
    (void)module;
    handle *plan;
    const char *name;
    TRY(PyArg_ParseTuple(args, "O!s", handle_type, &plan, &name));
    return none_if(PLAN_CALL(plan, hem_plan_set_name(plan->pointer, name)));
}

static hem_status end_plan(void *plan)
{
    return hem_plan_free(plan);
}

static PyObject *plan_free(PyObject *module, PyObject *plan)
{
    (void)module;
    return call_free((handle *)plan, true, end_plan);
}

PyMethodDef plan_functions[] = {{"plan_create", plan_create, METH_VARARGS, NULL},
                                {"field_parts", field_parts, METH_VARARGS, NULL},
                                {"plan_bind", plan_bind, METH_VARARGS, NULL},
                                {"plan_set_cuda_stream", plan_set_cuda_stream, METH_VARARGS, NULL},
                                {"plan_set_name", plan_set_name, METH_VARARGS, NULL},
                                {"plan_free", plan_free, METH_O, NULL},
                                {0}};

#define PLAN_METHOD(name)                                                                          \
    static PyObject *name##_plan(handle *plan, PyObject *unused)                                   \
    {                                                                                              \
        (void)unused;                                                                              \
        return none_if(PLAN_CALL(plan, hem_plan_##name(plan->pointer)));                           \
    }

PLAN_METHOD(run)
PLAN_METHOD(start)
PLAN_METHOD(wait)

static PyObject *test_plan(handle *plan, PyObject *unused)
{
    (void)unused;
    bool done = false;
    return PLAN_CALL_AS(plan, true, hem_plan_test(plan->pointer, &done)) ? PyBool_FromLong(done)
                                                                         : NULL;
}

PyMethodDef plan_methods[] = {
    {"run", AS_METHOD(run_plan), METH_NOARGS, "Starts it, and waits for it."},
    {"start", AS_METHOD(start_plan), METH_NOARGS, "Until it ends, what it moves is hem's."},
    {"wait", AS_METHOD(wait_plan), METH_NOARGS, "Waits for a plan that was started."},
    {"test", AS_METHOD(test_plan), METH_NOARGS, "Advances it, and tells whether it has ended."},
    {0}};
