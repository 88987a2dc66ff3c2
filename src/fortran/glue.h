/* The C side of the Fortran module. hem.F90 declares each hem_f_ call; an optional argument that
   was left out arrives as NULL. */
#ifndef HEM_FORTRAN_GLUE_H
#define HEM_FORTRAN_GLUE_H

#include <hem.h>

#include <ISO_Fortran_binding.h>

#pragma GCC visibility push(hidden)

/* In place of a status: the module itself has refused the arguments. */
enum { HEM_F_REFUSED = -1 };

/* Keeps the reason for HEM_F_REFUSED, and returns false. */
__attribute__((cold, format(printf, 1, 2))) bool hem_f_refuse(const char *format, ...);

/* Stores the status in stat. With no stat, a failure ends the program. */
void hem_f_finish(const char *function, int status, int *stat);
/* Makes the call if the module's own checks have passed. */
#define HEM_F_CALL(checks, call)                                                                   \
    hem_f_finish(__func__, (checks) ? (int)(call) : HEM_F_REFUSED, stat)

/* Words the module's refusal, which HEM_ON_ERROR may make the end of the process. */
void hem_f_report_refusal(const char *function);
/* The same as HEM_F_CALL, but a rank that is refused still makes the call, with an argument that
   libhem refuses, so that the other ranks fail too and do not wait. */
#define HEM_F_JOIN(valid, call)                                                                    \
    hem_f_finish(__func__,                                                                         \
                 (valid) ? (int)(call)                                                             \
                         : (hem_f_report_refusal(__func__), (void)(call), HEM_F_REFUSED),          \
                 stat)

/* A contiguous array or a scalar; all zero for one that was left out. */
typedef struct {
    void *data;
    size_t count, bytes;
} hem_f_buffer;

typedef enum { HEM_F_READ, HEM_F_WRITE, HEM_F_KEEP } hem_f_use;

/* A section with gaps is copied until hem_f_finish, or refused if its address would be kept. */
bool hem_f_read_buffer(const CFI_cdesc_t *array, hem_f_use use, hem_f_buffer *buffer);
void hem_f_return_copies(void);
/* For a handler, whose own calls must leave the copies of the call that runs it. */
void hem_f_call_within(void (*procedure)(const void *first, void *second), const void *first,
                       void *second);
/* Logicals count as integers. */
bool hem_f_read_type(const CFI_cdesc_t *array, hem_type *type);
/* Entry i of a list of default integers or logicals. */
int64_t hem_f_entry(const CFI_cdesc_t *list, int i);
/* True also of a list that was left out. */
bool hem_f_has_entries(const CFI_cdesc_t *list, const char *name, int count, const char *each);

/* libhem has the axes in reverse, which makes Fortran's first one the fastest, also for ranks. */
typedef struct {
    hem_grid *handle;
    int ndims; /* or HEM_F_UNSTRUCTURED */
    int count; /* this rank's blocks, or the places that an unstructured grid's array needs */
} hem_f_grid;
enum { HEM_F_UNSTRUCTURED = -1 };

/* type(hem_seam). Axes count from 1, and `covers` has the first and the last position. */
typedef struct {
    int64_t covers[HEM_MAX_DIMS][2];
    int to[HEM_MAX_DIMS];
    bool flip[HEM_MAX_DIMS];
    int64_t offset[HEM_MAX_DIMS];
    bool negate[HEM_MAX_DIMS];
} hem_f_seam;

bool hem_f_read_seam(const hem_f_seam *given, int ndims, hem_seam *seam);
bool hem_f_read_split(const CFI_cdesc_t *cells, const CFI_cdesc_t *periodic,
                      const CFI_cdesc_t *ranks, hem_grid_options *options);

/* Reverses a list with an entry for each axis. One that was left out changes nothing. */
bool hem_f_read_axes(const CFI_cdesc_t *list, const char *name, int ndims, int64_t *values);

#pragma GCC visibility pop

#endif
