#include "base/interpose.h"

#include "base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <fnmatch.h>
#include <link.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

/* Recent UCX headers use this keyword, which strict C11 lacks. */
#define asm __asm__
#include <uct/api/uct.h>

static _Thread_local bool is_unnamed;

void hem_interpose_unnamed_shm(bool on)
{
    is_unnamed = on;
}

static atomic_int tcp_timeout; /* orders nothing */

void hem_interpose_tcp_timeout(int milliseconds)
{
    atomic_store_explicit(&tcp_timeout, milliseconds, memory_order_relaxed);
}

static int above_standard(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    const int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

/* An accepted socket inherits the timeout. */
static int wrap_socket(int domain, int type, int protocol)
{
    const int fd = above_standard(socket(domain, type | SOCK_CLOEXEC, protocol));
    const int timeout = atomic_load_explicit(&tcp_timeout, memory_order_relaxed);
    if (fd >= 0 && timeout > 0 && type == SOCK_STREAM && domain != AF_UNIX)
        setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout, sizeof timeout);
    return fd;
}

static int wrap_accept(int listener, struct sockaddr *address, socklen_t *bytes)
{
    return above_standard(accept4(listener, address, bytes, SOCK_CLOEXEC));
}

static int wrap_epoll_create(int size)
{
    (void)size;
    return above_standard(epoll_create1(EPOLL_CLOEXEC));
}

static int wrap_timerfd_create(int clock, int flags)
{
    return above_standard(timerfd_create(clock, flags | TFD_CLOEXEC));
}

/* Pipes are made only under hem_env_save, which keeps them above 2. */
static int wrap_pipe(int ends[2])
{
    return pipe2(ends, O_CLOEXEC);
}

static int wrap_open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    const mode_t mode = creates ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return above_standard(open(path, flags | O_CLOEXEC, mode));
}

static int wrap_shm_open(const char *name, int flags, mode_t mode)
{
    return is_unnamed ? wrap_open("/dev/shm", O_TMPFILE | O_RDWR, mode)
                      : above_standard(shm_open(name, flags, mode));
}

static int wrap_shm_unlink(const char *name)
{
    return is_unnamed ? 0 : shm_unlink(name);
}

/* A thread inherits both from the one that starts it. */
static int wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*run)(void *), void *arg)
{
    sigset_t all, before;
    fenv_t arithmetic;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    feholdexcept(&arithmetic);
    const int failure = pthread_create(thread, attributes, run, arg);
    fesetenv(&arithmetic);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

/* UCP weighs transports and protocols when it first meets a peer or a kind of transfer, inside any
   send or progress, and may divide by zero. These two are internal, and their parameters vary from
   version to version, but all are integers or pointers, which eight words pass on unharmed. */
typedef uintptr_t word;
typedef word internal_call(word, word, word, word, word, word, word, word);
__attribute__((weak)) internal_call ucp_wireup_init_lanes, ucp_proto_select_lookup_slow;

static word wrap_ucp_proto_select_lookup_slow(word a, word b, word c, word d, word e, word f,
                                              word g, word h)
{
    fenv_t arithmetic;
    feholdexcept(&arithmetic);
    const word result = ucp_proto_select_lookup_slow(a, b, c, d, e, f, g, h);
    fesetenv(&arithmetic);
    return result;
}

static _Thread_local bool is_connecting;

static word wrap_ucp_wireup_init_lanes(word a, word b, word c, word d, word e, word f, word g,
                                       word h)
{
    fenv_t arithmetic;
    feholdexcept(&arithmetic);
    is_connecting = true;
    const word result = ucp_wireup_init_lanes(a, b, c, d, e, f, g, h);
    is_connecting = false;
    fesetenv(&arithmetic);
    return result;
}

/* If a TCP endpoint's first send fails, UCX both frees it and hands it out. So that one seems to
   succeed, as it would have a moment sooner, and the next receive finds the socket closed. */
static ssize_t wrap_send(int fd, const void *data, size_t bytes, int flags)
{
    const ssize_t sent = send(fd, data, bytes, flags);
    return sent < 0 && is_connecting && (errno == EPIPE || errno == ECONNRESET) ? (ssize_t)bytes
                                                                                : sent;
}

/* UCX 1.13 asserts that a failed endpoint has no request to connect in its queue, nor an answer to
   one. Such a message is dropped instead, and its few hundred bytes are lost. */
__attribute__((weak)) void ucp_ep_err_pending_purge(uct_pending_req_t *request, void *status);
__attribute__((weak)) ucs_status_t ucp_wireup_msg_progress(uct_pending_req_t *request);

/* A chain of them, so that no leak checker blames the program. It orders nothing. */
static void *_Atomic last_dropped;

static void wrap_ucp_ep_err_pending_purge(uct_pending_req_t *request, void *status)
{
    unsigned major, minor, release;
    ucp_get_version(&major, &minor, &release);
    if (major > 1 || minor > 13 || request->func != ucp_wireup_msg_progress)
        ucp_ep_err_pending_purge(request, status);
    else
        memcpy(request->priv, &(void *){atomic_exchange(&last_dropped, request)}, sizeof(void *));
}

#define STAND_IN(name)                                                                             \
    {                                                                                              \
#name, (void (*)(void))wrap_##name                                                         \
    }

static const struct {
    const char *name;
    void (*function)(void); /* of the import's own type */
} stand_ins[] = {STAND_IN(socket),
                 STAND_IN(accept),
                 STAND_IN(send),
                 STAND_IN(epoll_create),
                 STAND_IN(timerfd_create),
                 STAND_IN(pipe),
                 STAND_IN(open),
                 STAND_IN(shm_open),
                 STAND_IN(shm_unlink),
                 STAND_IN(pthread_create),
                 STAND_IN(ucp_ep_err_pending_purge),
                 STAND_IN(ucp_wireup_init_lanes),
                 STAND_IN(ucp_proto_select_lookup_slow)};

/* The rest writes them over the imports of those libraries alone. */
typedef struct dl_phdr_info library;

static void *at(const library *in, uintptr_t offset)
{
    return (void *)(in->dlpi_addr + offset); /* NOLINT(performance-no-int-to-ptr) */
}

static Elf64_Phdr segment(const library *in, uint32_t type)
{
    for (size_t i = 0; i < in->dlpi_phnum; i++)
        if (in->dlpi_phdr[i].p_type == type)
            return in->dlpi_phdr[i];
    return (Elf64_Phdr){0};
}

/* An entry of the dynamic section, or 0. */
static uintptr_t entry(const library *in, int64_t tag)
{
    const Elf64_Dyn *one = at(in, segment(in, PT_DYNAMIC).p_vaddr);
    while (one->d_tag != DT_NULL && one->d_tag != tag)
        one++;
    return one->d_tag == tag ? one->d_un.d_val : 0;
}

/* On most processors the loader has turned these offsets into addresses. */
static const void *table(const library *in, int64_t tag)
{
    const uintptr_t place = entry(in, tag);
    return at(in, place < in->dlpi_addr ? place : place - in->dlpi_addr);
}

/* The loader has made the whole pages of the RELRO segment read-only. */
static void store(const library *in, uintptr_t offset, void (*function)(void))
{
    const Elf64_Phdr relro = segment(in, PT_GNU_RELRO);
    const size_t bytes = (size_t)getpagesize();
    const uintptr_t page = offset / bytes * bytes;
    const int is_sealed = offset >= relro.p_vaddr && page + bytes <= relro.p_vaddr + relro.p_memsz;
    if (is_sealed && mprotect(at(in, page), bytes, PROT_READ | PROT_WRITE) != 0)
        return;
    /* Relaxed: another thread may call either function. */
    __atomic_store_n((void (**)(void))at(in, offset), function, __ATOMIC_RELAXED);
    if (is_sealed)
        mprotect(at(in, page), bytes, PROT_READ);
}

static void rebind(const library *in, int64_t table_tag, int64_t size_tag)
{
    const Elf64_Sym *const symbols = table(in, DT_SYMTAB);
    const char *const names = table(in, DT_STRTAB);
    const Elf64_Rela *const relocations = table(in, table_tag);
    const size_t count = entry(in, size_tag) / sizeof *relocations;
    for (const Elf64_Rela *one = relocations; one < relocations + count; one++) {
        const size_t symbol = ELF64_R_SYM(one->r_info);
        for (size_t i = 0; symbol != STN_UNDEF && i < HEM_LENGTH(stand_ins); i++)
            if (strcmp(names + symbols[symbol].st_name, stand_ins[i].name) == 0)
                store(in, one->r_offset, stand_ins[i].function);
    }
}

static int on_library(library *in, size_t bytes, void *arg)
{
    (void)bytes, (void)arg;
    if (fnmatch("*/lib@(ucp|ucs|uct|pmix)[.-]*([!/])", in->dlpi_name, FNM_EXTMATCH) == 0) {
        rebind(in, DT_JMPREL, DT_PLTRELSZ);
        rebind(in, DT_RELA, DT_RELASZ); /* if it was built with -fno-plt */
    }
    return 0;
}

void hem_interpose(void)
{
    dl_iterate_phdr(on_library, NULL);
}
