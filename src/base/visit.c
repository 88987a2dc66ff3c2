#include "base/visit.h"

#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* A visit inside it has nothing to do. */
static _Thread_local hem_visit *outermost;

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

void hem_visit_begin(hem_visit *visit)
{
    if (outermost)
        return;
    outermost = visit;
    feholdexcept(&visit->arithmetic);
    /* The C library hands out a static object for this, so it cannot fail. */
    visit->locale = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    visit->plugged = plug_standard_descriptors();
    const sigset_t wanted = size_signal();
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &wanted, &before);
    visit->blocked_size_signal = !sigismember(&before, SIGXFSZ);
}

void hem_visit_end(hem_visit *visit)
{
    if (visit != outermost)
        return;
    outermost = NULL;
    const int error = errno;
    if (visit->blocked_size_signal) {
        const sigset_t blocked = size_signal();
        sigtimedwait(&blocked, NULL, &(struct timespec){0});
        pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
    }
    unplug(visit->plugged);
    freelocale(uselocale(visit->locale));
    fesetenv(&visit->arithmetic);
    errno = error;
}

void hem_visit_log(const hem_options *options, const char *text)
{
    hem_visit *const visit = outermost;
    if (visit)
        hem_visit_end(visit);
    hem_log(options, "%s", text);
    if (visit)
        hem_visit_begin(visit);
}
