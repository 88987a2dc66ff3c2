/* hem._hem, the compiled part of the Python package. It has whole calls where their speed counts;
   for the rest it only passes on what the package has checked. It stands on hem.h alone. */
#ifndef HEM_PYTHON_BINDING_H
#define HEM_PYTHON_BINDING_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <hem.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof(*(array)))
/* Throughout, false and NULL mean that an exception is set. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (!(call))                                                                               \
            return 0;                                                                              \
    } while (0)

/* CPython's tables want every function as one type. */
#define AS_METHOD(function) (PyCFunction)(void (*)(void))(function)
#define FAST_METHOD(name, function, text)                                                          \
    {                                                                                              \
        name, AS_METHOD(function), METH_FASTCALL | METH_KEYWORDS, text                             \
    }

/* ---- call.c ---------------------------------------------------------------------------------- */

/* Any handle of hem's. The GIL guards all of it. */
typedef struct handle {
    PyObject ob_base;
    void *pointer;        /* NULL before it is made, and from when it begins to end */
    struct handle *world; /* a reference, unless it is this one */
    int users;            /* calls under way with it */
    void *ending;         /* its pointer while it is being freed */
    /* Only in a world. */
    int callers;
    bool threads;
    PyObject *idle; /* or NULL: advances the program's other transfers */
} handle;

extern PyTypeObject *handle_type;
extern PyType_Spec handle_spec;

/* Both raise, and return NULL. The first takes PyUnicode_FromFormat's conversions. */
void *refuse(const char *format, ...);
void *raise_status(hem_status status);

/* The `idle` option; arg is the world. */
void on_idle(void *arg);
/* Between the two the GIL is free. A call that is brief unless it must wait lets go only then.
   What a finalizer calls is brief, since any thread may run one, in a world without threads too. */
bool call_enter(handle *self, bool brief);
bool call_leave(handle *self, hem_status status);

/* Frees it, unless hem refuses. Meanwhile all other calls refuse it. */
PyObject *call_free(handle *self, bool brief, hem_status (*free_it)(void *pointer));
/* Breaks the world, from any thread and at any time. */
PyObject *call_abort(handle *world, const char *reason);

#define CALL_AS(self, brief, work) (call_enter(self, brief) && call_leave(self, work))
#define CALL(self, work) CALL_AS(self, false, work)

static inline PyObject *none_if(bool succeeded)
{
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

/* A method's arguments as they come. */
typedef struct {
    PyObject *const *values;
    Py_ssize_t positional;
    PyObject *keywords;
} arguments;

/* Sorts them by `names`, which ends with NULL. What is left out or None stays as it was. */
bool sort_arguments(const char *call, arguments given, const char *const *names, PyObject **sorted);
/* A NULL object leaves the value as it was. */
bool read_integer(PyObject *object, const char *name, long long least, long long most,
                  long long *value);

/* ---- view.c ---------------------------------------------------------------------------------- */

/* An array's memory, which lasts until view_release. All zero is none. */
typedef struct {
    char *data;
    size_t count, item_bytes;
    hem_type type;         /* of a number, or of a pair's value; 0 for anything else */
    size_t location_bytes; /* 0 unless its items are pairs */
    bool is_bool, read_only, on_gpu, row_major, column_major;
    int dims;
    const int64_t *shape, *strides; /* the latter may be NULL for row-major */
    size_t stride_unit;
    PyObject *owner;
    Py_buffer buffer;
} view;

enum { WRITTEN = 1, DENSE = 2, IN_ROW_ORDER = 4, KEPT = 8 /* beyond this call */ };

/* After a failure it is none. */
bool view_read(view *array, PyObject *object, const char *name, int needs);
void view_release(view *array);
/* Refuses what is not of aligned numbers. */
bool view_need_numbers(const view *array, const char *name);

static inline size_t view_bytes(const view *array)
{
    return array->count * array->item_bytes;
}

static inline bool view_is_short(const view *array)
{
    return view_bytes(array) <= 1 << 16 && !array->on_gpu;
}

/* DLPack's numbers for kinds of value, which serve for buffers too. */
enum { SIGNED, UNSIGNED, REAL, BRAIN_REAL = 4, COMPLEX, BOOLEAN, OTHER = 255 };

hem_type type_of(int kind, size_t bytes);
/* In bytes. */
int64_t stride_of(const view *array, int axis);

/* ---- array.c --------------------------------------------------------------------------------- */

typedef struct {
    PyObject ob_base;
    view held;
} array_object;

extern PyTypeObject *array_type;
extern PyType_Spec array_spec;

/* ---- The methods ----------------------------------------------------------------------------- */

extern PyTypeObject *message_type;

extern PyMethodDef collective_methods[], message_methods[], plan_methods[];
extern PyMethodDef request_functions[], team_functions[], grid_functions[], plan_functions[],
    exact_functions[];

#endif
