#include "problem.h"

#include <float.h>
#include <math.h>

stencil_problem problem_make(int dims, const int64_t *extents)
{
    /* Odd, so that the middle of the box, where ranks meet and pictures are cut, is not zero. */
    static const int64_t half_waves[AXES] = {[X] = 5, [Y] = 3, [Z] = 1};
    stencil_problem problem = {.dims = dims, .cells[Z] = 1, .length = 1};
    for (int axis = AXES - dims; axis < AXES; axis++) {
        const int64_t cells = extents[X - axis];
        const int64_t resolved = cells >= 2 * half_waves[axis] ? half_waves[axis] : 1;
        const double k = M_PI * (double)resolved / (double)(cells + 1);
        problem.cells[axis] = cells;
        problem.wave_number[axis] = k;
        problem.gain += k * k / (2 * dims);
        problem.length *= sqrt((double)(cells + 1) / 2);
        problem.decay += 2 * sin(k / 2) * sin(k / 2) / dims;
    }
    return problem;
}

double problem_wave(const stencil_problem *problem, int axis, int64_t cell)
{
    return axis < AXES - problem->dims ? 1 : sin(problem->wave_number[axis] * (double)(cell + 1));
}

double problem_amplitude(const stencil_problem *problem, int64_t iterations)
{
    /* 1 - (1 - decay)^iterations, without losing a tiny decay against the 1. */
    const double converged = -expm1((double)iterations * log1p(-fmin(problem->decay, 1)));
    return converged * problem->gain / problem->decay;
}

int64_t problem_iterations_for(const stencil_problem *problem, double residual)
{
    const double needed = -log(fmax(residual, DBL_EPSILON)) / problem->decay;
    return (int64_t)fmin(2 * fmax(needed, 1), 0x1p62);
}
