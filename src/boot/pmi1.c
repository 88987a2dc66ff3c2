/* The PMI-1 client, for hem_run, MPICH's Hydra and srun --mpi=pmi2. */
#include "boot/boot.h"
#include "boot/launcher.h"
#include "boot/pmi_line.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* Slurm takes a request from one read of 1024 bytes, the key and the store's name included. */
#define PIECE_BYTES 256

static struct {
    int socket;
    atomic_bool is_hem_run; /* other launchers end the job at a line that they do not know */
    char store[257];
    char reply[HEM_PMI_LINE_BYTES];
} server;

static hem_status lost(const hem_job *job)
{
    return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                    "rank %d lost its connection to the launcher: see the launcher's output, and "
                    "call hem_init before any MPI_Finalize",
                    job->rank);
}

static hem_status unexpected(const hem_job *job, const char *wanted)
{
    return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                    "rank %d wanted %s from the launcher but got \"%.200s\": check that all ranks "
                    "run the same hem and call hem_init equally often",
                    job->rank, wanted, server.reply);
}

/* Hydra's proxy made the socket, and its children are this host's ranks. */
static bool has_deserter(void)
{
    struct ucred proxy = {0};
    getsockopt(server.socket, SOL_SOCKET, SO_PEERCRED, &proxy, &(socklen_t){sizeof proxy});
    char word[64];
    snprintf(word, sizeof word, "/proc/%d/task/%d/children", proxy.pid, proxy.pid);
    FILE *children = fopen(word, "re");
    if (!children)
        return false;
    int alive = 0;
    while (fscanf(children, "%15s", word) == 1)
        alive += !hem_process_has_ended((pid_t)strtol(word, NULL, 10));
    fclose(children);
    return alive > 0 && alive < hem_launcher_number("MPI_LOCALNRANKS");
}

static hem_status read_reply(hem_job *job, bool in_barrier)
{
    for (size_t length = 0; length < sizeof server.reply - 1;) {
        if (poll(&(struct pollfd){.fd = server.socket, .events = POLLIN}, 1, HEM_BOOT_NAP_MS) < 1) {
            HEM_TRY(hem_job_keep_waiting(job, in_barrier ? has_deserter : NULL));
            continue;
        }
        const ssize_t got = recv(server.socket, server.reply + length,
                                 sizeof server.reply - 1 - length, MSG_DONTWAIT);
        if (got <= 0)
            return lost(job);
        length += (size_t)got;
        char *end = memchr(server.reply, '\n', length);
        if (end) {
            *end = '\0';
            return HEM_OK;
        }
    }
    return unexpected(job, "a shorter line");
}

/* Sends a line and reads the reply, which must be the named one and tell of success. */
HEM_PRINTF(3) static hem_status ask(hem_job *job, const char *answer, const char *format, ...)
{
    char line[HEM_PMI_LINE_BYTES], word[HEM_PMI_KEY_BYTES];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (send(server.socket, line, (size_t)length, MSG_NOSIGNAL | MSG_DONTWAIT) != length)
        return lost(job);
    HEM_TRY(read_reply(job, strcmp(answer, "barrier_out") == 0));
    if (hem_pmi_find(server.reply, "gone", word, sizeof word)) /* hem_run's addition */
        return HEM_FAIL(
            HEM_ERR_PEER,
            "rank %s ended while rank %d needed it in hem_init, or gave up waiting or "
            "closed PMI_FD: see its output, and check that all ranks call hem_init equally often",
            word, job->rank);
    if (!hem_pmi_find(server.reply, "cmd", word, sizeof word) || strcmp(word, answer) != 0 ||
        (hem_pmi_find(server.reply, "rc", word, sizeof word) && strcmp(word, "0") != 0))
        return unexpected(job, answer);
    return HEM_OK;
}

/* Two programs that a rank's script runs at once would take each other's replies. */
static hem_status take_turn(const hem_job *job)
{
    if (fcntl(server.socket, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 &&
        (errno == EAGAIN || errno == EACCES))
        return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                        "another process is in hem_init as rank %d: let each rank run one program "
                        "at a time, or unset the PMI_ variables for those that run alone",
                        job->rank);
    return HEM_OK;
}

static hem_status end_turn(hem_status status)
{
    fcntl(server.socket, F_SETLK, &(struct flock){.l_type = F_UNLCK});
    return status;
}

static hem_status greet(hem_job *job)
{
    HEM_TRY(ask(job, "response_to_init", "cmd=init pmi_version=1 pmi_subversion=1\n"));
    char version[HEM_PMI_KEY_BYTES];
    /* Release: publishes the socket to hem_run_tell. */
    atomic_store_explicit(&server.is_hem_run,
                          hem_pmi_find(server.reply, "hem_run", version, sizeof version),
                          memory_order_release);
    HEM_TRY(ask(job, "my_kvsname", "cmd=get_my_kvsname\n"));
    if (!hem_pmi_find(server.reply, "kvsname", server.store, sizeof server.store))
        return unexpected(job, "the name of its store");
    return HEM_OK;
}

static hem_status pmi1_connect(hem_job *job)
{
    const int inherited = hem_launcher_number("PMI_FD");
    job->rank = hem_launcher_number("PMI_RANK");
    job->size = hem_launcher_number("PMI_SIZE");
    /* An MPI in this process closes the original in MPI_Finalize, and its number is then reused. */
    int type;
    if (getsockopt(inherited, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0 ||
        (server.socket = fcntl(inherited, F_DUPFD_CLOEXEC, 3)) < 0)
        return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                        "cannot use PMI_FD=%d as the launcher's socket (%m): keep it open until "
                        "hem_init, or unset the PMI_ variables to run alone",
                        inherited);
    /* A program that this rank starts must not speak in its name. */
    fcntl(inherited, F_SETFD, FD_CLOEXEC);
    HEM_TRY(take_turn(job));
    return end_turn(greet(job));
}

/* Each piece but the last ends in a plus. */
static hem_status put(hem_job *job, const unsigned char *record, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += PIECE_BYTES) {
        char text[2 * PIECE_BYTES + 1];
        const bool is_last = bytes - at <= PIECE_BYTES;
        hem_pmi_encode(record + at, is_last ? bytes - at : PIECE_BYTES, text);
        HEM_TRY(ask(job, "put_result", "cmd=put kvsname=%s key=hem-%u-%d-%zu value=%s%s\n",
                    server.store, job->round, job->rank, at, text, is_last ? "" : "+"));
    }
    return ask(job, "barrier_out", "cmd=barrier_in\n");
}

static hem_status get(hem_job *job, unsigned round, int rank, unsigned char *record, size_t *bytes)
{
    size_t at = 0;
    for (bool more = true; more;) {
        char text[2 * PIECE_BYTES + 2];
        HEM_TRY(ask(job, "get_result", "cmd=get kvsname=%s key=hem-%u-%d-%zu\n", server.store,
                    round, rank, at));
        if (!hem_pmi_find(server.reply, "value", text, sizeof text))
            return unexpected(job, "a record");
        const size_t digits = strcspn(text, "+");
        more = text[digits] == '+';
        text[digits] = '\0';
        if (digits == 0 || digits / 2 > *bytes - at ||
            !hem_pmi_decode(text, record + at, digits / 2))
            return unexpected(job, "a record like its own");
        at += digits / 2;
    }
    *bytes = at;
    return HEM_OK;
}

static hem_status pmi1_publish(hem_job *job, const void *record, size_t bytes, bool collect)
{
    (void)collect;
    HEM_TRY(take_turn(job));
    return end_turn(put(job, record, bytes));
}

static hem_status pmi1_fetch(hem_job *job, unsigned round, int rank, void *record, size_t *bytes)
{
    HEM_TRY(take_turn(job));
    return end_turn(get(job, round, rank, record, bytes));
}

static void pmi1_disconnect(hem_job *job)
{
    if (take_turn(job) == HEM_OK)
        end_turn(ask(job, "finalize_ack", "cmd=finalize\n"));
}

const hem_launcher hem_pmi1 = {pmi1_connect, pmi1_publish, pmi1_fetch, pmi1_disconnect};

/* Such a line gets no reply, so it may pass between another thread's request and reply. */
void hem_run_tell(hem_run_news news)
{
    static const char *const lines[] = {[HEM_RUN_FAILURE] = "cmd=hem_failure\n",
                                        [HEM_RUN_BYSTANDER] = "cmd=hem_bystander\n",
                                        [HEM_RUN_RECOVERED] = "cmd=hem_recovered\n",
                                        [HEM_RUN_LEAVE] = "cmd=hem_failure\ncmd=hem_leave\n"};
    /* Acquire: pairs with greet. */
    if (atomic_load_explicit(&server.is_hem_run, memory_order_acquire))
        send(server.socket, lines[news], strlen(lines[news]), MSG_NOSIGNAL | MSG_DONTWAIT);
}
