#include "halo/globes.h"

#include <math.h>
#include <string.h>

double noise(int64_t a, int64_t b, int64_t c, int64_t d)
{
    const uint64_t mixed = (uint64_t)(((a * 211 + b) * 211 + c) * 211 + d) * 0x9e3779b97f4a7c15;
    return (double)(((mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9 >> 40) % 1000 + 1);
}

static int64_t modulo(int64_t value, int64_t by)
{
    return (value % by + by) % by;
}

/* A(i, j) = s A(N + p - i, 2M + q - j) from row M + whole on, and in row M for N/2 + east < i <=
   N - spared. NEMO's for the T and F pivots, and Oceananigans's for U. */
static const struct fold_row {
    int pivot, x, y, p, q, whole, east, spared;
} fold_table[] = {{HEM_PIVOT_T, 0, 0, 2, 0, 1, 1, 0},   {HEM_PIVOT_T, 1, 0, 1, 0, 1, 0, 0},
                  {HEM_PIVOT_T, 0, 1, 2, -1, 0, 99, 0}, {HEM_PIVOT_T, 1, 1, 1, -1, 0, 99, 0},
                  {HEM_PIVOT_F, 0, 0, 1, 1, 1, 99, 0},  {HEM_PIVOT_F, 1, 0, 0, 1, 1, 99, 0},
                  {HEM_PIVOT_F, 0, 1, 1, 0, 1, 0, 0},   {HEM_PIVOT_F, 1, 1, 0, 0, 1, 0, 1},
                  {HEM_PIVOT_U, 0, 0, 1, 0, 1, 0, 0},   {HEM_PIVOT_U, -1, 0, 2, 0, 1, 1, 0},
                  {HEM_PIVOT_U, 0, -1, 1, 1, 1, 99, 0}, {HEM_PIVOT_U, -1, -1, 2, 1, 1, 99, 0}};

cell_role on_fold(const int64_t *cells, int shape, const hem_field *field, const int64_t *at,
                  double *value)
{
    const struct fold_row *row = fold_table;
    while (row->pivot != shape || row->x != field->shift[X] || row->y != field->shift[Y])
        row++;
    const int64_t n = cells[X], m = cells[Y], i = modulo(at[X], n) + 1, j = at[Y] + 1;
    const bool folds =
        j >= m + row->whole || (j == m && i > n / 2 + row->east && i <= n - row->spared);
    *value = !folds ? noise(i, j, at[Z], field->along)
                    : (field->kind == HEM_VECTOR ? -1 : 1) *
                          noise(modulo(n + row->p - i - 1, n) + 1, 2 * m + row->q - j, at[Z],
                                field->along);
    return j < 1 ? UNTOUCHED : folds || i != at[X] + 1 ? COPY : OWNED;
}

static int64_t half_cells(const hem_field *field, const int64_t *at, int axis)
{
    return 2 * at[axis] + (field->staggered[axis] ? 0 : 1 + field->shift[axis]);
}

/* On the cube [-n, n]^3: a point, the directions of x and y, and the outward normal. */
typedef struct {
    int64_t point[3], frame[3][3];
} ant;

static ant crawl(ant at, int64_t n, int axis, int64_t steps)
{
    const int64_t way = steps < 0 ? -1 : 1;
    for (int64_t *const ahead = at.frame[axis], *const up = at.frame[2]; steps; steps -= way) {
        const bool at_edge =
            way * (at.point[0] * ahead[0] + at.point[1] * ahead[1] + at.point[2] * ahead[2]) == n;
        for (int c = 0; c < 3; c++) {
            const int64_t was = ahead[c];
            ahead[c] = at_edge ? -way * up[c] : was;
            up[c] = at_edge ? way * was : up[c];
            at.point[c] += way * ahead[c];
        }
    }
    return at;
}

static double noise_at(ant at)
{
    return noise(at.point[0], at.point[1], at.point[2], 0);
}

cell_role on_cube(const int64_t *cells, int shape, const hem_field *field, const int64_t *at,
                  double *value)
{
    static const int64_t tiles[6][3][3] = {
        {{0, 1, 0}, {0, 0, 1}, {1, 0, 0}},   {{-1, 0, 0}, {0, 0, 1}, {0, 1, 0}},
        {{-1, 0, 0}, {0, -1, 0}, {0, 0, 1}}, {{0, 0, -1}, {0, -1, 0}, {-1, 0, 0}},
        {{0, 0, -1}, {1, 0, 0}, {0, -1, 0}}, {{0, 1, 0}, {1, 0, 0}, {0, 0, -1}}};
    (void)shape;
    const int64_t n = cells[X], x[] = {half_cells(field, at, X) - n, half_cells(field, at, Y) - n};
    const int first = x[0] < -n || x[0] > n;
    if (first && (x[1] < -n || x[1] > n))
        return UNTOUCHED;
    ant here;
    memcpy(here.frame, tiles[at[Z]], sizeof here.frame);
    for (int c = 0; c < 3; c++)
        here.point[c] = n * here.frame[2][c];
    here = crawl(crawl(here, n, first, x[first]), n, !first, x[!first]);
    const double ahead = noise_at(crawl(here, n, field->along == Y, 1));
    const double behind = noise_at(crawl(here, n, field->along == Y, -1));
    *value = field->kind == HEM_SCALAR ? noise_at(here)
             : field->kind == HEM_PAIR ? ahead + behind
                                       : ahead - behind;
    const bool is_corner = here.point[0] * here.point[0] + here.point[1] * here.point[1] +
                               here.point[2] * here.point[2] ==
                           3 * n * n;
    if (is_corner && field->kind != HEM_SCALAR)
        return UNDEFINED;
    const bool is_kept = at[Z] < 2 && x[at[Z]] == -n && x[!at[Z]] == n;
    return is_kept || (x[0] >= -n && x[0] < n && x[1] >= -n && x[1] < n) ? OWNED : COPY;
}

cell_role on_two_tiles(const int64_t *cells, int shape, const hem_field *field, const int64_t *at,
                       double *value)
{
    const int turn = at[Z] ? shape : 0, eastwards = turn & 4 ? Y : X;
    const int64_t n = cells[X], ways[] = {turn & 1 ? -1 : 1, turn & 2 ? -1 : 1};
    const int64_t east = 2 * n * at[Z] + ways[0] * (2 * at[eastwards] + 1 - n);
    const int64_t north = ways[1] * (2 * at[X + Y - eastwards] + 1 - n);
    const int points = field->kind != HEM_SCALAR && field->along != eastwards;
    const int64_t hand = ways[0] * ways[1] * (turn & 4 ? -1 : 1);
    *value = noise(east, north, points, 0) *
             (double)((field->kind == HEM_VECTOR ? ways[points] : 1) * (field->pseudo ? hand : 1));
    if (east < -n || east > 3 * n || north < -n || north > n)
        return UNTOUCHED;
    return (east > n) == (at[Z] == 1) ? OWNED : COPY;
}

static double in_millionths(double value)
{
    return round(value * 1e6);
}

/* A smooth wind, whose components point east and north. */
cell_role on_sphere(const int64_t *cells, int shape, const hem_field *field, const int64_t *at,
                    double *value)
{
    (void)shape;
    const double lon = M_PI * (double)half_cells(field, at, X) / (double)cells[X];
    const double lat = M_PI / 2 * ((double)half_cells(field, at, Y) / (double)cells[Y] - 1);
    const double up[] = {cos(lat) * cos(lon), cos(lat) * sin(lon), sin(lat)};
    const double east[] = {-sin(lon), cos(lon), 0};
    const double north[] = {-sin(lat) * cos(lon), -sin(lat) * sin(lon), cos(lat)};
    const double *const along = field->kind == HEM_SCALAR ? up : field->along == X ? east : north;
    *value =
        in_millionths((2 + up[2]) * along[0] + (up[0] - up[1]) * along[1] + (3 + up[1]) * along[2]);
    return at[X] >= 0 && at[X] < cells[X] && at[Y] >= 0 && at[Y] < cells[Y] ? OWNED : COPY;
}

/* Standing waves: a sine where the value is odd about the walls. */
cell_role between_mirrors(const int64_t *cells, int shape, const hem_field *field,
                          const int64_t *at, double *value)
{
    (void)shape;
    double product = 1;
    bool is_inside = true;
    for (int axis = Y; axis <= X; axis++) {
        const int64_t position = half_cells(field, at, axis);
        const double phase = M_PI / 2 * (double)position / (double)cells[axis];
        const bool is_odd = (field->kind == HEM_VECTOR && field->along == axis) != field->pseudo;
        product *= (is_odd ? sin(phase) : 1) * (3 + cos(phase));
        is_inside &= position >= 0 && position <= 2 * cells[axis];
    }
    *value = in_millionths(product);
    return is_inside ? OWNED : COPY;
}
