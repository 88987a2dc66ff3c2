/* Poisson's equation, -laplace(u) = f, in a box with u = 0 on its walls and cells of size 1.
   The solution is a product of one sine wave along each axis. That product is also an eigenvector
   of Jacobi's iteration, so from a start at zero every iterate is a known multiple of it, and a run
   of any length can be verified to rounding. */
#ifndef STENCIL_PROBLEM_H
#define STENCIL_PROBLEM_H

#include <stdint.h>

/* In the order of the arrays, X varying fastest. A 2D problem is one cell deep along Z. */
enum { Z, Y, X, AXES };

typedef struct {
    int dims;
    int64_t cells[AXES];
    double wave_number[AXES];
    double gain;   /* an iteration averages a cell's neighbours and adds the solution times this */
    double length; /* of the solution as a vector: its L2 norm */
    double decay;  /* the share of the remaining error that an iteration removes */
} stencil_problem;

/* extents are X, Y and, with 3 dims, Z. */
stencil_problem problem_make(int dims, const int64_t *extents);
/* The solution's factor along one axis. */
double problem_wave(const stencil_problem *problem, int axis, int64_t cell);
/* The multiple of the solution that so many iterations give in exact arithmetic. */
double problem_amplitude(const stencil_problem *problem, int64_t iterations);
/* Enough iterations to reach a residual, unless rounding forbids it. */
int64_t problem_iterations_for(const stencil_problem *problem, double residual);

#endif
