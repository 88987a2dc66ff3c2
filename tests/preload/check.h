#ifndef TESTS_PRELOAD_CHECK_H
#define TESTS_PRELOAD_CHECK_H

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define CHECK(holds, what)                                                                         \
    do {                                                                                           \
        if (!(holds)) {                                                                            \
            fprintf(stderr, "%s:%d: %s is wrong\n", __FILE__, __LINE__, what);                     \
            MPI_Abort(MPI_COMM_WORLD, 1);                                                          \
        }                                                                                          \
    } while (0)

#endif
