#include "gpu/locate.h"

#include "base/macros.h"
#include "base/rebind.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/ioctl.h>

static void *const ALWAYS = (void *)&ALWAYS;

void hem_locator_init(hem_locator *locator)
{
    locator->watch = &ALWAYS;
}

/* By cuPointerGetAttributes, which unlike the runtime's call opens no context. */
static int locate_by_cuda(const hem_locator *locator, const void *address)
{
    enum { MEMORY_TYPE = 2, IS_MANAGED = 8, DEVICE_ORDINAL = 9, TYPE_HOST = 1 };
    static const int questions[] = {MEMORY_TYPE, IS_MANAGED, DEVICE_ORDINAL};
    int type = 0, managed = 0, ordinal = 0;
    void *answers[] = {&type, &managed, &ordinal};
    if (locator->ask_cuda(HEM_LENGTH(questions), questions, answers, (uintptr_t)address) != 0 ||
        type == 0)
        return HEM_PAGEABLE;
    return type == TYPE_HOST && !managed ? HEM_PINNED : HEM_GREATER(ordinal, 0);
}

/* Before cuInit these calls all fail, and past the last GPU the second does. */
static bool has_context(void *library)
{
    int (*get_current)(void **context), (*get_state)(int gpu, unsigned *flags, int *active);
    *(void **)&get_current = dlsym(library, "cuCtxGetCurrent");
    *(void **)&get_state = dlsym(library, "cuDevicePrimaryCtxGetState");
    void *current = NULL;
    int active = 0;
    if (!get_current || !get_state || (get_current(&current) == 0 && current))
        return true;
    for (int gpu = 0; !active && get_state(gpu, &(unsigned){0}, &active) == 0;)
        gpu++;
    return active;
}

static void *driver_has_acted;

static int wrap_ioctl(int fd, unsigned long request, void *argument)
{
    __atomic_store_n(&driver_has_acted, ALWAYS, __ATOMIC_RELAXED);
    return ioctl(fd, request, argument);
}

/* UCX and MPI load the driver into programs that never use it. It can make neither a context nor
   an address without a call to the kernel's side, so hem watches for the next of those. */
static void watch_driver(hem_locator *locator)
{
    static const hem_stand_in stand_in = HEM_STAND_IN(ioctl);
    locator->locate = locate_by_cuda;
    if (hem_rebind("*/libcuda.so*([!/])", &stand_in, 1) > 0 && !has_context(locator->cuda_library))
        locator->watch = &driver_has_acted;
}

static int note_name(struct dl_phdr_info *library, size_t bytes, void *name)
{
    (void)bytes;
    snprintf(name, PATH_MAX, "%s", library->dlpi_name);
    return 0;
}

/* A program may load CUDA at any time, and asking the loader in every call would cost as much as a
   small collective. So hem holds on to the last library of the loader's list, and watches its link
   to the next. */
static void look_for_cuda(hem_locator *locator)
{
    char name[PATH_MAX];
    struct link_map *last;
    dl_iterate_phdr(note_name, name);
    if (locator->newest_library)
        dlclose(locator->newest_library);
    locator->watch = &ALWAYS;
    locator->newest_library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (!locator->cuda_library &&
        (locator->cuda_library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)))
        *(void **)&locator->ask_cuda = dlsym(locator->cuda_library, "cuPointerGetAttributes");
    if (locator->ask_cuda)
        watch_driver(locator);
    else if (locator->newest_library &&
             dlinfo(locator->newest_library, RTLD_DI_LINKMAP, &last) == 0)
        locator->watch = (void *const *)&last->l_next;
}

int hem_locate(hem_locator *locator, const void *address)
{
    if (!locator->locate && hem_locator_is_needed(locator))
        look_for_cuda(locator);
    return locator->locate && hem_locator_is_needed(locator) ? locator->locate(locator, address)
                                                             : HEM_PAGEABLE;
}

void hem_locator_release(hem_locator *locator)
{
    if (locator->newest_library)
        dlclose(locator->newest_library);
    if (locator->cuda_library)
        dlclose(locator->cuda_library);
}
