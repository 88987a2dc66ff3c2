/* Exact sums. An accumulator is a capsule, which the GIL keeps to one thread at a time. */
#include "binding.h"

static const char *const CAPSULE = "hem_accumulator";

typedef struct {
    view x, y;
    bool products;
} terms;

static bool read_doubles(view *array, PyObject *object, const char *name)
{
    TRY(view_read(array, object, name, DENSE) && view_need_numbers(array, name));
    return (array->type == HEM_F64 && !array->location_bytes) ||
           refuse("%s has another dtype than float64: convert it", name);
}

/* Whatever it gives, release_terms follows. */
static bool read_terms(terms *given, PyObject *x, PyObject *y)
{
    *given = (terms){.products = y != NULL};
    TRY(read_doubles(&given->x, x, y ? "x" : "values") && (!y || read_doubles(&given->y, y, "y")));
    const bool in_one_order = (given->x.row_major && given->y.row_major) ||
                              (given->x.column_major && given->y.column_major);
    return !y || (given->x.count == given->y.count && in_one_order) ||
           refuse("x and y differ in their size or their order: give them the same shape");
}

static void release_terms(terms *given)
{
    view_release(&given->x);
    view_release(&given->y);
}

static PyObject *sum_exact(PyObject *module, PyObject *args)
{
    (void)module;
    handle *team;
    PyObject *x, *y = NULL;
    terms given;
    double sum = 0;
    TRY(PyArg_ParseTuple(args, "O!O|O", handle_type, &team, &x, &y));
    const bool went_well =
        read_terms(&given, x, y) &&
        CALL(team, y ? hem_dot_exact(team->pointer, (void *)given.x.data, (void *)given.y.data,
                                     given.x.count, &sum)
                     : hem_sum_exact(team->pointer, (void *)given.x.data, given.x.count, &sum));
    release_terms(&given);
    return went_well ? PyFloat_FromDouble(sum) : NULL;
}

static void free_accumulator(PyObject *capsule)
{
    hem_accumulator_free(PyCapsule_GetPointer(capsule, CAPSULE));
}

static PyObject *accumulator(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    hem_accumulator *made;
    const hem_status status = hem_accumulator_create(&made);
    return status == HEM_OK ? PyCapsule_New(made, CAPSULE, free_accumulator) : raise_status(status);
}

static bool add(hem_accumulator *sum, const terms *given)
{
    if (given->x.on_gpu || given->y.on_gpu)
        return refuse("an accumulator takes the host's memory: copy the terms, or use sum_exact");
    const void *const x = given->x.data, *const y = given->y.data;
    const hem_status status = given->products
                                  ? hem_accumulator_add_products(sum, x, y, given->x.count)
                                  : hem_accumulator_add(sum, x, given->x.count);
    return status == HEM_OK || raise_status(status);
}

static PyObject *accumulate(PyObject *module, PyObject *args)
{
    (void)module;
    PyObject *capsule, *x, *y = NULL;
    terms given;
    TRY(PyArg_ParseTuple(args, "OO|O", &capsule, &x, &y));
    const bool went_well =
        read_terms(&given, x, y) && add(PyCapsule_GetPointer(capsule, CAPSULE), &given);
    release_terms(&given);
    return none_if(went_well);
}

static PyObject *total(PyObject *module, PyObject *args)
{
    (void)module;
    handle *team;
    PyObject *capsule;
    double sum = 0;
    TRY(PyArg_ParseTuple(args, "O!O", handle_type, &team, &capsule));
    const hem_accumulator *const held = PyCapsule_GetPointer(capsule, CAPSULE);
    TRY(CALL(team, hem_accumulator_total(team->pointer, held, &sum)));
    return PyFloat_FromDouble(sum);
}

PyMethodDef exact_functions[] = {{"sum_exact", sum_exact, METH_VARARGS, NULL},
                                 {"accumulator", accumulator, METH_NOARGS, NULL},
                                 {"accumulate", accumulate, METH_VARARGS, NULL},
                                 {"total", total, METH_VARARGS, NULL},
                                 {0}};
