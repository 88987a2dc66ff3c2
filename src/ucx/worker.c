/* Opening UCX with what the machine has to spare. */
#include "ucx/ucx.h"

#include "base/environment.h"
#include "base/interpose.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Recent UCX headers use this keyword, which strict C11 lacks. */
#define asm __asm__
#include <ucs/config/global_opts.h>

/* UCX aborts the process if it runs out while it opens a worker. That takes about 16, and a few
   more for each network device. */
enum { LEAST_DESCRIPTORS = 64 };

#define SHARED_MEMORY_REMEDY                                                                       \
    "allow each rank 8 MB or more in /dev/shm (see df) or, better, in System V memory (see ipcs "  \
    "-l)"

hem_status hem_need_descriptors(int wanted)
{
    int found = 0;
    for (int fd = getdtablesize() - 1; fd >= 0 && found < wanted; fd--)
        found += fcntl(fd, F_GETFD) < 0;
    if (found < wanted)
        return HEM_FAIL(HEM_ERR_MEMORY,
                        "%d of this process's %d file descriptors are free, and UCX needs %d: "
                        "raise ulimit -n, or close some files",
                        found, getdtablesize(), wanted);
    return HEM_OK;
}

/* UCX's statuses do not tell, but its words name /dev/shm, shmget or its mm_ transports. */
static bool lacks_shared_memory(const hem_ucx *ucx)
{
    return strstr(ucx->complaint, "shm") || strstr(ucx->complaint, "mm_");
}

hem_status hem_worker_refused(const hem_ucx *ucx, const char *what, ucs_status_t answer)
{
    return HEM_FAIL(
        answer == UCS_ERR_NO_MEMORY ? HEM_ERR_MEMORY : HEM_ERR_TRANSPORT, "UCX cannot %s (%s): %s",
        what, ucx->complaint[0] ? ucx->complaint : ucs_status_string(answer),
        lacks_shared_memory(ucx)              ? SHARED_MEMORY_REMEDY ", or unset UCX_TLS"
        : strstr(ucx->complaint, "too large") ? "its posix transport needs files of 8 MB, so raise "
                                                "ulimit -f, or take posix out of UCX_TLS"
        : strstr(ucx->complaint, "ibv_")
            ? "RDMA devices need locked memory, so check that ulimit -l is unlimited"
            : "compare the UCX_* variables with what ucx_dev_query lists");
}

void hem_worker_tell_shortage(hem_ucx *ucx, const char *consequence)
{
    if (!ucx->told_shortage)
        hem_log(ucx->options, "shared memory is short (%s), so %s: " SHARED_MEMORY_REMEDY,
                ucx->complaint[0] ? ucx->complaint : "on this rank or its peer", consequence);
    ucx->told_shortage = true;
}

/* The user's own value wins. */
static void suggest(ucp_config_t *config, const char *variable, const char *value)
{
    if (!getenv(variable))
        ucp_config_modify(config, variable + strlen("UCX_"), value);
}

/* An older UCX warns of a key that it lacks. */
static void suit_recent_ucx(ucp_config_t *config)
{
    if (hem_ucx_predates(22))
        return;
    /* At debug level it prints these past the log handler, on standard output. */
    suggest(config, "UCX_PROTO_INFO", "n");
    suggest(config, "UCX_PRINT_TRANSPORT_TABLES", "n");
    /* It makes corrupt addresses if the free room in /dev/shm crosses this mark meanwhile. */
    suggest(config, "UCX_POSIX_SHM_MIN_SIZE", "0");
}

/* UCX makes a system call for each segment, and sends it at once. It should be long, but with its
   header still fit one of the kernel's large packets: at 64k a second, tiny one follows each.
   Before 1.17 a transport's keys have no prefix here. */
static void size_tcp_segments(ucp_config_t *config)
{
    if (getenv("UCX_TCP_TX_SEG_SIZE") || getenv("UCX_TCP_RX_SEG_SIZE"))
        return;
    const size_t prefix = hem_ucx_predates(17) ? strlen("TCP_") : 0;
    ucp_config_modify(config, &"TCP_TX_SEG_SIZE"[prefix], "60k");
    ucp_config_modify(config, &"TCP_RX_SEG_SIZE"[prefix], "60k");
}

/* A rendezvous lets an adapter or a GPU move the data. Without either, its round trip saves a copy
   at best. */
static bool may_have_dma(void)
{
    return hem_has_rdma() || access("/dev/nvidiactl", F_OK) == 0;
}

/* Over verbs, UCX's keepalive goes by UD, which a stopped process does not acknowledge. TCP's own
   limit is about the same as the default. One that is given also counts while a peer's buffer is
   full, so the default is not. */
static void limit_silence(ucp_config_t *config, double seconds)
{
    enum { DEFAULT_MILLISECONDS = 900000 };
    const int given = seconds < 0 || seconds * 1e3 >= INT_MAX - 1
                          ? INT_MAX
                          : (int)(seconds * 1e3) + (seconds > 0);
    char text[32];
    snprintf(text, sizeof text, "%dms", given > 0 ? given : DEFAULT_MILLISECONDS);
    suggest(config, "UCX_UD_TIMEOUT", text);
    /* Soft-RoCE takes UCX's 7 for no limit. */
    if (access("/sys/module/rdma_rxe", F_OK) == 0)
        suggest(config, "UCX_RC_RETRY_COUNT", "6");
    hem_interpose_tcp_timeout(given);
}

static void configure(const hem_ucx *ucx, ucp_config_t *config, const char *transports)
{
    /* Without this, asking for peer errors silently moves shared memory traffic to TCP. */
    suggest(config, "UCX_MM_ERROR_HANDLING", "y");
    suggest(config, "UCX_KEEPALIVE_INTERVAL", "500ms");
    limit_silence(config, ucx->options->peer_timeout);
    /* With /dev/shm full, UCX would take private memory for its shared buffers, and crash. */
    suggest(config, "UCX_MM_ALLOC", "md");
    /* Without the heap, where UCX 1.13 may give the start of an old message's buffer as the
     * address. */
    suggest(config, "UCX_ALLOC_PRIO", "md:sysv,md:posix,md:*,mmap");
    suit_recent_ucx(config);
    size_tcp_segments(config);
    if (!may_have_dma()) {
        suggest(config, "UCX_RNDV_THRESH", "257k"); /* just over a lane's chunk */
        /* Where it reports peers' errors, UCX 1.22 would register even a word for TCP. */
        suggest(config, "UCX_ZCOPY_THRESH", "4k");
    }
    suggest(config, "UCX_NET_DEVICES", ucx->devices);
    if (transports[0])
        ucp_config_modify(config, "TLS", transports);
}

/* The value of UCX_TLS, which a site may also give in ucx.conf; "" if it cannot be had. */
static const char *read_given_transports(char *text, size_t bytes)
{
    ucp_config_t *config;
    if (ucp_config_read(NULL, NULL, &config) != UCS_OK)
        return "";
    FILE *const file = fmemopen(text, bytes - 1, "w");
    if (file) {
        ucp_config_print(config, file, NULL, UCS_CONFIG_PRINT_CONFIG);
        fclose(file);
    }
    ucp_config_release(config);
    char *const line = strstr(text, "\nUCX_TLS=");
    char *const end = line ? strchr(line + 1, '\n') : NULL;
    if (!end)
        return "";
    *end = '\0';
    return strchr(line, '=') + 1;
}

static hem_status open_context(hem_ucx *ucx, const char *transports)
{
    ucp_config_t *config;
    ucs_status_t answer = ucp_config_read(NULL, NULL, &config);
    if (answer != UCS_OK)
        return hem_worker_refused(ucx, "read its settings", answer);
    const ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
        .features = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM | UCP_FEATURE_RMA |
                    UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP,
        .estimated_num_eps = (size_t)ucx->options->size};
    configure(ucx, config, transports);
    answer = ucp_init(&params, config, &ucx->context);
    ucp_config_release(config);
    if (answer == UCS_ERR_NO_DEVICE && getenv("UCX_TLS"))
        return hem_devices_refuse_transports(getenv("UCX_TLS"));
    return answer == UCS_OK ? HEM_OK : hem_worker_refused(ucx, "start", answer);
}

static hem_status open_with(hem_ucx *ucx, const char *transports)
{
    if (ucx->context)
        ucp_cleanup(ucx->context);
    ucx->context = NULL;
    HEM_TRY(open_context(ucx, transports));
    const ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                        .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    hem_keep_ucx_error(ucx->complaint);
    const ucs_status_t answer = hem_events_open(&ucx->events, ucx->context, &params, &ucx->worker);
    hem_keep_ucx_error(NULL);
    return answer == UCS_OK ? HEM_OK : hem_worker_refused(ucx, "open a worker", answer);
}

/* One transport that finds no room fails the whole worker, although another would do. */
static hem_status retreat(hem_ucx *ucx, hem_status status)
{
    static const struct {
        const char *transports, *consequence;
    } retreats[] = {
        {"^sysv",
         "this rank does without System V memory, and reaches ranks that use it by the network"},
        {"^posix,sysv", "this rank uses the network inside its node, which is slower"}};
    for (size_t i = 0; !ucx->worker && i < HEM_LENGTH(retreats); i++) {
        hem_hush_ucx(true);
        status = HEM_IN_PLAIN_ENV(open_with(ucx, retreats[i].transports));
        hem_hush_ucx(false);
        if (status == HEM_OK)
            hem_worker_tell_shortage(ucx, retreats[i].consequence);
    }
    return status;
}

hem_status hem_worker_open(hem_ucx *ucx, const hem_interfaces *interfaces)
{
    HEM_TRY(hem_need_descriptors(LEAST_DESCRIPTORS));
    HEM_TRY(hem_devices_choose(interfaces, &ucx->devices));
    char settings[4 * HEM_TEXT_BYTES] = "", transports[HEM_TEXT_BYTES];
    hem_hush_ucx(true); /* it will read them again, and can complain then */
    const char *const given = HEM_IN_PLAIN_ENV(read_given_transports(settings, sizeof settings));
    hem_hush_ucx(false);
    HEM_TRY(hem_devices_choose_transports(given, transports));
    ucx->spare_fd = HEM_IN_PLAIN_ENV(eventfd(0, EFD_CLOEXEC));
    hem_status status = HEM_IN_PLAIN_ENV(open_with(ucx, transports));
    if (status != HEM_OK && !ucx->worker && lacks_shared_memory(ucx) && strcmp(given, "all") == 0)
        status = retreat(ucx, status);
    (void)hem_ucx_starved(); /* what UCX lacked so far is no concern of the new world's */
    return status;
}

void hem_worker_free_spare(hem_ucx *ucx)
{
    if (ucx->spare_fd >= 0)
        close(ucx->spare_fd);
    ucx->spare_fd = -1;
}

hem_status hem_ucx_set_handler(hem_ucx *ucx, unsigned id, ucp_am_recv_callback_t handler, void *arg)
{
    const ucp_am_handler_param_t params = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                      UCP_AM_HANDLER_PARAM_FIELD_ARG | UCP_AM_HANDLER_PARAM_FIELD_FLAGS,
        .id = id,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = handler,
        .arg = arg};
    const ucs_status_t answer = ucp_worker_set_am_recv_handler(ucx->worker, &params);
    return answer == UCS_OK ? HEM_OK : hem_worker_refused(ucx, "set a message handler", answer);
}

const char *hem_ucx_version(void)
{
    return ucp_get_version_string();
}

/* Recent UCX believes only the word that memory is the host's, and otherwise asks a cache that it
   fills by hooks on CUDA's allocator. Those may be missing, and it then crashes. Without the cache
   it asks the driver. That holds for the whole process, so it waits until a GPU is in use. */
bool hem_ucx_admit_gpu(hem_ucx *ucx)
{
    ucp_context_attr_t about = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    if (!ucx->admits_gpu && ucp_context_query(ucx->context, &about) == UCS_OK &&
        (about.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA)))
        ucx->admits_gpu = ucs_global_opts_set_value("MEMTYPE_CACHE", "n") == UCS_OK;
    return ucx->admits_gpu;
}
