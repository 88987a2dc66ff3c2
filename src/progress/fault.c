#include "progress/fault.h"

#include "node/liveness.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void note(hem_net *net, hem_status status, bool own, const char *text)
{
    hem_fault *const fault = &net->fault;
    if (fault->status != HEM_OK && !fault->provisional)
        return;
    hem_gate_guard(&net->gate);
    fault->own = own && fault->status == HEM_OK;
    fault->status = status;
    fault->provisional = false;
    snprintf(fault->text, sizeof fault->text, "%s", text);
}

void hem_net_fail(hem_net *net, hem_status status, const char *format, ...)
{
    char text[HEM_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    note(net, status, status != HEM_ERR_PEER, text);
}

/* What UCX says of a connection that has ended, and not of a request that it refuses. */
bool hem_speaks_of_death(ucs_status_t symptom)
{
    return symptom == UCS_OK || symptom == UCS_ERR_CONNECTION_RESET ||
           symptom == UCS_ERR_ENDPOINT_TIMEOUT || symptom == UCS_ERR_NOT_CONNECTED ||
           symptom == UCS_ERR_REJECTED || symptom == UCS_ERR_UNREACHABLE ||
           symptom == UCS_ERR_TIMED_OUT || symptom == UCS_ERR_IO_ERROR ||
           symptom == UCS_ERR_SHMEM_SEGMENT;
}

/* A connection that is reset or refused shows that the process has ended. Silence does not. */
bool hem_speaks_of_silence(ucs_status_t symptom)
{
    return symptom == UCS_ERR_ENDPOINT_TIMEOUT || symptom == UCS_ERR_TIMED_OUT;
}

void hem_net_word_suspicion(hem_net *net, bool gone)
{
    hem_fault *const fault = &net->fault;
    const char *const symptom =
        fault->symptom == UCS_OK ? "its process has ended" : ucs_status_string(fault->symptom);
    fault->status = gone                                  ? HEM_ERR_PEER
                    : fault->symptom == UCS_ERR_NO_MEMORY ? HEM_ERR_MEMORY
                                                          : HEM_ERR_TRANSPORT;
    fault->own = !gone;
    if (fault->suspect == HEM_ANY_SOURCE)
        snprintf(fault->text, sizeof fault->text, "a transfer of rank %d failed (%s): %s",
                 net->options.rank, symptom,
                 gone ? "see the other ranks' output" : "see UCX's log, and check UCX_* settings");
    else if (gone && hem_speaks_of_silence(fault->symptom))
        snprintf(fault->text, sizeof fault->text,
                 "rank %d does not answer (rank %d saw: %s): it has ended, or is stopped or cut "
                 "off; see its output, or raise HEM_PEER_TIMEOUT",
                 fault->suspect, net->options.rank, symptom);
    else if (gone)
        snprintf(fault->text, sizeof fault->text,
                 "rank %d is gone (rank %d saw: %s): it was killed, crashed, or left without "
                 "hem_finalize; see its output",
                 fault->suspect, net->options.rank, symptom);
    else
        snprintf(
            fault->text, sizeof fault->text,
            "UCX failed between rank %d and rank %d (%s), though nothing shows that a rank has "
            "ended: %s",
            net->options.rank, fault->suspect, symptom,
            fault->symptom == UCS_ERR_UNSUPPORTED
                ? "unset UCX_PROTO_ENABLE, or whichever UCX_* setting rules the transfer out"
                : "see UCX's log, and check the UCX_* settings and both processes' limits");
}

/* A certain death outweighs a suspicion, and one that names a rank outweighs one that does not. */
static int weight(int rank, ucs_status_t symptom)
{
    return (symptom == UCS_OK) + (rank != HEM_ANY_SOURCE);
}

void hem_net_suspect(hem_net *net, int rank, ucs_status_t symptom)
{
    hem_fault *const fault = &net->fault;
    if (net->leaving ||
        (fault->status != HEM_OK &&
         (!fault->provisional || weight(rank, symptom) <= weight(fault->suspect, fault->symptom))))
        return;
    hem_gate_guard(&net->gate);
    fault->provisional = true;
    fault->suspect = rank;
    fault->symptom = symptom;
    fault->witnessed =
        symptom == UCS_OK && rank != HEM_ANY_SOURCE && hem_local_of(&net->node, rank);
    hem_net_word_suspicion(net, hem_speaks_of_death(symptom));
}

static ucs_status_t on_fault_message(void *arg, const void *header, size_t header_bytes, void *data,
                                     size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)header_bytes, (void)param;
    hem_status status;
    char text[HEM_TEXT_BYTES];
    memcpy(&status, header, sizeof status);
    snprintf(text, sizeof text, "%.*s", (int)bytes, (const char *)data);
    note(arg, status, false, text);
    return UCS_OK;
}

static void on_failure(hem_ucx *ucx, int rank, ucs_status_t symptom)
{
    hem_net_suspect(hem_net_of(ucx), rank, hem_ucx_true_symptom(ucx, symptom));
}

void hem_net_fail_here(hem_net *net, hem_status status)
{
    hem_net_fail(net, status, "rank %d failed in %s: %s", net->options.rank, net->call,
                 hem_last_error());
}

hem_status hem_fault_attach(hem_net *net)
{
    net->ucx.on_failure = on_failure;
    snprintf(net->gate.interrupt_text, sizeof net->gate.interrupt_text,
             "rank %d was interrupted: it called hem_interrupt", net->options.rank);
    return hem_ucx_set_handler(&net->ucx, HEM_UCP_AM_FAULT, on_fault_message, net);
}

void hem_net_heed_node(hem_net *net)
{
    const char *text = "";
    const hem_status status = hem_node_read_cause(&net->node, &text);
    if (status != HEM_OK)
        note(net, status, false, text);
}

void hem_net_heed_shortage(hem_net *net)
{
    if (!hem_ucx_starved())
        return;
    net->ucx.starved = true;
    hem_net_fail(net, HEM_ERR_MEMORY,
                 "UCX is out of memory for messages on rank %d: raise the process's limit, or "
                 "receive them sooner",
                 net->options.rank);
}

void hem_net_heed_abort(hem_net *net)
{
    /* Acquire: pairs with hem_net_abort, which wrote the text first. */
    if (atomic_load_explicit(&net->gate.aborted, memory_order_acquire))
        note(net, HEM_ERR_ABORTED, true, net->gate.abort_text);
    if (atomic_load_explicit(&net->gate.interrupted, memory_order_relaxed))
        note(net, HEM_ERR_ABORTED, true, net->gate.interrupt_text);
}

/* Relaxed: the text was written at start-up, and a wait looks again and again. */
void hem_net_interrupt(hem_net *net)
{
    if (hem_gate_look(&net->gate) == HEM_GATE_FORKED)
        return;
    atomic_store_explicit(&net->gate.interrupted, true, memory_order_relaxed);
    hem_gate_guard(&net->gate);
    hem_node_write_cause(&net->node, HEM_ERR_ABORTED, net->gate.interrupt_text);
}

/* Those in another IPC namespace may still be in sight by their pids. */
void hem_net_check_peers(hem_net *net, bool whole_node)
{
    const int dead = whole_node ? hem_node_find_dead(&net->node) : HEM_NO_RANK;
    if (dead != HEM_NO_RANK)
        hem_net_suspect(net, dead, UCS_OK);
    HEM_LIST_EACH (node, &net->links) {
        const hem_link *const link = HEM_CONTAINER(node, hem_link, node);
        if (!link->local && hem_liveness_of(&net->node, link->rank) == HEM_DEAD)
            hem_net_suspect(net, link->rank, UCS_OK);
    }
}
