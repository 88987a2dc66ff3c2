/* A circular list threaded through its items. A node that is in no list points at itself. */
#ifndef HEM_BASE_LIST_H
#define HEM_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct hem_list {
    struct hem_list *previous, *next;
} hem_list;

#define HEM_CONTAINER(pointer, type, member)                                                       \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* The body may remove `node`, and no other. */
#define HEM_LIST_EACH(node, list)                                                                  \
    for (hem_list * (node) = (list)->next, *after_ = (node)->next; (node) != (list);               \
         (node) = after_, after_ = (node)->next)

static inline void hem_list_init(hem_list *list)
{
    list->previous = list->next = list;
}

static inline bool hem_list_empty(const hem_list *list)
{
    return list->next == list;
}

static inline void hem_list_append(hem_list *list, hem_list *node)
{
    node->previous = list->previous;
    node->next = list;
    list->previous->next = node;
    list->previous = node;
}

static inline void hem_list_remove(hem_list *node)
{
    node->previous->next = node->next;
    node->next->previous = node->previous;
    hem_list_init(node);
}

#endif
