/* Reading arrays by the buffer protocol or DLPack, and the object that holds on to one. */
#include "binding.h"

_Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "a buffer's shape is read as DLPack's is");

PyTypeObject *array_type;

typedef struct {
    PyObject ob_base;
    view held;
} array_object;

/* DLPack's numbers for kinds of value, which serve for buffers too. */
enum { SIGNED, UNSIGNED, REAL, BRAIN_REAL = 4, COMPLEX, BOOLEAN, OTHER = 255 };

static hem_type type_of(int kind, size_t bytes)
{
    static const hem_type by_size[][5] = {[SIGNED] = {HEM_I8, HEM_I16, HEM_I32, HEM_I64},
                                          [UNSIGNED] = {HEM_U8, HEM_U16, HEM_U32, HEM_U64},
                                          [REAL] = {0, HEM_F16, HEM_F32, HEM_F64},
                                          [BRAIN_REAL] = {0, HEM_BF16},
                                          [COMPLEX] = {0, 0, 0, HEM_COMPLEX_F32, HEM_COMPLEX_F64},
                                          [BOOLEAN] = {HEM_U8}};
    const bool is_known = kind <= BOOLEAN && bytes > 0 && bytes <= 16 && !(bytes & (bytes - 1));
    return is_known ? by_size[kind][__builtin_ctzl(bytes)] : 0;
}

/* ---- The buffer protocol --------------------------------------------------------------------- */

static int kind_of(const char *code)
{
    if (code[0] == 'Z')
        return code[1] == 'f' || code[1] == 'd' ? COMPLEX : OTHER;
    return strchr("bhilqn", *code)   ? SIGNED
           : strchr("BHILQN", *code) ? UNSIGNED
           : strchr("efd", *code)    ? REAL
           : *code == '?'            ? BOOLEAN
                                     : OTHER;
}

/* Inside a struct, where the item's size does not tell. */
static size_t bytes_of(char code, bool native)
{
    return strchr("bB", code)                                       ? 1
           : strchr("hHe", code)                                    ? 2
           : strchr("iIf", code) || (strchr("lL", code) && !native) ? 4
                                                                    : 8;
}

/* A pair is laid out as C lays out a value and a signed location. */
static void read_pair(view *array, const char *const codes[2], bool native)
{
    const size_t value = bytes_of(*codes[0], native), location = bytes_of(*codes[1], native);
    if (kind_of(codes[0]) > REAL || kind_of(codes[1]) != SIGNED || location < sizeof(int32_t) ||
        array->item_bytes != 2 * (value > location ? value : location))
        return;
    array->type = type_of(kind_of(codes[0]), value);
    array->location_bytes = location;
}

/* The format is that of the struct module, in which fields' names stand between colons. */
static bool read_format(view *array, const char *format, const char *name)
{
    const char *codes[2] = {NULL, NULL};
    size_t count = 0;
    bool native = true, in_name = false;
    for (const char *at = format; *at; at++) {
        in_name ^= *at == ':';
        if (in_name || strchr(":<@xT{}", *at) || (at > format && at[-1] == 'Z'))
            continue;
        if (*at == '>' || *at == '!')
            return refuse("%s has its bytes swapped (format '%s'): convert it to this machine's "
                          "order",
                          name, format);
        if (*at == 'O')
            return refuse("%s holds Python objects, which mean nothing to another process: give "
                          "it a numeric dtype",
                          name);
        native &= *at != '=';
        if (*at != '=' && count++ < LENGTH(codes))
            codes[count - 1] = at;
    }
    if (count == 1) {
        array->type = type_of(kind_of(*codes), array->item_bytes);
        array->is_bool = **codes == '?';
    } else if (count == 2) {
        read_pair(array, codes, native);
    }
    return true;
}

static bool read_buffer(view *array, PyObject *object, const char *name)
{
    Py_buffer *const buffer = &array->buffer;
    if (PyObject_GetBuffer(object, buffer, PyBUF_RECORDS_RO) != 0) {
        buffer->obj = NULL;
        return refuse("%s has a dtype or a layout that it cannot describe: give an array of "
                      "numbers, or a view of it as bytes",
                      name);
    }
    array->data = buffer->buf;
    array->item_bytes = (size_t)buffer->itemsize;
    array->read_only = buffer->readonly;
    array->dims = buffer->ndim;
    array->shape = (const int64_t *)buffer->shape;
    array->strides = (const int64_t *)buffer->strides;
    array->stride_unit = 1;
    return read_format(array, buffer->format ? buffer->format : "B", name);
}

/* ---- DLPack ---------------------------------------------------------------------------------- */

typedef struct {
    char *data;
    int32_t device_kind, device, dims;
    uint8_t kind, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;
    uint64_t offset;
} dl_tensor;

typedef struct {
    uint32_t major, minor;
    void *context, *deleter;
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

enum { DL_HOST = 1, DL_CUDA, DL_PINNED, DL_MANAGED = 13 };
enum { DL_READ_ONLY = 1, DL_COPIED };

/* The capsule is never marked as consumed, so dropping it lets go of the array. */
static const dl_tensor *ask_for_tensor(view *array, PyObject *object, const char *name)
{
    PyObject *const module = PyImport_ImportModule("hem._arrays");
    array->owner = module ? PyObject_CallMethod(module, "export", "Os", object, name) : NULL;
    Py_XDECREF(module);
    TRY(array->owner);
    if (!PyCapsule_IsValid(array->owner, "dltensor_versioned"))
        return PyCapsule_GetPointer(array->owner, "dltensor");
    const dl_versioned *const given = PyCapsule_GetPointer(array->owner, "dltensor_versioned");
    if (given->major != 1)
        return refuse("%s comes in version %u of DLPack: give one of version 1", name,
                      given->major);
    array->read_only = given->flags & (DL_READ_ONLY | DL_COPIED);
    return &given->tensor;
}

static bool read_dlpack(view *array, PyObject *object, const char *name)
{
    const dl_tensor *const tensor = ask_for_tensor(array, object, name);
    TRY(tensor);
    array->on_gpu = tensor->device_kind == DL_CUDA || tensor->device_kind == DL_MANAGED;
    if (!array->on_gpu && tensor->device_kind != DL_HOST && tensor->device_kind != DL_PINNED)
        return refuse("%s lies on a device of DLPack's kind %d: give the host's or CUDA's memory",
                      name, tensor->device_kind);
    if (tensor->bits % CHAR_BIT != 0)
        return refuse("%s has values of %d bits: give a view of it as bytes", name, tensor->bits);
    array->data = tensor->data ? tensor->data + tensor->offset : NULL;
    array->item_bytes = array->stride_unit = (size_t)tensor->bits / CHAR_BIT * tensor->lanes;
    array->type = tensor->lanes == 1 ? type_of(tensor->kind, array->item_bytes) : 0;
    array->is_bool = tensor->kind == BOOLEAN;
    array->dims = tensor->dims;
    array->shape = tensor->shape;
    array->strides = tensor->strides;
    return true;
}

/* ---- Views ----------------------------------------------------------------------------------- */

static int64_t stride_of(const view *array, int axis)
{
    if (array->strides)
        return array->strides[axis] * (int64_t)array->stride_unit;
    int64_t stride = (int64_t)array->item_bytes;
    while (++axis < array->dims)
        stride *= array->shape[axis];
    return stride;
}

/* Also counts its items. */
static bool is_dense(view *array, bool by_rows)
{
    bool dense = true;
    array->count = 1;
    for (int i = 0; i < array->dims; i++) {
        const int axis = by_rows ? array->dims - 1 - i : i;
        dense &= array->shape[axis] == 1 || stride_of(array, axis) == (int64_t)view_bytes(array);
        array->count *= (size_t)array->shape[axis];
    }
    return dense || array->count == 0;
}

static bool describe(view *array, PyObject *object, const char *name)
{
    if (Py_TYPE(object) == array_type) {
        *array = ((array_object *)object)->held;
        array->buffer.obj = NULL;
        array->owner = Py_NewRef(object);
        return true;
    }
    TRY((PyObject_CheckBuffer(object) ? read_buffer : read_dlpack)(array, object, name));
    array->row_major = is_dense(array, true);
    array->column_major = array->dims < 2 ? array->row_major : is_dense(array, false);
    return true;
}

static bool check_needs(const view *array, const char *name, int needs)
{
    if ((needs & WRITTEN) && array->read_only)
        return refuse("%s is read-only, but is to be written: give a copy of it", name);
    if ((needs & DENSE) && !array->row_major && !array->column_major)
        return refuse("%s has gaps between its values, or runs backwards: give a contiguous array, "
                      "or make it a Field of a plan",
                      name);
    if ((needs & IN_ROW_ORDER) && !array->row_major)
        return refuse("%s is in Fortran's order, so its blocks do not follow each other: give its "
                      "transpose",
                      name);
    return true;
}

bool view_read(view *array, PyObject *object, const char *name, int needs)
{
    *array = (view){0};
    if (!object)
        return refuse("%s is missing: give an array", name);
    if (describe(array, object, name) && check_needs(array, name, needs))
        return true;
    view_release(array);
    return false;
}

void view_release(view *array)
{
    if (array->buffer.obj)
        PyBuffer_Release(&array->buffer);
    Py_CLEAR(array->owner);
}

bool view_need_numbers(const view *array, const char *name)
{
    const bool has_halves = array->type >= HEM_COMPLEX_F32 || array->location_bytes > 0;
    if (!array->type)
        return refuse("%s has a dtype that hem does not know: give integers, or floats or complex "
                      "numbers of up to 64 bits a part",
                      name);
    if ((uintptr_t)array->data & (array->item_bytes / (has_halves ? 2 : 1) - 1))
        return refuse("%s is not aligned to its dtype: give a copy of it", name);
    return true;
}

/* ---- The object ------------------------------------------------------------------------------ */

static PyObject *array_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    (void)keywords;
    PyObject *object;
    const char *name;
    int written = false, dense = false, numbers = false;
    TRY(PyArg_ParseTuple(args, "Os|ppp", &object, &name, &written, &dense, &numbers));
    array_object *self = (array_object *)PyType_GenericAlloc(type, 0);
    if (self && !(view_read(&self->held, object, name, written * WRITTEN | dense * DENSE) &&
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
    return Py_BuildValue("KN(NNniNNN)", (unsigned long long)(uintptr_t)array->data,
                         PyBool_FromLong(array->read_only), along_axes(array, false),
                         along_axes(array, true), (Py_ssize_t)array->item_bytes,
                         array->location_bytes ? 0 : (int)array->type,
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
