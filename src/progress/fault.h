/* Failure is one state. The first fault is noted wherever it is seen, and then ends the world by
   progress/collapse.h. These calls only take note, so callbacks and hooks may use them. */
#ifndef HEM_PROGRESS_FAULT_H
#define HEM_PROGRESS_FAULT_H

#include "progress/net.h"

hem_status hem_fault_attach(hem_net *net);

HEM_COLD HEM_PRINTF(3) void hem_net_fail(hem_net *net, hem_status status, const char *format, ...);
/* With the thread's last error, where peers could otherwise wait for ever. */
HEM_COLD void hem_net_fail_here(hem_net *net, hem_status status);
/* UCX has failed with a rank, or with HEM_ANY_SOURCE, and the collapse finds out whether that is
   dead. With UCS_OK it is known to be. */
HEM_COLD void hem_net_suspect(hem_net *net, int rank, ucs_status_t symptom);
bool hem_speaks_of_death(ucs_status_t symptom);
bool hem_speaks_of_silence(ucs_status_t symptom);
/* Gives the suspicion its status and text. */
void hem_net_word_suspicion(hem_net *net, bool gone);

/* From a signal handler. */
void hem_net_interrupt(hem_net *net);
/* These look for an abort or an interrupt; for a fault that another rank of this node has met; for
   UCX's running out of memory on this thread, which may have lost a message; and for deaths. */
void hem_net_heed_abort(hem_net *net);
void hem_net_heed_node(hem_net *net);
void hem_net_heed_shortage(hem_net *net);
void hem_net_check_peers(hem_net *net, bool whole_node);

#endif
