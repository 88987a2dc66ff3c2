#include "base/table.h"

#include <stdlib.h>

void hem_table_init(hem_table *table)
{
    *table = (hem_table){.buckets = &table->only_bucket};
    hem_list_init(table->buckets);
}

void hem_table_release(hem_table *table)
{
    if (table->bits > 0)
        free(table->buckets);
}

/* The top bits of the product, which depend on all of the key. */
static size_t hash(uint64_t key, unsigned bits)
{
    return key * 0x9e3779b97f4a7c15U >> 1 >> (63 - bits);
}

static void grow(hem_table *table)
{
    const unsigned bits = table->bits + 1;
    hem_list *const buckets = calloc((size_t)1 << bits, sizeof *buckets);
    if (!buckets)
        return;
    for (size_t i = 0; i < (size_t)1 << table->bits; i++) {
        hem_list *const low = &buckets[2 * i], *const high = low + 1;
        hem_list_init(low);
        hem_list_init(high);
        HEM_LIST_EACH (node, &table->buckets[i])
            hem_list_append(hash(HEM_CONTAINER(node, hem_keyed, node)->key, bits) % 2 ? high : low,
                            node);
    }
    hem_table_release(table);
    table->buckets = buckets;
    table->bits = bits;
}

void hem_table_add(hem_table *table, hem_keyed *entry, uint64_t key)
{
    entry->key = key;
    hem_list_append(&table->buckets[hash(key, table->bits)], &entry->node);
    if (table->count++ >> table->bits > 0)
        grow(table);
}

hem_keyed *hem_table_find(const hem_table *table, uint64_t key)
{
    const hem_list *const bucket = &table->buckets[hash(key, table->bits)];
    HEM_LIST_EACH (node, bucket)
        if (HEM_CONTAINER(node, hem_keyed, node)->key == key)
            return HEM_CONTAINER(node, hem_keyed, node);
    return NULL;
}
