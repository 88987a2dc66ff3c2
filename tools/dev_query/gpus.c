#include "gpus.h"

#include <dlfcn.h>
#include <string.h>

/* The driver's calls return 0 on success. It stays loaded, since it starts threads. */
bool gpus_describe(int number, gpu_facts *gpu)
{
    void *const driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return false;
    int (*const init)(unsigned flags) = dlsym(driver, "cuInit");
    int (*const find)(int *device, int number) = dlsym(driver, "cuDeviceGet");
    int (*const name)(char *name, int capacity, int device) = dlsym(driver, "cuDeviceGetName");
    int (*const memory)(size_t * bytes, int device) = dlsym(driver, "cuDeviceTotalMem_v2");
    int device;
    return init && find && name && memory && init(0) == 0 && find(&device, number) == 0 &&
           name(gpu->name, sizeof gpu->name, device) == 0 && memory(&gpu->bytes, device) == 0;
}

bool gpus_reached_by_ucx(const hem_domain *domains)
{
    for (const hem_domain *domain = domains; domain; domain = domain->next)
        for (const char *const *type = domain->memory_types; *type; type++)
            if (strcmp(*type, "cuda") == 0)
                return true;
    return false;
}
