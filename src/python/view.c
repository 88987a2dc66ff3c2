/* Reading arrays by the buffer protocol or DLPack. */
#include "binding.h"

_Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "a buffer's shape is read as DLPack's is");

hem_type type_of(int kind, size_t bytes)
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

/* A struct's, where the item's size does not tell. */
typedef struct {
    int kind;
    size_t bytes, padding; /* the latter lies before it */
} member;

static size_t bytes_of(const char *code, bool native)
{
    const size_t parts = *code == 'Z' ? 2 : 1;
    const char part = code[parts - 1];
    return parts * (strchr("bB?", part)                                      ? 1
                    : strchr("hHe", part)                                    ? 2
                    : strchr("iIf", part) || (strchr("lL", part) && !native) ? 4
                                                                             : 8);
}

/* A pair is laid out as C lays out a value and a signed location. A format may leave out the
   padding that aligns the latter. */
static void read_pair(view *array, member value, member location)
{
    const size_t half = value.bytes > location.bytes ? value.bytes : location.bytes;
    if (value.kind > REAL || location.kind != SIGNED || location.bytes < sizeof(int32_t) ||
        array->item_bytes != 2 * half || value.padding > 0 || value.bytes + location.padding > half)
        return;
    array->type = type_of(value.kind, value.bytes);
    array->location_bytes = location.bytes;
}

static bool refuse_code(const char *code, const char *format, const char *name)
{
    if (*code == 'O')
        return refuse("%s holds Python objects, which mean nothing to another process: give it a "
                      "numeric dtype",
                      name);
    return refuse("%s has its bytes swapped (format '%s'): convert it to this machine's order",
                  name, format);
}

/* The format is that of the struct module, in which fields' names stand between colons. */
static bool read_format(view *array, const char *format, const char *name)
{
    member members[2];
    size_t count = 0, padding = 0;
    bool native = true, in_name = false;
    for (const char *at = format; *at; at++) {
        in_name ^= *at == ':';
        if (in_name || strchr(":<@T{}", *at) || (at > format && at[-1] == 'Z'))
            continue;
        if (strchr(">!O", *at))
            return refuse_code(at, format, name);
        native &= *at != '=';
        padding += *at == 'x';
        if (strchr("=x", *at))
            continue;
        if (count++ < LENGTH(members))
            members[count - 1] = (member){kind_of(at), bytes_of(at, native), padding};
        padding = 0;
    }
    /* One field of a record is no number, since the item holds the others too. */
    if (count == 1 && (*format != 'T' || members[0].bytes == array->item_bytes)) {
        array->type = type_of(members[0].kind, array->item_bytes);
        array->is_bool = members[0].kind == BOOLEAN;
    } else if (count == 2) {
        read_pair(array, members[0], members[1]);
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

/* ---- NumPy ----------------------------------------------------------------------------------- */

/* NumPy writes out its format for every buffer, which takes longer than hem's part of a short call.
   So a dtype's first array goes that way, and later ones are read by NumPy's binary interface. */
typedef struct {
    PyObject ob_base;
    char *data;
    int dims;
    const int64_t *shape, *strides;
    PyObject *base, *dtype;
    int flags;
} ndarray;

enum { NUMPY_WRITEABLE = 0x400, KNOWN_DTYPES = 8 };

static PyTypeObject *ndarray_type;
static struct {
    PyObject *dtype;
    size_t item_bytes;
    hem_type type;
    bool is_bool;
} known[KNOWN_DTYPES];

static bool read_ndarray(view *array, PyObject *object)
{
    const ndarray *const given = (ndarray *)object;
    for (size_t i = 0; Py_TYPE(object) == ndarray_type && i < KNOWN_DTYPES; i++) {
        if (known[i].dtype != given->dtype)
            continue;
        array->data = given->data;
        array->item_bytes = known[i].item_bytes;
        array->type = known[i].type;
        array->is_bool = known[i].is_bool;
        /* The sign bit is that of an array which warns when it is written. */
        array->read_only = !(given->flags & NUMPY_WRITEABLE) || given->flags < 0;
        array->dims = given->dims;
        array->shape = given->shape;
        array->strides = given->strides;
        array->stride_unit = 1;
        return true;
    }
    return false;
}

/* Of an array that has been read as a buffer, and only if the two ways agree. */
static void learn_dtype(const view *array, PyObject *object)
{
    static size_t learnt;
    const ndarray *const given = (ndarray *)object;
    if (!ndarray_type) {
        PyObject *const numpy = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
        ndarray_type = numpy ? (PyTypeObject *)PyObject_GetAttrString(numpy, "ndarray") : NULL;
        PyErr_Clear();
    }
    if (Py_TYPE(object) != ndarray_type || !array->type || array->location_bytes ||
        given->data != array->data || given->dims != array->dims)
        return;
    const size_t at = learnt++ % KNOWN_DTYPES;
    PyObject *const old = known[at].dtype;
    known[at].dtype = Py_NewRef(given->dtype);
    known[at].item_bytes = array->item_bytes;
    known[at].type = array->type;
    known[at].is_bool = array->is_bool;
    Py_XDECREF(old);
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

int64_t stride_of(const view *array, int axis)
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

static bool describe(view *array, PyObject *object, const char *name, bool is_kept)
{
    if (Py_TYPE(object) == array_type) {
        *array = ((array_object *)object)->held;
        array->buffer.obj = NULL;
        array->owner = Py_NewRef(object);
        return true;
    }
    if (is_kept || !read_ndarray(array, object))
        TRY((PyObject_CheckBuffer(object) ? read_buffer : read_dlpack)(array, object, name));
    if (array->buffer.obj && !is_kept)
        learn_dtype(array, object);
    array->row_major = is_dense(array, true);
    array->column_major = array->dims < 2 ? array->row_major : is_dense(array, false);
    return true;
}

static bool check_needs(const view *array, const char *name, int needs)
{
    if ((needs & WRITTEN) && array->read_only)
        return refuse("%s is read-only, but is to be written: give %s", name,
                      array->dims > 0 ? "a copy of it"
                                      : "an array, or to an allreduce an int or a float");
    if ((needs & DENSE) && !array->row_major && !array->column_major)
        return refuse("%s has gaps between its values, runs backwards or has its axes mixed: give "
                      "a contiguous array, or make it a Field of a plan",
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
    if (describe(array, object, name, needs & KEPT) && check_needs(array, name, needs))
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
    if (array->count > 0 && (uintptr_t)array->data & (array->item_bytes / (has_halves ? 2 : 1) - 1))
        return refuse("%s is not aligned to its dtype: give a copy of it", name);
    return true;
}
