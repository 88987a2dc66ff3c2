/* Reading the HEM_* variables. */
#ifndef HEM_BASE_SETTINGS_H
#define HEM_BASE_SETTINGS_H

#include "base/need.h"

/* Fills each setting that is zero from its variable, or else with its default. */
hem_status hem_settings_complete(hem_options *options);
hem_status hem_settings_complete_on_error(hem_on_error *on_error);
void hem_settings_warn_of_unknown(const hem_options *options);

#endif
