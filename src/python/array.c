/* The object that holds on to an array, for as long as hem may touch it. */
#include "binding.h"

PyTypeObject *array_type;

static PyObject *array_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    (void)keywords;
    PyObject *object;
    const char *name;
    int written = false, dense = false, numbers = false;
    TRY(PyArg_ParseTuple(args, "Os|ppp", &object, &name, &written, &dense, &numbers));
    array_object *self = (array_object *)PyType_GenericAlloc(type, 0);
    if (self && !(view_read(&self->held, object, name, KEPT | written * WRITTEN | dense * DENSE) &&
                  (!numbers || view_need_numbers(&self->held, name))))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void array_dealloc(PyObject *self)
{
    PyTypeObject *const type = Py_TYPE(self);
    view_release(&((array_object *)self)->held);
    PyObject_Free(self);
    Py_DECREF(type);
}

/* For a caller that can describe a dense vector sooner than its owner's DLPack would. */
static PyObject *array_at(PyObject *unused, PyObject *args)
{
    (void)unused;
    PyObject *owner;
    unsigned long long address;
    Py_ssize_t count, item_bytes;
    int kind, on_gpu;
    TRY(PyArg_ParseTuple(args, "OKnnip", &owner, &address, &count, &item_bytes, &kind, &on_gpu));
    array_object *const self = (array_object *)PyType_GenericAlloc(array_type, 0);
    TRY(self);
    self->held = (view){.data = (char *)(uintptr_t)address, /* NOLINT(performance-no-int-to-ptr) */
                        .count = (size_t)count,
                        .item_bytes = (size_t)item_bytes,
                        .type = kind < 0 ? 0 : type_of(kind, (size_t)item_bytes),
                        .is_bool = kind == BOOLEAN,
                        .on_gpu = on_gpu,
                        .row_major = true,
                        .column_major = true,
                        .dims = 1,
                        .shape = (const int64_t *)&self->held.count,
                        .owner = Py_NewRef(owner)};
    return (PyObject *)self;
}

static PyObject *along_axes(const view *array, bool strides)
{
    PyObject *values = PyTuple_New(array->dims);
    for (int axis = 0; values && axis < array->dims; axis++) {
        PyObject *const one =
            PyLong_FromLongLong(strides ? stride_of(array, axis) : array->shape[axis]);
        if (!one || PyTuple_SetItem(values, axis, one) != 0)
            Py_CLEAR(values);
    }
    return values;
}

/* In the order of hem._arrays.Layout. */
static PyObject *array_describe(PyObject *self, PyObject *unused)
{
    (void)unused;
    const view *const array = &((array_object *)self)->held;
    return Py_BuildValue("KN(NNninNNNN)", (unsigned long long)(uintptr_t)array->data,
                         PyBool_FromLong(array->read_only), along_axes(array, false),
                         along_axes(array, true), (Py_ssize_t)array->item_bytes, (int)array->type,
                         (Py_ssize_t)array->location_bytes, PyBool_FromLong(array->is_bool),
                         PyBool_FromLong(array->on_gpu), PyBool_FromLong(array->row_major),
                         PyBool_FromLong(array->column_major));
}

PyType_Spec array_spec = {
    "hem._hem.Array", sizeof(array_object), 0, Py_TPFLAGS_DEFAULT,
    (PyType_Slot[]){
        {Py_tp_new, array_new},
        {Py_tp_dealloc, array_dealloc},
        {Py_tp_methods, (PyMethodDef[]){{"at", array_at, METH_VARARGS | METH_STATIC, NULL},
                                        {"describe", array_describe, METH_NOARGS, NULL},
                                        {0}}},
        {0}}};
