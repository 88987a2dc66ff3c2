#include "base/interpose.h"

#include "base/macros.h"
#include "base/rebind.h"

#include <fcntl.h>
#include <fenv.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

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

void hem_interpose(void)
{
    static const hem_stand_in stand_ins[] = {
        HEM_STAND_IN(socket),         HEM_STAND_IN(accept),     HEM_STAND_IN(epoll_create),
        HEM_STAND_IN(timerfd_create), HEM_STAND_IN(pipe),       HEM_STAND_IN(open),
        HEM_STAND_IN(shm_open),       HEM_STAND_IN(shm_unlink), HEM_STAND_IN(pthread_create)};
    hem_rebind("*/lib@(ucp|ucs|uct|pmix)[.-]*([!/])", stand_ins, HEM_LENGTH(stand_ins));
}
