/* Tagged messages, and requests. */
#include "binding.h"

PyTypeObject *message_type;

static PyObject *new_message(hem_message got)
{
    PyObject *message = PyStructSequence_New(message_type);
    const long long fields[] = {got.source, got.tag, (long long)got.bytes};
    for (Py_ssize_t i = 0; message && i < (Py_ssize_t)LENGTH(fields); i++) {
        PyObject *const field = PyLong_FromLongLong(fields[i]);
        PyStructSequence_SetItem(message, i, field);
        if (!field)
            Py_CLEAR(message);
    }
    return message;
}

/* A loop gets the same again and again, and making one takes as long as a short receive. */
static PyObject *message_from(hem_message got)
{
    static hem_message last;
    static PyObject *kept;
    if (kept && got.source == last.source && got.tag == last.tag && got.bytes == last.bytes)
        return Py_NewRef(kept);
    PyObject *const made = new_message(got), *const old = kept;
    kept = Py_XNewRef(made);
    last = got;
    Py_XDECREF(old);
    return made;
}

typedef struct {
    view array;
    int peer;
    uint32_t tag;
} transfer;

/* hem checks what fits its types. */
static bool read_envelope(transfer *one, PyObject *peer, PyObject *tag, bool receives)
{
    long long rank = HEM_ANY_SOURCE, number = receives ? HEM_ANY_TAG : 0;
    if (!peer && !receives)
        return refuse("dest is missing: give a rank");
    TRY(read_integer(peer, receives ? "source" : "dest", HEM_NO_RANK, INT_MAX, &rank));
    TRY(read_integer(tag, "the tag", 0, HEM_ANY_TAG, &number));
    one->peer = (int)rank;
    one->tag = (uint32_t)number;
    /* It is more likely a slip of `rank - 1` than C's wildcard. */
    if (peer && receives && rank == HEM_ANY_SOURCE)
        return refuse("source is -1: give a rank, None for any, or hem.NO_RANK");
    return true;
}

static bool read_transfer(transfer *one, PyObject *const given[3], const char *name, bool receives)
{
    return read_envelope(one, given[1], given[2], receives) &&
           view_read(&one->array, given[0], name, receives ? DENSE | WRITTEN : DENSE);
}

static PyObject *send(handle *team, PyObject *const *values, Py_ssize_t count, PyObject *keywords)
{
    static const char *const names[] = {"data", "dest", "tag", NULL};
    PyObject *given[3] = {0};
    transfer out;
    TRY(sort_arguments("send", (arguments){values, count, keywords}, names, given));
    TRY(read_transfer(&out, given, "data", false));
    const bool sent =
        CALL_AS(team, view_is_short(&out.array),
                hem_send(team->pointer, out.array.data, view_bytes(&out.array), out.peer, out.tag));
    view_release(&out.array);
    return none_if(sent);
}

static PyObject *recv(handle *team, PyObject *const *values, Py_ssize_t count, PyObject *keywords)
{
    static const char *const names[] = {"data", "source", "tag", NULL};
    PyObject *given[3] = {0};
    transfer in;
    hem_message got;
    TRY(sort_arguments("recv", (arguments){values, count, keywords}, names, given));
    TRY(read_transfer(&in, given, "data", true));
    const bool came = CALL_AS(
        team, view_is_short(&in.array),
        hem_recv(team->pointer, in.array.data, view_bytes(&in.array), in.peer, in.tag, &got));
    view_release(&in.array);
    return came ? message_from(got) : NULL;
}

static PyObject *sendrecv(handle *team, PyObject *const *values, Py_ssize_t count,
                          PyObject *keywords)
{
    static const char *const names[] = {"send",     "dest",     "recv", "source",
                                        "send_tag", "recv_tag", NULL};
    PyObject *given[6] = {0};
    transfer out, in = {0};
    hem_message got;
    TRY(sort_arguments("sendrecv", (arguments){values, count, keywords}, names, given));
    TRY(read_transfer(&out, (PyObject *[]){given[0], given[1], given[4]}, "send", false));
    const bool came =
        read_transfer(&in, (PyObject *[]){given[2], given[3], given[5]}, "recv", true) &&
        CALL_AS(team, view_is_short(&out.array) && view_is_short(&in.array),
                hem_sendrecv(team->pointer, out.array.data, view_bytes(&out.array), out.peer,
                             out.tag, in.array.data, view_bytes(&in.array), in.peer, in.tag, &got));
    view_release(&out.array);
    view_release(&in.array);
    return came ? message_from(got) : NULL;
}

PyMethodDef message_methods[] = {
    FAST_METHOD("send", send,
                "send($self, data, dest, tag=0)\n--\n\nReturns once data may be reused."),
    FAST_METHOD("recv", recv,
                "recv($self, data, source=None, tag=None)\n--\n\nNone stands for any."),
    FAST_METHOD("sendrecv", sendrecv,
                "sendrecv($self, send, dest, recv, source=None, send_tag=0, recv_tag=None)\n--\n\n"
                "Both at once, so that a ring of them cannot deadlock."),
    {0}};

static PyObject *unless_none(PyObject *object)
{
    return object == Py_None ? NULL : object;
}

/* The caller holds on to the array. */
static PyObject *post(PyObject *module, PyObject *args)
{
    (void)module;
    handle *team, *made;
    PyObject *data, *peer, *tag;
    int receives;
    transfer one;
    hem_request *request = NULL;
    TRY(PyArg_ParseTuple(args, "O!O!pOOO", handle_type, &team, handle_type, &made, &receives, &data,
                         &peer, &tag));
    TRY(read_transfer(&one, (PyObject *[]){data, unless_none(peer), unless_none(tag)}, "data",
                      receives));
    const size_t bytes = view_bytes(&one.array);
    const bool posted = CALL(
        team, receives
                  ? hem_irecv(team->pointer, one.array.data, bytes, one.peer, one.tag, &request)
                  : hem_isend(team->pointer, one.array.data, bytes, one.peer, one.tag, &request));
    view_release(&one.array);
    made->pointer = request;
    return none_if(posted);
}

static PyObject *probe(PyObject *module, PyObject *args)
{
    (void)module;
    handle *team;
    PyObject *peer, *tag;
    int blocks;
    transfer in;
    hem_message got;
    bool found = true;
    TRY(PyArg_ParseTuple(args, "O!pOO", handle_type, &team, &blocks, &peer, &tag));
    TRY(read_envelope(&in, unless_none(peer), unless_none(tag), true));
    TRY(CALL(team, blocks ? hem_probe(team->pointer, in.peer, in.tag, &got)
                          : hem_iprobe(team->pointer, in.peer, in.tag, &found, &got)));
    return found ? message_from(got) : none_if(true);
}

/* Gives None while it goes on. */
static PyObject *end(PyObject *module, PyObject *args)
{
    (void)module;
    handle *self;
    int blocks;
    hem_message got;
    bool done = true;
    TRY(PyArg_ParseTuple(args, "O!p", handle_type, &self, &blocks));
    if (self->users > 0)
        return refuse("another thread is waiting for the request: let only one");
    hem_request *request = self->pointer;
    const bool went_well =
        CALL_AS(self, !blocks, blocks ? hem_wait(&request, &got) : hem_test(&request, &done, &got));
    self->pointer = request;
    return went_well && done ? message_from(got) : none_if(went_well);
}

static PyObject *cancel(PyObject *module, PyObject *object)
{
    (void)module;
    handle *const self = (handle *)object;
    hem_request *const request = self->pointer;
    if (self->users > 0)
        return refuse("another thread is waiting for the request: cancel it there");
    return none_if(CALL(self, hem_cancel(request)));
}

PyMethodDef request_functions[] = {{"post", post, METH_VARARGS, NULL},
                                   {"probe", probe, METH_VARARGS, NULL},
                                   {"end", end, METH_VARARGS, NULL},
                                   {"cancel", cancel, METH_O, NULL},
                                   {0}};
