/* Making and ending worlds and teams. */
#include "binding.h"

/* Python's callback gives all ranks' bytes, joined. An exception stays set. */
static int allgather(const void *mine, void *all, size_t bytes, void *callback)
{
    const PyGILState_STATE before = PyGILState_Ensure();
    PyObject *const joined =
        PyErr_Occurred() ? NULL : PyObject_CallFunction(callback, "y#", mine, (Py_ssize_t)bytes);
    const char *const data = joined ? PyBytes_AsString(joined) : NULL;
    if (data)
        memcpy(all, data, (size_t)PyBytes_Size(joined));
    Py_XDECREF(joined);
    PyGILState_Release(before);
    return !data;
}

static PyObject *init(PyObject *module, PyObject *args)
{
    (void)module;
    handle *world;
    PyObject *callback, *idle, *trace;
    int threads, progress_thread, check, quiet, profile;
    hem_options options = {.idle = on_idle, .on_error = HEM_ON_ERROR_RETURN};
    hem_team *team = NULL;
    TRY(PyArg_ParseTuple(args, "O!iiOOddpppppO", handle_type, &world, &options.rank, &options.size,
                         &callback, &idle, &options.timeout, &options.stall_warning, &threads,
                         &progress_thread, &check, &quiet, &profile, &trace));
    TRY(trace == Py_None || PyArg_Parse(trace, "y", &options.trace));
    options.allgather = callback == Py_None ? NULL : allgather;
    options.allgather_arg = callback;
    options.idle_arg = world;
    options.threads = world->threads = threads || progress_thread;
    options.progress_thread = progress_thread;
    options.check = check;
    options.quiet = quiet;
    options.profile = profile;
    world->idle = idle == Py_None ? NULL : Py_NewRef(idle);
    PyThreadState *const thread = PyEval_SaveThread();
    const hem_status status = hem_init(&options, &team);
    PyEval_RestoreThread(thread);
    world->pointer = team;
    return PyErr_Occurred() ? NULL : status == HEM_OK ? none_if(true) : raise_status(status);
}

static hem_status end_world(void *world)
{
    return hem_finalize(world);
}

static hem_status end_team(void *team)
{
    return hem_team_free(team);
}

static PyObject *free_team(PyObject *module, PyObject *object)
{
    (void)module;
    handle *const self = (handle *)object;
    return call_free(self, false, self->world == self ? end_world : end_team);
}

static PyObject *abort_world(PyObject *module, PyObject *args)
{
    (void)module;
    handle *self;
    const char *reason;
    TRY(PyArg_ParseTuple(args, "O!s", handle_type, &self, &reason));
    return call_abort(self->world, reason);
}

static PyObject *split(PyObject *module, PyObject *args)
{
    (void)module;
    handle *team, *made;
    int color, key;
    hem_team *part = NULL;
    TRY(PyArg_ParseTuple(args, "O!O!ii", handle_type, &team, handle_type, &made, &color, &key));
    const bool went_well = CALL(team, hem_team_split(team->pointer, color, key, &part));
    made->pointer = part;
    return none_if(went_well);
}

/* Without ranks it is the node's. */
static PyObject *create(PyObject *module, PyObject *args)
{
    (void)module;
    handle *team, *made;
    const void *ranks = NULL;
    Py_ssize_t bytes = 0;
    hem_team *part = NULL;
    TRY(PyArg_ParseTuple(args, "O!O!|y#", handle_type, &team, handle_type, &made, &ranks, &bytes));
    const bool went_well =
        CALL(team, ranks ? hem_team_create(team->pointer, ranks, (int)((size_t)bytes / sizeof(int)),
                                           &part)
                         : hem_team_node(team->pointer, &part));
    made->pointer = part;
    return none_if(went_well);
}

static PyObject *place(PyObject *module, PyObject *object)
{
    (void)module;
    const hem_team *const team = ((handle *)object)->pointer;
    return Py_BuildValue("iiii", hem_rank(team), hem_size(team), hem_node_rank(team),
                         hem_node_size(team));
}

static PyObject *rank_in_world(PyObject *module, PyObject *args)
{
    (void)module;
    handle *team;
    int rank;
    TRY(PyArg_ParseTuple(args, "O!i", handle_type, &team, &rank));
    return PyLong_FromLong(hem_rank_in_world(team->world->pointer ? team->pointer : NULL, rank));
}

static PyObject *progress(PyObject *module, PyObject *object)
{
    (void)module;
    handle *const team = (handle *)object;
    return none_if(CALL(team, hem_progress(team->pointer)));
}

/* Without a name it ends one. */
static PyObject *region(PyObject *module, PyObject *args)
{
    (void)module;
    handle *team;
    const char *name = NULL;
    TRY(PyArg_ParseTuple(args, "O!|s", handle_type, &team, &name));
    return none_if(CALL_AS(
        team, true, name ? hem_region_begin(team->pointer, name) : hem_region_end(team->pointer)));
}

PyMethodDef team_functions[] = {{"init", init, METH_VARARGS, NULL},
                                {"free_team", free_team, METH_O, NULL},
                                {"abort", abort_world, METH_VARARGS, NULL},
                                {"split", split, METH_VARARGS, NULL},
                                {"create", create, METH_VARARGS, NULL},
                                {"place", place, METH_O, NULL},
                                {"rank_in_world", rank_in_world, METH_VARARGS, NULL},
                                {"progress", progress, METH_O, NULL},
                                {"region", region, METH_VARARGS, NULL},
                                {0}};
