/* A hash table threaded through its entries. Those with one key keep their order. */
#ifndef HEM_BASE_TABLE_H
#define HEM_BASE_TABLE_H

#include "base/list.h"

#include <stdint.h>

typedef struct {
    hem_list node;
    uint64_t key;
} hem_keyed;

typedef struct {
    hem_list *buckets; /* 2^bits of them */
    unsigned bits;
    size_t count;
    hem_list only_bucket;
} hem_table;

void hem_table_init(hem_table *table);
void hem_table_release(hem_table *table);
/* Without memory the table only gets slower. */
void hem_table_add(hem_table *table, hem_keyed *entry, uint64_t key);
/* The oldest, or NULL. */
hem_keyed *hem_table_find(const hem_table *table, uint64_t key);

/* FNV-1a, from a start of the caller's. */
static inline uint64_t hem_hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    return hash;
}

static inline void hem_table_remove(hem_table *table, hem_keyed *entry)
{
    hem_list_remove(&entry->node);
    table->count--;
}

#endif
