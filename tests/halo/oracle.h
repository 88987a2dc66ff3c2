/* What hem.h says that plans do, done serially and cell by cell to the values of a model. */
#ifndef TESTS_HALO_ORACLE_H
#define TESTS_HALO_ORACLE_H

#include "model.h"

/* The first two return the most bytes that one rank gave to another. */
size_t oracle_halo(const model_field *field);
size_t oracle_redistribute(const model_field *from, const model_field *to, hem_op op);
void oracle_reverse(const model_field *field, hem_op op);

#endif
