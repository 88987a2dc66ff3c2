/* What hem must know of MPI's datatypes and operators, and packing. */
#include "back.h"

#include <limits.h>

#define BIT(op) (1U << HEM_##op)
enum {
    ARITHMETIC = BIT(SUM) | BIT(PRODUCT),
    ORDERED = ARITHMETIC | BIT(MIN) | BIT(MAX),
    BITWISE = BIT(BIT_AND) | BIT(BIT_OR) | BIT(BIT_XOR),
    LOGICAL = BIT(LOGICAL_AND) | BIT(LOGICAL_OR) | BIT(LOGICAL_XOR),
    LOCATING = BIT(MINLOC32) | BIT(MAXLOC32)
};

enum { SLOT_BITS = 8 };
static datatype predefined[1 << SLOT_BITS]; /* by hash; an empty slot has no bytes */
static int density_key;

static datatype *slot_of(MPI_Datatype handle)
{
    size_t at = (uintptr_t)handle * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
    while (predefined[at].bytes > 0 && predefined[at].handle != handle)
        at = (at + 1) % LENGTH(predefined);
    return &predefined[at];
}

static bool measure(MPI_Datatype handle, datatype *type)
{
    MPI_Count bytes, lower, extent;
    if (handle == MPI_DATATYPE_NULL || !handle || PMPI_Type_size_x(handle, &bytes) != MPI_SUCCESS ||
        PMPI_Type_get_extent_x(handle, &lower, &extent) != MPI_SUCCESS)
        return false;
    *type = (datatype){handle, (size_t)bytes, (MPI_Aint)extent, .dense = bytes == extent};
    return true;
}

/* `least` is the narrowest of hem's types of that kind, whose others follow by doubling up to
 * `most`. */
static void add_all(const MPI_Datatype *handles, size_t count, unsigned ops, hem_type least,
                    size_t least_bytes, hem_type most)
{
    datatype type;
    for (size_t i = 0; i < count; i++) {
        if (!measure(handles[i], &type) || type.bytes == 0)
            continue;
        const hem_type as =
            least + (hem_type)__builtin_ctzl(ops == LOCATING ? 1 : type.bytes / least_bytes);
        type.ops = ops;
        type.reduced_as = least && as <= most ? as : 0;
        *slot_of(handles[i]) = type;
    }
}

#define ADD(ops, least, least_bytes, most, ...)                                                    \
    add_all((MPI_Datatype[]){__VA_ARGS__},                                                         \
            sizeof((MPI_Datatype[]){__VA_ARGS__}) / sizeof(MPI_Datatype), ops, least, least_bytes, \
            most)
#define ADD_PAIRS(as, ...) ADD(LOCATING, as, 1, as, __VA_ARGS__)
#define ADD_FOR_MPI(ops, ...) ADD(ops, 0, 1, 0, __VA_ARGS__)

void types_begin(void)
{
    ADD(ORDERED | BITWISE | LOGICAL, HEM_I8, 1, HEM_I64, MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT,
        MPI_LONG, MPI_LONG_LONG, MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T);
    ADD(ORDERED | BITWISE | LOGICAL, HEM_U8, 1, HEM_U64, MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT,
        MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T,
        MPI_UINT32_T, MPI_UINT64_T);
    ADD(ORDERED | BITWISE, HEM_I8, 1, HEM_I64, MPI_AINT, MPI_OFFSET, MPI_COUNT, MPI_INTEGER,
        MPI_INTEGER4, MPI_INTEGER8);
    ADD(ORDERED, HEM_F32, 4, HEM_F64, MPI_FLOAT, MPI_DOUBLE, MPI_LONG_DOUBLE, MPI_REAL, MPI_REAL4,
        MPI_REAL8, MPI_DOUBLE_PRECISION);
    ADD(ARITHMETIC, HEM_COMPLEX_F32, 8, HEM_COMPLEX_F64, MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX,
        MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX,
        MPI_COMPLEX8, MPI_COMPLEX16, MPI_DOUBLE_COMPLEX);
    ADD(LOGICAL, HEM_U8, 1, HEM_U8, MPI_C_BOOL, MPI_CXX_BOOL);
    ADD(BITWISE, HEM_U8, 1, HEM_U8, MPI_BYTE);
    ADD_PAIRS(HEM_I16, MPI_SHORT_INT);
    ADD_PAIRS(HEM_I32, MPI_2INT);
    ADD_PAIRS(HEM_I64, MPI_LONG_INT);
    ADD_PAIRS(HEM_F32, MPI_FLOAT_INT);
    ADD_PAIRS(HEM_F64, MPI_DOUBLE_INT);
    ADD_FOR_MPI(LOCATING, MPI_LONG_DOUBLE_INT, MPI_2INTEGER, MPI_2REAL, MPI_2DOUBLE_PRECISION);
    ADD_FOR_MPI(LOGICAL, MPI_LOGICAL); /* compilers differ in their true */
    /* The standard has it for text alone, but the MPIs reduce it. Open MPI takes it as signed even
       where C does not. */
    ADD((CHAR_MIN < 0 ? ORDERED : ARITHMETIC) | BITWISE | LOGICAL, HEM_I8, 1, HEM_I8, MPI_CHAR);
    ADD_FOR_MPI(0, MPI_WCHAR, MPI_CHARACTER, MPI_PACKED);
    PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &density_key, NULL);
}

void types_end(void)
{
    PMPI_Type_free_keyval(&density_key);
}

/* An item without gaps may still list its parts in another order. So one is packed whose bytes
   spell their own places, a digit at a time. */
static bool packs_in_order(const datatype *type)
{
    enum { LONGEST_TRIED = 1 << 24 };
    MPI_Count first, span;
    PMPI_Type_get_true_extent_x(type->handle, &first, &span);
    const bool may = first == 0 && (size_t)span == type->bytes && span <= LONGEST_TRIED;
    unsigned char *const item = may ? malloc(2 * type->bytes) : NULL;
    bool in_order = item != NULL;
    for (int shift = 0; in_order && (type->bytes - 1) >> shift > 0; shift += CHAR_BIT) {
        for (size_t i = 0; i < type->bytes; i++)
            item[i] = (unsigned char)(i >> shift);
        in_order = pack(type, item, 1, (char *)item + type->bytes) &&
                   memcmp(item, item + type->bytes, type->bytes) == 0;
    }
    free(item);
    return in_order;
}

static const datatype *derived(MPI_Datatype handle, datatype *type)
{
    static char yes, no;
    void *density;
    int is_known = false;
    if (!measure(handle, type))
        return NULL;
    PMPI_Type_get_attr(handle, density_key, &density, &is_known);
    if (!is_known) {
        if (PMPI_Pack(&no, 0, handle, &no, 1, &(int){0}, own_self) != MPI_SUCCESS)
            return NULL;
        density = type->bytes == 0 || (type->dense && packs_in_order(type)) ? &yes : &no;
        PMPI_Type_set_attr(handle, density_key, density);
    }
    type->dense = density == &yes;
    return type;
}

const datatype *predefined_type(MPI_Datatype handle)
{
    const datatype *const known = slot_of(handle);
    return known->bytes > 0 ? known : NULL;
}

const datatype *datatype_of(MPI_Datatype handle, datatype *room)
{
    const datatype *const known = predefined_type(handle);
    return known ? known : derived(handle, room);
}

hem_op predefined_op(MPI_Op op)
{
    static const struct {
        MPI_Op mpi;
        hem_op hem;
    } ops[] = {{MPI_SUM, HEM_SUM},          {MPI_MAX, HEM_MAX},
               {MPI_MIN, HEM_MIN},          {MPI_PROD, HEM_PRODUCT},
               {MPI_LAND, HEM_LOGICAL_AND}, {MPI_LOR, HEM_LOGICAL_OR},
               {MPI_LXOR, HEM_LOGICAL_XOR}, {MPI_BAND, HEM_BIT_AND},
               {MPI_BOR, HEM_BIT_OR},       {MPI_BXOR, HEM_BIT_XOR},
               {MPI_MINLOC, HEM_MINLOC32},  {MPI_MAXLOC, HEM_MAXLOC32},
               {MPI_REPLACE, HEM_REPLACE},  {MPI_NO_OP, HEM_REPLACE},
               {MPI_OP_NULL, HEM_REPLACE},  {0, HEM_REPLACE}};
    for (size_t i = 0; i < LENGTH(ops); i++)
        if (ops[i].mpi == op)
            return ops[i].hem;
    return 0;
}

/* MPI_Pack counts its bytes in an int, but a message to oneself need not. */
static bool move_one_huge(const datatype *type, void *place, char *packed, bool packs)
{
    enum { GIB = 1 << 30 };
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_PACKED}, all;
    const int counts[] = {(int)(type->bytes / GIB), (int)(type->bytes % GIB)};
    PMPI_Type_contiguous(GIB, MPI_PACKED, parts);
    PMPI_Type_create_struct(2, counts, (MPI_Aint[]){0, (MPI_Aint)counts[0] * GIB}, parts, &all);
    PMPI_Type_commit(&all);
    static atomic_uint turns; /* for a tag of its own among threads */
    const int tag = (int)(turns++ % 32768);
    const int error = packs ? PMPI_Sendrecv(place, 1, type->handle, 0, tag, packed, 1, all, 0, tag,
                                            own_self, MPI_STATUS_IGNORE)
                            : PMPI_Sendrecv(packed, 1, all, 0, tag, place, 1, type->handle, 0, tag,
                                            own_self, MPI_STATUS_IGNORE);
    PMPI_Type_free(&all);
    PMPI_Type_free(parts);
    return error == MPI_SUCCESS;
}

/* Some refuse MPI_BOTTOM as a buffer, but all take it in a message. */
static bool move(const datatype *type, void *place, size_t count, char *packed, bool packs)
{
    for (size_t done = 0, some; done < count && type->bytes > 0; done += some) {
        const size_t most = place ? INT_MAX / type->bytes : 0;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        void *const items = (void *)((uintptr_t)place + done * (uintptr_t)type->extent);
        char *const bytes = packed + done * type->bytes;
        some = most == 0 ? 1 : count - done < most ? count - done : most;
        const int room = (int)(some * type->bytes);
        if (most == 0 ? !move_one_huge(type, items, bytes, packs)
            : packs   ? PMPI_Pack(items, (int)some, type->handle, bytes, room, &(int){0}, own_self)
                    : PMPI_Unpack(bytes, room, &(int){0}, items, (int)some, type->handle, own_self))
            return false;
    }
    return true;
}

bool pack(const datatype *type, const void *place, size_t count, char *packed)
{
    return move(type, (void *)place, count, packed, true);
}

bool unpack(const datatype *type, void *place, size_t count, const char *packed)
{
    return move(type, place, count, (char *)packed, false);
}
