/* What seams ask of a plan's fields. Every seam of the grid counts, and not only those that this
   rank meets, so that a program is refused on any number of ranks or on none. */
#include "halo/match.h"

static bool are_partners(const hem_field *a, const hem_field *b)
{
    return a->grid == b->grid && a->kind == b->kind && a->type == b->type &&
           a->components == b->components && a->group == b->group;
}

static hem_status find_partner(hem_coupling *couplings, size_t count, size_t number, int along)
{
    const hem_field *const field = &couplings[number].owner.field;
    int found = 0;
    for (size_t i = 0; i < count; i++)
        if (couplings[i].owner.field.along == along &&
            are_partners(field, &couplings[i].owner.field)) {
            couplings[number].partner[along] = (int)i;
            found++;
        }
    if (found != 1)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "it comes from the component along axis %d, and the plan has %d of those: "
                        "give exactly one with its grid, kind, type, components and group",
                        along, found);
    return HEM_OK;
}

static hem_status check_faces(const hem_seam *seam, const hem_field *field, const hem_field *source)
{
    for (int axis = 0; axis < field->grid->space.dims; axis++)
        if ((hem_half_cells(field, axis) ^ hem_half_cells(source, seam->to[axis])) & 1)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "axis %d becomes axis %d, where its source lies half a cell off: give "
                            "values on faces as a HEM_VECTOR or HEM_PAIR, each on its own axis's",
                            axis, seam->to[axis]);
    return HEM_OK;
}

static hem_status allow_sign(hem_coupling *coupling, hem_op op)
{
    const hem_type type = coupling->owner.field.type;
    coupling->negator = hem_negator(type);
    coupling->subtracter = hem_subtracter(type);
    if (!coupling->negator)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "its sign changes, and %s has none: give a signed type",
                        hem_type_name(type));
    if (op != HEM_REPLACE && op != HEM_SUM)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "its sign changes, which %s cannot follow: use HEM_SUM",
                        hem_op_name(op));
    return HEM_OK;
}

static hem_status admit_seam(hem_coupling *couplings, size_t count, size_t number,
                             const hem_seam *seam, hem_op op)
{
    hem_coupling *const coupling = &couplings[number];
    const hem_field *const field = &coupling->owner.field;
    const int along = seam->to[field->along];
    if (field->kind != HEM_SCALAR && along != field->along &&
        coupling->partner[along] == (int)number)
        HEM_TRY(find_partner(couplings, count, number, along));
    HEM_TRY(check_faces(seam, field, &couplings[coupling->partner[along]].owner.field));
    return hem_seam_negates(seam, field->grid->space.dims, field, field->along)
               ? allow_sign(coupling, op)
               : HEM_OK;
}

/* Seams in a row may lead where no single one does, and bring a partner's change of sign. */
static void share_partners(hem_coupling *couplings, hem_coupling *one)
{
    for (int round = 0; round < HEM_MAX_DIMS; round++)
        for (int axis = 0; axis < HEM_MAX_DIMS; axis++) {
            const hem_coupling *const partner = &couplings[one->partner[axis]];
            for (int next = 0; next < HEM_MAX_DIMS; next++)
                if (&couplings[partner->partner[next]] != partner && next != one->owner.field.along)
                    one->partner[next] = partner->partner[next];
            if (partner->negator) {
                one->negator = partner->negator;
                one->subtracter = partner->subtracter;
            }
        }
}

hem_status hem_match_partners(hem_coupling *couplings, size_t count, hem_op op)
{
    for (size_t i = 0; i < count; i++) {
        const hem_seams *const seams = &couplings[i].owner.field.grid->seams;
        for (int axis = 0; axis < HEM_MAX_DIMS; axis++)
            couplings[i].partner[axis] = (int)i;
        for (size_t seam = 0; seam < seams->count; seam++)
            if (admit_seam(couplings, count, i, &seams->at[seam], op) != HEM_OK)
                return HEM_FAIL(HEM_ERR_ARGUMENT, "field %zu: across seam %zu %s", i, seam,
                                hem_last_error());
    }
    for (size_t i = 0; i < count; i++)
        if (couplings[i].owner.field.kind != HEM_SCALAR)
            share_partners(couplings, &couplings[i]);
    return HEM_OK;
}
