#include "base/rebind.h"

#include <fnmatch.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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
static bool store(const library *in, uintptr_t offset, void (*function)(void))
{
    const Elf64_Phdr relro = segment(in, PT_GNU_RELRO);
    const size_t bytes = (size_t)getpagesize();
    const uintptr_t page = offset / bytes * bytes;
    const int is_sealed = offset >= relro.p_vaddr && page + bytes <= relro.p_vaddr + relro.p_memsz;
    if (is_sealed && mprotect(at(in, page), bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    /* Relaxed: another thread may call either function. */
    __atomic_store_n((void (**)(void))at(in, offset), function, __ATOMIC_RELAXED);
    if (is_sealed)
        mprotect(at(in, page), bytes, PROT_READ);
    return true;
}

typedef struct {
    const char *pattern;
    const hem_stand_in *stand_ins;
    size_t count, rebound;
} order;

static void rebind(order *task, const library *in, int64_t table_tag, int64_t size_tag)
{
    const Elf64_Sym *const symbols = table(in, DT_SYMTAB);
    const char *const names = table(in, DT_STRTAB);
    const Elf64_Rela *const relocations = table(in, table_tag);
    const size_t count = entry(in, size_tag) / sizeof *relocations;
    for (const Elf64_Rela *one = relocations; one < relocations + count; one++) {
        const size_t symbol = ELF64_R_SYM(one->r_info);
        for (size_t i = 0; symbol != STN_UNDEF && i < task->count; i++)
            if (strcmp(names + symbols[symbol].st_name, task->stand_ins[i].name) == 0)
                task->rebound += store(in, one->r_offset, task->stand_ins[i].function);
    }
}

static int on_library(library *in, size_t bytes, void *arg)
{
    (void)bytes;
    order *const task = arg;
    if (fnmatch(task->pattern, in->dlpi_name, FNM_EXTMATCH) == 0) {
        rebind(task, in, DT_JMPREL, DT_PLTRELSZ);
        rebind(task, in, DT_RELA, DT_RELASZ); /* if it was built with -fno-plt */
    }
    return 0;
}

size_t hem_rebind(const char *pattern, const hem_stand_in *stand_ins, size_t count)
{
    order task = {pattern, stand_ins, count, 0};
    dl_iterate_phdr(on_library, &task);
    return task.rebound;
}
