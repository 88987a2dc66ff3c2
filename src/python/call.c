/* What every call does: its arguments, the GIL, signals and failures. */
#include "binding.h"

#include <stdarg.h>
#include <structmember.h>

PyTypeObject *handle_type;

static void *raise_error(const char *status, PyObject *text)
{
    PyObject *const module = text ? PyImport_ImportModule("hem._errors") : NULL;
    PyObject *const error =
        module ? PyObject_CallMethod(module, "error_for", "sO", status, text) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(module);
    Py_XDECREF(text);
    return NULL;
}

void *refuse(const char *format, ...)
{
    va_list values;
    PyErr_Clear();
    va_start(values, format);
    PyObject *const text = PyUnicode_FromFormatV(format, values);
    va_end(values);
    return raise_error(hem_status_name(HEM_ERR_ARGUMENT), text);
}

/* A text that was cut to length may end inside a character. */
void *raise_status(hem_status status)
{
    const char *const text = hem_last_error();
    return raise_error(hem_status_name(status),
                       PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace"));
}

static _Thread_local struct {
    PyThreadState *thread; /* NULL while the call holds the GIL */
    bool is_brief;
    double next_look; /* 0 until the call has been idle */
    bool looks;       /* so Python's code is running inside a wait */
} waiting;

static void interrupt(const handle *world)
{
    hem_interrupt(world->pointer ? world->pointer : world->ending);
}

/* Taking the GIL can cost another thread's whole turn, so a short wait never does. An exception
   stays set until the call returns. */
void on_idle(void *arg)
{
    static const double SIGNAL_SECONDS = 0.02, IDLE_SECONDS = 0.00005;
    const handle *const world = arg;
    if (waiting.is_brief && !waiting.thread)
        waiting.thread = PyEval_SaveThread();
    const double now = hem_time();
    const bool is_due = waiting.next_look > 0 && now >= waiting.next_look;
    if (is_due || waiting.next_look == 0)
        waiting.next_look = now + (world->idle ? IDLE_SECONDS : SIGNAL_SECONDS);
    if (!is_due)
        return;
    const PyGILState_STATE before = PyGILState_Ensure();
    waiting.looks = true;
    if (!PyErr_Occurred() && PyErr_CheckSignals() == 0 && world->idle)
        Py_XDECREF(PyObject_CallNoArgs(world->idle));
    waiting.looks = false;
    if (PyErr_Occurred())
        interrupt(world);
    PyGILState_Release(before);
}

static inline bool admit(handle *self)
{
    if (!self->pointer || !self->world->pointer)
        return refuse(
            "it has been closed, or its team has: keep it open for as long as it is used");
    if (waiting.looks)
        return refuse("this thread is waiting in hem already: make no call from a signal handler");
    if (self->world->callers > 0 && !self->world->threads)
        return refuse("another thread is in a call of this world: make it with threads=True");
    return true;
}

/* With threads, hem may wait for its lock, whose holder may wait for the GIL. */
static inline void begin(handle *self, bool brief)
{
    self->world->callers++;
    self->users++;
    waiting.next_look = 0;
    waiting.is_brief = brief && !self->world->threads;
    waiting.thread = waiting.is_brief ? NULL : PyEval_SaveThread();
}

bool call_enter(handle *self, bool brief)
{
    TRY(admit(self));
    begin(self, brief);
    return true;
}

bool call_leave(handle *self, hem_status status)
{
    if (waiting.thread)
        PyEval_RestoreThread(waiting.thread);
    waiting.is_brief = false;
    self->world->callers--;
    self->users--;
    if (PyErr_Occurred())
        return false;
    /* The rank that saw a Ctrl-C first has ended the wait, but this one may have had it too. */
    if (status != HEM_OK) {
        raise_status(status);
        PyObject *type, *error, *trace;
        PyErr_Fetch(&type, &error, &trace);
        if (PyErr_CheckSignals() == 0) {
            PyErr_Restore(type, error, trace);
            return false;
        }
        Py_XDECREF(type);
        Py_XDECREF(error);
        Py_XDECREF(trace);
    }
    return status == HEM_OK;
}

/* In a broken world it goes all the same. */
PyObject *call_free(handle *self, bool brief, hem_status (*free_it)(void *pointer))
{
    TRY(admit(self));
    if ((self == self->world ? self->callers : self->users) > 0)
        return refuse("another thread is in a call of it: let that return first");
    self->ending = self->pointer;
    self->pointer = NULL;
    begin(self, brief);
    const hem_status status = free_it(self->ending);
    const bool went_well = call_leave(self, status);
    self->pointer = status == HEM_ERR_ARGUMENT ? self->ending : NULL;
    self->ending = NULL;
    return none_if(went_well);
}

/* hem_abort may be called neither from within a wait nor during hem_finalize. */
PyObject *call_abort(handle *world, const char *reason)
{
    hem_team *const team = world->pointer;
    if (!team || waiting.looks) {
        interrupt(world);
        return none_if(true);
    }
    world->callers++;
    PyThreadState *const thread = PyEval_SaveThread();
    const hem_status status = hem_abort(team, reason);
    PyEval_RestoreThread(thread);
    world->callers--;
    return status == HEM_OK ? none_if(true) : raise_status(status);
}

bool sort_arguments(const char *call, arguments given, const char *const *names, PyObject **sorted)
{
    const Py_ssize_t named = given.keywords ? PyTuple_Size(given.keywords) : 0;
    for (Py_ssize_t i = 0; i < given.positional + named; i++) {
        PyObject *const key =
            i < given.positional ? NULL : PyTuple_GetItem(given.keywords, i - given.positional);
        Py_ssize_t at = key ? given.positional : i;
        while (key && names[at] && PyUnicode_CompareWithASCIIString(key, names[at]) != 0)
            at++;
        if (!names[at] && key)
            return PyErr_Format(PyExc_TypeError, "%s() has no argument %R, or got it twice", call,
                                key);
        if (!names[at])
            return PyErr_Format(PyExc_TypeError, "%s() takes at most %zd arguments", call, at);
        if (given.values[i] != Py_None)
            sorted[at] = given.values[i];
    }
    return true;
}

bool read_integer(PyObject *object, const char *name, long long least, long long most,
                  long long *value)
{
    if (!object)
        return true;
    *value = PyLong_AsLongLong(object);
    if ((*value == -1 && PyErr_Occurred()) || *value < least || *value > most)
        return refuse("%s is %R: give a whole number from %lld to %lld", name, object, least, most);
    return true;
}

static int handle_init(PyObject *object, PyObject *args, PyObject *keywords)
{
    (void)keywords;
    handle *const self = (handle *)object, *parent = NULL;
    if (!PyArg_ParseTuple(args, "|O!", handle_type, &parent))
        return -1;
    if (!self->world)
        self->world = parent ? (handle *)Py_XNewRef((PyObject *)parent->world) : self;
    return 0;
}

static void handle_dealloc(PyObject *object)
{
    handle *const self = (handle *)object;
    PyTypeObject *const type = Py_TYPE(object);
    if (self->world != self)
        Py_XDECREF((PyObject *)self->world);
    Py_XDECREF(self->idle);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

static bool lasts(const handle *self)
{
    return self->pointer || self->ending;
}

static PyObject *get_closed(PyObject *object, void *unused)
{
    (void)unused;
    const handle *const self = (handle *)object;
    return PyBool_FromLong(!lasts(self) || !lasts(self->world));
}

static PyObject *forget(PyObject *self, PyObject *unused)
{
    (void)unused;
    ((handle *)self)->pointer = NULL;
    return none_if(true);
}

PyType_Spec handle_spec = {
    "hem._hem.Handle", sizeof(handle), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){{Py_tp_new, PyType_GenericNew},
                    {Py_tp_init, handle_init},
                    {Py_tp_dealloc, handle_dealloc},
                    {Py_tp_getset, (PyGetSetDef[]){{.name = "closed", .get = get_closed}, {0}}},
                    {Py_tp_members,
                     (PyMemberDef[]){{"_users", T_INT, offsetof(handle, users), READONLY, NULL},
                                     {"_callers", T_INT, offsetof(handle, callers), READONLY, NULL},
                                     {0}}},
                    {Py_tp_methods, (PyMethodDef[]){{"_forget", forget, METH_NOARGS, NULL}, {0}}},
                    {0}}};
