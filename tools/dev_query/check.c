#include "check.h"

#include "gpus.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define RDMA_DEVICES "/sys/class/infiniband/*"
#define GPUS "/dev/nvidia[0-9]*"

enum { MIB = 1 << 20, LOCKED_MIB = 1024 };
/* A worker takes 4.2 MB of /dev/shm, and recent UCX leaves it alone with less than 16 MB free. */
enum { SHM_MIB_PER_RANK = 5, SHM_SPARE_MIB = 16 };

/* Adds to the text. The gravest verdict stays, with the first remedy given for it. */
__attribute__((format(printf, 4, 5))) static void say(finding *found, check_verdict verdict,
                                                      const char *remedy, const char *format, ...)
{
    size_t used = strlen(found->text);
    if (used > 0 && used + sizeof "; " < sizeof found->text)
        used += (size_t)snprintf(found->text + used, sizeof "; ", "; ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(found->text + used, sizeof found->text - used, format, arguments);
    va_end(arguments);
    if (verdict > found->verdict) {
        found->verdict = verdict;
        found->remedy = remedy;
    }
}

static bool exists(const char *pattern)
{
    glob_t paths;
    const bool any = glob(pattern, 0, NULL, &paths) == 0;
    globfree(&paths);
    return any;
}

static bool is_active(const hem_port *port)
{
    return strcmp(port->state, "active") == 0;
}

static bool is_offered(const hem_domain *domain, const hem_port *port)
{
    for (const hem_resource *resource = domain->resources; resource; resource = resource->next)
        if (!resource->problem && strcmp(resource->device, port->name) == 0)
            return true;
    return false;
}

static void check_device(const hem_domain *domains, const char *name, finding *found)
{
    const hem_domain *domain = domains;
    while (domain && strcmp(domain->name, name) != 0)
        domain = domain->next;
    if (!domain || (domain->problem && !domain->ports))
        say(found, PROBLEM,
            "install the device's driver for libibverbs (Debian: ibverbs-providers), and let this "
            "user or container use /dev/infiniband",
            "%s is in the kernel, but does not open", name);
    else if (strcmp(domain->component, "verbs") == 0)
        say(found, PROBLEM,
            "use a UCX that was configured --with-verbs, and has libuct_ib.so among its modules",
            "UCX does not list %s, so other hosts are reached by TCP", name);
    else if (domain->problem)
        say(found, PROBLEM, "see why with UCX_LOG_LEVEL=debug ucx_dev_query",
            "UCX cannot open %s (%s)", name, domain->problem);
    else
        say(found, FINE, NULL, "UCX opens %s", name);
}

/* The kernel's list also has the devices that neither UCX nor libibverbs can use. */
static void check_verbs(const hem_domain *domains, finding *found)
{
    glob_t devices;
    if (glob(RDMA_DEVICES, 0, NULL, &devices) != 0)
        say(found, FINE, NULL, "there is no RDMA device, so other hosts are reached by TCP");
    else
        for (size_t i = 0; i < devices.gl_pathc; i++)
            check_device(domains, basename(devices.gl_pathv[i]), found);
    globfree(&devices);
}

static bool has_working_port(const hem_domain *domains)
{
    for (const hem_domain *domain = domains; domain; domain = domain->next)
        for (const hem_port *port = domain->ports; port; port = port->next)
            if (is_offered(domain, port))
                return true;
    return false;
}

static const char *port_remedy(const hem_port *port)
{
    if (is_active(port))
        return "mend the other problems first; UCX_LOG_LEVEL=debug ucx_dev_query shows the cause";
    if (strcmp(port->link_layer, "Ethernet") == 0)
        return "check the cable, and run 'ip link set INTERFACE up' on what 'rdma link' names";
    return strcmp(port->state, "down") == 0 ? "check the cable and the switch's port"
                                            : "start a subnet manager, such as opensm";
}

/* Many adapters have a spare port with no cable, which hurts nobody. */
static void check_ports(const hem_domain *domains, finding *found)
{
    const check_verdict if_unusable = has_working_port(domains) ? NOTE : PROBLEM;
    for (const hem_domain *domain = domains; domain; domain = domain->next)
        for (const hem_port *port = domain->ports; port; port = port->next)
            if (is_offered(domain, port))
                say(found, FINE, NULL, "%s is %s", port->name, port->state);
            else
                say(found, if_unusable, port_remedy(port), "%s is %s, and UCX cannot use it",
                    port->name, port->state);
    if (!found->text[0])
        say(found, FINE, NULL, "no RDMA port was found");
}

/* The kernel knows best whether the limit binds this process. The mapping takes no pages. */
static bool may_lock(size_t bytes)
{
    void *const area =
        mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    return area != MAP_FAILED && munmap(area, bytes) == 0;
}

static void check_locked_memory(const hem_domain *domains, finding *found)
{
    (void)domains;
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        say(found, FINE, NULL, "there is no limit");
        return;
    }
    say(found, FINE, NULL, "the limit is %ju KiB", (uintmax_t)limit.rlim_cur / 1024);
    if (!exists(RDMA_DEVICES))
        say(found, FINE, NULL, "without an RDMA device nothing is locked");
    else if (may_lock((size_t)LOCKED_MIB * MIB))
        say(found, FINE, NULL, "this process may lock %d MiB", LOCKED_MIB);
    else
        say(found, PROBLEM,
            "run 'ulimit -l unlimited'; for good, set '* - memlock unlimited' in "
            "/etc/security/limits.conf, and LimitMEMLOCK=infinity for the launcher's service",
            "RDMA locks every buffer that it moves, and fails at the limit");
}

static void check_dev_shm(const hem_domain *domains, finding *found)
{
    (void)domains;
    static const char remedy[] = "clear it, or mount a larger one that all may write: 'mount -t "
                                 "tmpfs -o size=50% tmpfs /dev/shm', or Docker's --shm-size";
    struct statvfs about;
    if (access("/dev/shm", W_OK) != 0 || statvfs("/dev/shm", &about) != 0) {
        say(found, PROBLEM, remedy, "/dev/shm cannot be written (%s)", strerror(errno));
        return;
    }
    const uintmax_t free_mib = (uintmax_t)about.f_bavail * about.f_frsize / MIB;
    const uintmax_t cpus = (uintmax_t)sysconf(_SC_NPROCESSORS_ONLN);
    const uintmax_t needed_mib = SHM_SPARE_MIB + SHM_MIB_PER_RANK * cpus;
    /* A tmpfs with no limit has no blocks. */
    if (about.f_blocks == 0)
        say(found, FINE, NULL, "/dev/shm has no limit");
    else
        say(found, free_mib < needed_mib ? PROBLEM : FINE, remedy,
            "/dev/shm has %ju MiB free, and a rank on each of %ju CPUs needs %ju MiB in all",
            free_mib, cpus, needed_mib);
}

/* Returns an error number. A child does the reading, since a filter may kill whoever tries. */
static int try_cross_memory_attach(void)
{
    char byte = 0;
    const struct iovec place = {.iov_base = &byte, .iov_len = 1};
    /* UCX asks for the same. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child == 0)
        _exit(process_vm_readv(getppid(), &place, 1, &place, 1, 0) == 1 ? 0 : errno);
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

static void check_cross_memory_attach(const hem_domain *domains, finding *found)
{
    (void)domains;
    const int error = try_cross_memory_attach();
    if (error == 0)
        say(found, FINE, NULL, "one process can read another's memory");
    else
        say(found, NOTE,
            "set the sysctl kernel.yama.ptrace_scope to 0 or 1; in a container, allow "
            "process_vm_readv, as Docker's --cap-add=SYS_PTRACE does",
            "process_vm_readv fails (%s): hem does without, but MPI and other users of UCX copy "
            "long messages twice",
            strerror(error));
}

static void check_cuda(const hem_domain *domains, finding *found)
{
    if (gpus_reached_by_ucx(domains))
        say(found, FINE, NULL, "UCX can move CUDA memory");
    else if (!exists(GPUS))
        say(found, FINE, NULL, "there is no NVIDIA GPU, so UCX needs no CUDA");
    else
        say(found, PROBLEM,
            "use a UCX that was configured --with-cuda, such as conda-forge's, with CUDA's "
            "libraries on the loader's path",
            "there is an NVIDIA GPU, but UCX cannot move its memory");
}

bool check_machine(const hem_domain *domains, const finding *start, finding findings[CHECKS])
{
    static const struct {
        const char *name;
        void (*run)(const hem_domain *domains, finding *found);
    } checks[CHECKS - 1] = {{"verbs", check_verbs},
                            {"ports", check_ports},
                            {"locked_memory", check_locked_memory},
                            {"shared_memory", check_dev_shm},
                            {"cross_memory_attach", check_cross_memory_attach},
                            {"cuda", check_cuda}};
    findings[CHECKS - 1] = *start;
    bool healthy = start->verdict != PROBLEM;
    for (int i = 0; i < CHECKS - 1; i++) {
        findings[i] = (finding){.check = checks[i].name};
        checks[i].run(domains, &findings[i]);
        healthy &= findings[i].verdict != PROBLEM;
    }
    return healthy;
}
