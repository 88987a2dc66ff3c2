/* Grids. Lists of numbers come and go as bytes in C's layout, which the package packs. */
#include "binding.h"

static bool read_seam(PyObject *packed, hem_seam *seam)
{
    const void *covers, *to, *flip, *offset, *negate;
    Py_ssize_t bytes;
    TRY(PyArg_ParseTuple(packed, "y#y#y#y#y#", &covers, &bytes, &to, &bytes, &flip, &bytes, &offset,
                         &bytes, &negate, &bytes));
    seam->struct_size = sizeof *seam;
    memcpy(seam->covers, covers, sizeof seam->covers);
    memcpy(seam->to, to, sizeof seam->to);
    memcpy(seam->flip, flip, sizeof seam->flip);
    memcpy(seam->offset, offset, sizeof seam->offset);
    memcpy(seam->negate, negate, sizeof seam->negate);
    return true;
}

enum { FOLD, POLE, MIRROR, CUBE, HELPER_WORDS = 4, MOST_SEAMS_OF_ONE = 26 };

/* From hem._seams.pack_seam. */
static bool add_seams(PyObject *packed, hem_grid_options *options, hem_seam *list, size_t places)
{
    if (PyTuple_Size(packed) != HELPER_WORDS)
        return read_seam(packed, &list[options->seam_count++]);
    int helper, a, b, c;
    TRY(PyArg_ParseTuple(packed, "iiii", &helper, &a, &b, &c));
    const hem_status status = helper == FOLD
                                  ? hem_add_fold(options, list, places, a, b, (hem_pivot)c)
                              : helper == POLE   ? hem_add_pole(options, list, places, a, b, c)
                              : helper == MIRROR ? hem_add_mirror(options, list, places, a, b)
                                                 : hem_add_cube(options, list, places, a, b, c);
    return status == HEM_OK || refuse("%s", hem_last_error());
}

static bool create_with_seams(handle *team, hem_grid_options *options, PyObject *seams,
                              hem_grid **grid)
{
    size_t places = 1;
    for (Py_ssize_t i = 0; i < PyTuple_Size(seams); i++)
        places += PyTuple_Size(PyTuple_GetItem(seams, i)) == HELPER_WORDS ? MOST_SEAMS_OF_ONE : 1;
    hem_seam *const list = PyMem_Calloc(places, sizeof *list);
    bool went_well = list || PyErr_NoMemory();
    options->seams = list;
    for (Py_ssize_t i = 0; list && went_well && i < PyTuple_Size(seams); i++)
        went_well = add_seams(PyTuple_GetItem(seams, i), options, list, places);
    went_well = went_well && CALL(team, hem_grid_create(team->pointer, options, grid));
    PyMem_Free(list);
    return went_well;
}

static PyObject *grid_create(PyObject *module, PyObject *args)
{
    (void)module;
    handle *team, *made;
    const void *cells, *periodic, *ranks;
    Py_ssize_t bytes[4];
    int by_node;
    PyObject *seams;
    hem_grid_options options = {0};
    hem_grid *grid = NULL;
    TRY(PyArg_ParseTuple(args, "O!O!iy#y#y#z#pO!", handle_type, &team, handle_type, &made,
                         &options.ndims, &cells, &bytes[0], &periodic, &bytes[1], &ranks, &bytes[2],
                         &options.owned, &bytes[3], &by_node, &PyTuple_Type, &seams));
    memcpy(options.cells, cells, sizeof options.cells);
    memcpy(options.periodic, periodic, sizeof options.periodic);
    memcpy(options.ranks, ranks, sizeof options.ranks);
    options.owned_count = (size_t)bytes[3] / sizeof(hem_box);
    options.by_node = by_node;
    const bool went_well = create_with_seams(team, &options, seams, &grid);
    made->pointer = grid;
    return none_if(went_well);
}

static PyObject *id_grid_create(PyObject *module, PyObject *args)
{
    (void)module;
    handle *team, *made;
    Py_ssize_t bytes[4];
    hem_id_grid_options options = {0};
    hem_grid *grid = NULL;
    TRY(PyArg_ParseTuple(args, "O!O!y#y#z#z#", handle_type, &team, handle_type, &made,
                         &options.owned, &bytes[0], &options.needed, &bytes[1],
                         &options.owned_positions, &bytes[2], &options.needed_positions,
                         &bytes[3]));
    options.owned_count = (size_t)bytes[0] / sizeof(int64_t);
    options.needed_count = (size_t)bytes[1] / sizeof(int64_t);
    const bool went_well = CALL(team, hem_id_grid_create(team->pointer, &options, &grid));
    made->pointer = grid;
    return none_if(went_well);
}

static hem_status end_grid(void *grid)
{
    return hem_grid_free(grid);
}

static PyObject *grid_free(PyObject *module, PyObject *grid)
{
    (void)module;
    return call_free((handle *)grid, true, end_grid);
}

static PyObject *grid_block(PyObject *module, PyObject *args)
{
    (void)module;
    handle *grid;
    Py_ssize_t block;
    TRY(PyArg_ParseTuple(args, "O!n", handle_type, &grid, &block));
    const hem_box box = hem_grid_block(grid->pointer, (size_t)block);
    return PyBytes_FromStringAndSize((const char *)&box, sizeof box);
}

/* Without a rank, it gives the number of ranks along each axis. */
static PyObject *grid_coords(PyObject *module, PyObject *args)
{
    (void)module;
    handle *grid;
    int rank = 0, values[HEM_MAX_DIMS] = {0};
    TRY(PyArg_ParseTuple(args, "O!|i", handle_type, &grid, &rank));
    const bool has_rank = PyTuple_Size(args) > 1;
    TRY(CALL(grid, has_rank ? hem_grid_coords(grid->pointer, rank, values)
                            : hem_grid_ranks(grid->pointer, values)));
    return PyBytes_FromStringAndSize((const char *)values, sizeof values);
}

static PyObject *grid_rank_at(PyObject *module, PyObject *args)
{
    (void)module;
    handle *grid;
    const void *coords;
    int rank;
    TRY(PyArg_ParseTuple(args, "O!y#", handle_type, &grid, &coords, &(Py_ssize_t){0}));
    TRY(CALL(grid, hem_grid_rank_at(grid->pointer, coords, &rank)));
    return PyLong_FromLong(rank);
}

static PyObject *grid_neighbor(PyObject *module, PyObject *args)
{
    (void)module;
    handle *grid;
    int axis, distance, rank;
    TRY(PyArg_ParseTuple(args, "O!ii", handle_type, &grid, &axis, &distance));
    TRY(CALL(grid, hem_grid_neighbor(grid->pointer, axis, distance, &rank)));
    return PyLong_FromLong(rank);
}

static PyObject *grid_team(PyObject *module, PyObject *args)
{
    (void)module;
    handle *grid, *made;
    int axis;
    hem_team *line = NULL;
    TRY(PyArg_ParseTuple(args, "O!O!i", handle_type, &grid, handle_type, &made, &axis));
    const bool went_well = CALL(grid, hem_grid_team(grid->pointer, axis, &line));
    made->pointer = line;
    return none_if(went_well);
}

PyMethodDef grid_functions[] = {{"grid_create", grid_create, METH_VARARGS, NULL},
                                {"id_grid_create", id_grid_create, METH_VARARGS, NULL},
                                {"grid_free", grid_free, METH_O, NULL},
                                {"grid_block", grid_block, METH_VARARGS, NULL},
                                {"grid_coords", grid_coords, METH_VARARGS, NULL},
                                {"grid_rank_at", grid_rank_at, METH_VARARGS, NULL},
                                {"grid_neighbor", grid_neighbor, METH_VARARGS, NULL},
                                {"grid_team", grid_team, METH_VARARGS, NULL},
                                {0}};
