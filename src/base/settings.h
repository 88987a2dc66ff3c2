/* Reading what the user gives: options structs and HEM_* variables. */
#ifndef HEM_BASE_SETTINGS_H
#define HEM_BASE_SETTINGS_H

#include "base/need.h"

/* Copies item `index` of the caller's array of structs that begin with struct_size. */
hem_status hem_read_struct(const char *name, const void *given, size_t index, void *copy,
                           size_t bytes);

/* Fills each setting that is zero from its variable, or else with its default. */
hem_status hem_settings_complete(hem_options *options);
void hem_settings_warn_of_unknown(const hem_options *options);

#endif
