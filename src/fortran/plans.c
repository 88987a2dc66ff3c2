/* Makes plans from fields, and binds them to other arrays. */
#include "fortran/fields.h"

#include <stdlib.h>

typedef struct {
    hem_field *at; /* NULL if one is refused */
    void **blocks;
    size_t count; /* never 0, so that libhem refuses a list that is NULL */
} field_list;

static void free_fields(const field_list *fields)
{
    free(fields->at);
    free(fields->blocks);
}

static field_list lay_out_all(hem_f_field *given, int count, int first_number)
{
    if (count < 1) {
        hem_f_refuse("there is no field: give one, or a list");
        return (field_list){.count = 1};
    }
    field_list fields = {.at = calloc((size_t)count, sizeof *fields.at),
                         .blocks = calloc((size_t)count, sizeof *fields.blocks)};
    bool valid =
        (fields.at && fields.blocks) || hem_f_refuse("out of memory for the fields: free some");
    for (int i = 0; valid && i < count; i += hem_f_entries_of(&given[i]), fields.count++)
        valid = hem_f_lay_out(&given[i], count - i, first_number + (int)fields.count,
                              &fields.blocks[i], &fields.at[fields.count]);
    if (valid)
        return fields;
    free_fields(&fields);
    return (field_list){.count = 1};
}

void hem_f_halo_plan(hem_team *const *team, hem_f_field *given, int count, hem_plan **plan,
                     int *stat)
{
    const field_list fields = lay_out_all(given, count, 1);
    HEM_F_JOIN(fields.at, hem_halo_plan(*team, fields.at, fields.count, plan));
    free_fields(&fields);
}

void hem_f_reverse_plan(hem_team *const *team, hem_f_field *given, int count, int op,
                        bool update_ghosts, hem_plan **plan, int *stat)
{
    const field_list fields = lay_out_all(given, count, 1);
    HEM_F_JOIN(fields.at,
               hem_reverse_plan(*team, fields.at, fields.count, (hem_op)op, update_ghosts, plan));
    free_fields(&fields);
}

void hem_f_redistribute_plan(hem_team *const *team, hem_f_field *given, int sources, int count,
                             int op, hem_plan **plan, int *stat)
{
    const field_list from = lay_out_all(given, sources, 1);
    const field_list to = from.at
                              ? lay_out_all(given + sources, count - sources, 1 + (int)from.count)
                              : (field_list){0};
    const bool valid =
        to.at && (from.count == to.count ||
                  hem_f_refuse("from has %zu fields and to has %zu: give the same number",
                               from.count, to.count));
    HEM_F_JOIN(valid, hem_redistribute_plan(*team, valid ? from.at : NULL, to.at, from.count,
                                            (hem_op)op, plan));
    free_fields(&from);
    free_fields(&to);
}

static bool is_alike(const hem_f_array *old, const hem_f_array *other)
{
    if (other->problem)
        return hem_f_refuse("%s", other->problem);
    const hem_f_shape *const a = &old->shape, *const b = &other->shape;
    bool alike = a->type == b->type && a->rank == b->rank;
    for (int i = 0; alike && i < a->rank && i < MOST_DIMS; i++)
        alike = a->extent[i] == b->extent[i] && a->stride[i] == b->stride[i];
    return alike || hem_f_refuse("the array differs from the field's in type, shape or strides: "
                                 "make another plan for it");
}

/* Its first entry, or NULL if it is refused. */
static const hem_f_field *find_field(const hem_f_field *given, int count, int number, int arrays)
{
    int i = 0, passed = 0;
    for (; i < count && passed + 1 != number; passed++)
        i += hem_f_entries_of(&given[i]);
    if (i >= count)
        hem_f_refuse("field is %d, but the plan has %d: count them from 1", number, passed);
    else if (hem_f_entries_of(&given[i]) != arrays)
        hem_f_refuse("field %d has %d blocks: give hem_plan_bind_blocks one array for each", number,
                     hem_f_entries_of(&given[i]));
    else
        return &given[i];
    return NULL;
}

void hem_f_plan_bind(hem_plan *plan, const hem_f_field *fields, int count, int number,
                     const CFI_cdesc_t *data, size_t whole_bytes, int *stat)
{
    const hem_f_field *const field = find_field(fields, count, number, 1);
    const hem_f_array array = hem_f_array_of(data, whole_bytes);
    HEM_F_CALL(field && is_alike(&field->is.array, &array),
               hem_plan_bind(plan, (size_t)number - 1, array.data + field->is.skipped));
}

void hem_f_plan_bind_blocks(hem_plan *plan, const hem_f_field *fields, int count, int number,
                            const hem_f_field *others, int arrays, int *stat)
{
    const hem_f_field *const field = find_field(fields, count, number, arrays);
    void **const blocks = field ? calloc((size_t)arrays, sizeof *blocks) : NULL;
    bool valid = blocks != NULL;
    if (field && !blocks)
        hem_f_refuse("out of memory for the blocks: free some");
    for (int i = 0; valid && i < arrays; i++) {
        valid = is_alike(&field[i].is.array, &others[i].is.array);
        blocks[i] = valid ? others[i].is.array.data + field[i].is.skipped : NULL;
    }
    HEM_F_CALL(valid, hem_plan_bind_blocks(plan, (size_t)number - 1, blocks));
    free(blocks);
}

/* A field's address is not its array's if ghosts are hidden from libhem. */
void hem_f_plan_bind_address(hem_plan *plan, int count, int number, void *data, int *stat)
{
    HEM_F_CALL(
        (count == 0 || hem_f_refuse("the plan has fields: give an array, not its address")) &&
            (number >= 1 || hem_f_refuse("field is %d: count them from 1", number)),
        hem_plan_bind(plan, (size_t)number - 1, data));
}
