/* hem.h for the library's own files, which hide every symbol that it does not declare. */
#ifndef HEM_BASE_PUBLIC_H
#define HEM_BASE_PUBLIC_H

#pragma GCC visibility push(default)
#include <hem.h>
#pragma GCC visibility pop

#endif
