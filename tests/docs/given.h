/* What the manual's fragments of C take for granted. given.c makes it. */
#ifndef TESTS_DOCS_GIVEN_H
#define TESTS_DOCS_GIVEN_H

#include <hem_mpi.h>

#include <poll.h>
#include <stdio.h>

extern hem_team *world, *team;
extern hem_grid *grid, *volume, *surface, *x_pencils, *y_pencils;
extern hem_plan *plan, *halo, *transpose;
extern hem_field field;
extern MPI_Comm comm;

extern double *u, *v, *a, *b, *wind, *density, *velocity, *momentum, **cells;
extern double mine, total, error;
extern int32_t *mask;
extern int64_t *owned, *needed, cell;
extern uint64_t old;
extern void *memory, *data;
extern size_t bytes, my_cells;
extern int rank, size, peer, rows, columns, first_row, first_column, all_rows, all_columns;
extern int my_socket;

void update(hem_box box);
void serve_my_socket(void);
int my_allgather(const void *from, void *all, size_t length, void *arg);

#endif
