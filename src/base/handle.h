/* Memory for what the user holds a pointer to: teams, grids, plans and requests. One that ends with
   its team or its world may yet be freed, as destructors and garbage collectors do. So its address
   is never used again and stays readable, though its pages go back to the system. */
#ifndef HEM_BASE_HANDLE_H
#define HEM_BASE_HANDLE_H

#include "base/public.h"

/* Zeroed, or NULL if memory ran out. With no world, the handle is itself one. */
void *hem_handle_new(hem_team *world, size_t bytes);
/* NULL for a handle that is NULL or has ended. It takes no lock, so a signal handler may ask. */
hem_team *hem_handle_world(const void *handle);
/* Says that the user may name the handle after its end. */
void hem_handle_outlive(void *handle);
/* Ends it for hem_handle_world, ahead of hem_handle_free. */
void hem_handle_end(void *handle);
/* Leaves it all zero. */
void hem_handle_free(void *handle);

#endif
