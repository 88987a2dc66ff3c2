#include "base/environment.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* An inner pair has nothing to do. */
static _Thread_local hem_saved_env *outermost;

/* A plug can be neither read nor written, just like the closed descriptor that it stands for. */
static unsigned plug_standard_descriptors(void)
{
    unsigned plugged = 0;
    int fd;
    while ((fd = open("/", O_PATH | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        plugged |= 1U << fd;
    if (fd >= 0)
        close(fd);
    return plugged;
}

/* Another thread may have put a file there meanwhile, by dup2. */
static void unplug(unsigned plugged)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (plugged >> fd & 1 && fcntl(fd, F_GETFL) == O_PATH)
            close(fd);
}

static sigset_t size_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGXFSZ);
    return set;
}

void hem_env_save(hem_saved_env *saved)
{
    if (outermost)
        return;
    outermost = saved;
    feholdexcept(&saved->arithmetic);
    /* The C library hands out a static object for this, so it cannot fail. */
    saved->locale = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    saved->plugged = plug_standard_descriptors();
    const sigset_t wanted = size_signal();
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &wanted, &before);
    saved->blocked_size_signal = !sigismember(&before, SIGXFSZ);
}

void hem_env_restore(hem_saved_env *saved)
{
    if (saved != outermost)
        return;
    outermost = NULL;
    const int error = errno;
    if (saved->blocked_size_signal) {
        const sigset_t blocked = size_signal();
        sigtimedwait(&blocked, NULL, &(struct timespec){0});
        pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
    }
    unplug(saved->plugged);
    freelocale(uselocale(saved->locale));
    fesetenv(&saved->arithmetic);
    errno = error;
}

void hem_env_log(const hem_options *options, const char *text)
{
    hem_saved_env *const saved = outermost;
    if (saved)
        hem_env_restore(saved);
    hem_log(options, "%s", text);
    if (saved)
        hem_env_save(saved);
}
