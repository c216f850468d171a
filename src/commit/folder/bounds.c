#include "commit/folder/bounds.h"

#include <math.h>

#include "array/take.h"
#include "batten/builder.h"
#include "codec/base64.h"
#include "codec/checksum.h"
#include "type/class.h"
#include "type/dtype.h"
#include "type/extension.h"

enum { MAX_FIELDS = 64, MAX_BOUND_SIZE = 64 };

/* A field's flags. Each bound that it has follows them, as a byte for its size and then its bytes.
 */
enum { HAS_NULLS = 1, HAS_VALUES = 2, HAS_LOWER = 4, HAS_UPPER = 8, UPPER_IS_LOWER = 16 };

typedef enum ordering { UNORDERED, SIGNED, UNSIGNED, REAL, BYTES } ordering;

/* One byte beyond the limit shows that the value was longer. */
typedef struct bound {
    uint8_t bytes[MAX_BOUND_SIZE + 1];
    size_t size;
} bound;

typedef struct field_bounds {
    uint64_t id;
    ordering order;
    bool has_nulls, has_values, has_bounds; /* Values that are NaN give no bounds. */
    bound lower, upper;
} field_bounds;

static ordering ordering_of(const batten_schema *type) {
    bool is_marked = bt_schema_lookup(type, BT_DTYPE_KEY) != NULL;
    if (bt_extension_of(type) != BT_EXTENSION_NONE) return UNORDERED;
    if (bt_is_integer(type->type) && is_marked) return UNORDERED; /* Such as bfloat16's bits. */
    if (bt_is_unsigned(type->type) || type->type == BATTEN_TYPE_BOOL) return UNSIGNED;
    if (bt_is_signed(type->type) || bt_is_decimal(type->type) || bt_has_unit(type->type) ||
        type->type == BATTEN_TYPE_DATE32 || type->type == BATTEN_TYPE_DATE64) {
        return SIGNED;
    }
    if (type->type == BATTEN_TYPE_FLOAT32 || type->type == BATTEN_TYPE_FLOAT64) return REAL;
    bool has_any_size = type->type != BATTEN_TYPE_FIXED_BINARY;
    return (bt_is_string(type->type) || bt_is_binary(type->type)) && has_any_size ? BYTES
                                                                                  : UNORDERED;
}

static uint64_t id_of_child(uint64_t parent, const char *name) {
    return bt_hash(name, strlen(name), parent);
}

static uint64_t id_of_values(uint64_t field, const batten_schema *type) {
    int32_t traits[] = {(int32_t)type->type, bt_has_unit(type->type) ? (int32_t)type->unit : 0,
                        bt_is_decimal(type->type) ? type->scale : 0};
    return bt_hash(traits, sizeof traits, field);
}

static bool is_record(const batten_schema *schema) {
    return schema->type == BATTEN_TYPE_STRUCT;
}

static double real_of(batten_bytes value) {
    return value.size == sizeof(float) ? (double)bt_load_f32(value.data) : bt_load_f64(value.data);
}

static bool is_less(ordering order, batten_bytes a, batten_bytes b) {
    if (order == REAL) return real_of(a) < real_of(b);
    if (order == BYTES) {
        int difference = a.size && b.size ? memcmp(a.data, b.data, BT_MIN(a.size, b.size)) : 0;
        return difference != 0 ? difference < 0 : a.size < b.size;
    }
    for (size_t i = a.size; i-- > 0;) {
        uint8_t sign = order == SIGNED && i == a.size - 1 ? 0x80 : 0;
        if (a.data[i] != b.data[i]) return (a.data[i] ^ sign) < (b.data[i] ^ sign);
    }
    return false;
}

static batten_bytes bytes_of(const bound *value) {
    return (batten_bytes){value->bytes, value->size};
}

static void set_bound(bound *out, batten_bytes value) {
    out->size = value.size;
    bt_copy(out->bytes, value.data, value.size);
}

static void add_value(field_bounds *field, batten_bytes value) {
    field->has_values = true;
    if (field->order == REAL && isnan(real_of(value))) return;
    value.size = BT_MIN(value.size, sizeof field->lower.bytes);
    if (!field->has_bounds || is_less(field->order, value, bytes_of(&field->lower)))
        set_bound(&field->lower, value);
    if (!field->has_bounds || is_less(field->order, bytes_of(&field->upper), value))
        set_bound(&field->upper, value);
    field->has_bounds = true;
}

/* Loops that the compiler can vectorize. A NaN is passed over, unless there is nothing else. */
#define DEFINE_SCAN(name, type)                                                                    \
    static void scan_##name(field_bounds *field, const uint8_t *bytes, int64_t count) {            \
        const type *values = (const void *)bytes;                                                  \
        int64_t i = 0;                                                                             \
        while (i < count - 1 && isnan((double)values[i])) i++;                                     \
        type least = values[i], most = least;                                                      \
        for (; i < count; i++) {                                                                   \
            least = values[i] < least ? values[i] : least;                                         \
            most = values[i] > most ? values[i] : most;                                            \
        }                                                                                          \
        add_value(field, (batten_bytes){(const uint8_t *)&least, sizeof least});                   \
        add_value(field, (batten_bytes){(const uint8_t *)&most, sizeof most});                     \
    }
DEFINE_SCAN(i8, int8_t)
DEFINE_SCAN(i16, int16_t)
DEFINE_SCAN(i32, int32_t)
DEFINE_SCAN(i64, int64_t)
DEFINE_SCAN(u8, uint8_t)
DEFINE_SCAN(u16, uint16_t)
DEFINE_SCAN(u32, uint32_t)
DEFINE_SCAN(u64, uint64_t)
DEFINE_SCAN(f32, float)
DEFINE_SCAN(f64, double)

typedef void (*scanner)(field_bounds *field, const uint8_t *bytes, int64_t count);

/* NULL unless the array holds machine numbers. */
static scanner scanner_for(ordering order, const batten_schema *schema) {
    static const scanner by_width[BYTES + 1][sizeof(int64_t) + 1] = {
        [SIGNED] = {[1] = scan_i8, [2] = scan_i16, [4] = scan_i32, [8] = scan_i64},
        [UNSIGNED] = {[1] = scan_u8, [2] = scan_u16, [4] = scan_u32, [8] = scan_u64},
        [REAL] = {[4] = scan_f32, [8] = scan_f64},
    };
    size_t width = bt_value_width(schema);
    bool is_machine_number = bt_layout_of(schema) == BT_LAYOUT_FIXED && width <= sizeof(int64_t);
    return is_machine_number ? by_width[order][width] : NULL;
}

static void add_one(field_bounds *field, const batten_array *array, int64_t index) {
    if (bt_is_encoded(array->schema)) array = bt_array_resolve(array, &index);
    if (bt_array_is_null(array, index)) {
        field->has_nulls = true;
    } else if (array->schema->type == BATTEN_TYPE_BOOL) {
        uint8_t bit = bt_bit(array->values.data, array->offset + index);
        add_value(field, (batten_bytes){&bit, 1});
    } else {
        add_value(field, bt_array_bytes_at(array, index));
    }
}

static void add_values(field_bounds *field, const batten_array *array, bt_span rows) {
    scanner scan = scanner_for(field->order, array->schema);
    size_t width = bt_value_width(array->schema);
    for (int64_t row = rows.start, end = rows.start + rows.count; row < end;) {
        int64_t stop = scan && !array->validity.data ? end : row;
        while (scan && stop < end && !bt_array_is_null(array, stop)) stop++;
        if (stop > row) {
            scan(field, array->values.data + (size_t)(array->offset + row) * width, stop - row);
            row = stop;
        } else {
            add_one(field, array, row++);
        }
    }
}

/* What lies beneath a null record is taken in too, which can only make the bounds wider. */
static void add_record(bt_bounds *bounds, size_t *next, const batten_array *record, bt_span rows,
                       uint64_t id, bool may_be_null) {
    may_be_null |= record->null_count > 0;
    rows.start += record->offset;
    for (size_t i = 0; i < record->schema->child_count && *next < MAX_FIELDS; i++) {
        const batten_array *child = record->children[i];
        const batten_schema *type = bt_schema_decoded(child->schema);
        uint64_t child_id = id_of_child(id, record->schema->children[i]->name);
        /* A filter means the first field of its name. */
        if (bt_find_child(record->schema, record->schema->children[i]->name, 0) != i) continue;
        if (is_record(child->schema)) add_record(bounds, next, child, rows, child_id, may_be_null);
        ordering order = ordering_of(type);
        if (order == UNORDERED) continue;
        if (*next == BT_VEC_COUNT(&bounds->fields, field_bounds)) {
            field_bounds added = {id_of_values(child_id, type), order};
            bt_vec_append(&bounds->fields, &added, sizeof added);
        }
        if (bounds->fields.failed) return;
        field_bounds *field = BT_VEC_ITEMS(&bounds->fields, field_bounds) + (*next)++;
        BT_ASSERT(field->id == id_of_values(child_id, type));
        field->has_nulls |= may_be_null;
        add_values(field, child, rows);
    }
}

batten_status bt_bounds_add(bt_bounds *bounds, const batten_array *rows, batten_error *err) {
    add_record(bounds, &(size_t){0}, rows, (bt_span){0, rows->length}, 0, false);
    return bt_vec_check(&bounds->fields, err);
}

void bt_bounds_free(bt_bounds *bounds) {
    bt_vec_free(&bounds->fields);
}

/* A long value's start is a lower bound. It is cut between two characters, in case it is text. */
static void shorten_lower(bound *value) {
    if (value->size <= MAX_BOUND_SIZE) return;
    value->size = MAX_BOUND_SIZE;
    while (value->size > 0 && (value->bytes[value->size] & 0xC0) == 0x80) value->size--;
}

/* Raising a character of a long value's start gives an upper bound. False if none can be raised. */
static bool shorten_upper(bound *value) {
    if (value->size <= MAX_BOUND_SIZE) return true;
    value->size = MAX_BOUND_SIZE;
    while (value->size > 0 && value->bytes[value->size - 1] >= 0x7F) value->size--;
    if (value->size > 0) value->bytes[value->size - 1]++;
    return value->size > 0;
}

static void put_bound(const bound *value, bt_vec *out) {
    bt_vec_append_byte(out, (uint8_t)value->size);
    bt_vec_append(out, value->bytes, value->size);
}

static void put_field(field_bounds field, bt_vec *out) {
    shorten_lower(&field.lower);
    int flags = (field.has_nulls ? HAS_NULLS : 0) | (field.has_values ? HAS_VALUES : 0);
    if (field.has_bounds) flags |= HAS_LOWER;
    if (field.has_bounds && shorten_upper(&field.upper)) {
        bool are_equal = bt_bytes_equal(bytes_of(&field.lower), bytes_of(&field.upper));
        flags |= are_equal ? UPPER_IS_LOWER : HAS_UPPER;
    }
    bt_vec_append(out, &field.id, sizeof field.id);
    bt_vec_append_byte(out, (uint8_t)flags);
    if (flags & HAS_LOWER) put_bound(&field.lower, out);
    if (flags & HAS_UPPER) put_bound(&field.upper, out);
}

/* A field as it is stored. The data of a bound that it lacks is NULL. */
typedef struct stored_field {
    uint64_t id;
    int flags;
    batten_bytes lower, upper;
    batten_bytes whole;
} stored_field;

static bool take_bound(batten_bytes *rest, batten_bytes *out) {
    const uint8_t *size = bt_bytes_take(rest, 1);
    if (size) *out = (batten_bytes){bt_bytes_take(rest, *size), *size};
    return size && out->data;
}

/* False if there is no such field. Bytes that make no sense count as no bounds at all. */
static bool find_field(batten_bytes rest, uint64_t id, stored_field *out) {
    while (rest.size > sizeof id) {
        const uint8_t *start = bt_bytes_take(&rest, sizeof id + 1);
        *out = (stored_field){bt_load_u64(start), start[sizeof id]};
        if ((out->flags & HAS_LOWER) && !take_bound(&rest, &out->lower)) return false;
        if ((out->flags & HAS_UPPER) && !take_bound(&rest, &out->upper)) return false;
        if (out->flags & UPPER_IS_LOWER) out->upper = out->lower;
        out->whole = (batten_bytes){start, (size_t)(rest.data - start)};
        if (out->id == id) return true;
    }
    return false;
}

static void inherit(batten_bytes stored, const batten_schema *record, uint64_t id, bt_vec *out) {
    for (size_t i = 0; i < record->child_count; i++) {
        const batten_schema *child = record->children[i];
        uint64_t child_id = id_of_child(id, child->name);
        stored_field field;
        if (is_record(child)) {
            inherit(stored, child, child_id, out);
        } else if (find_field(stored, id_of_values(child_id, bt_schema_decoded(child)), &field)) {
            bt_vec_append(out, field.whole.data, field.whole.size);
        }
    }
}

batten_status bt_bounds_print(const bt_bounds *bounds, const char *inherited,
                              const batten_schema *schema, char **out, batten_error *err) {
    bt_vec stored = {0}, bytes = {0}, text = {0};
    if (*inherited && bt_base64_decode(bt_text(inherited), &stored))
        inherit(bt_vec_bytes(&stored), schema, 0, &bytes);
    for (size_t i = 0; i < BT_VEC_COUNT(&bounds->fields, field_bounds); i++)
        put_field(BT_VEC_ITEMS(&bounds->fields, field_bounds)[i], &bytes);
    bt_base64_encode(bt_vec_bytes(&bytes), &text);
    text.failed |= stored.failed || bytes.failed;
    bt_vec_free(&stored);
    bt_vec_free(&bytes);
    return bt_vec_to_text(&text, out, err);
}

static batten_status build_bytes(batten_bytes value, const batten_schema *type, batten_array **out,
                                 batten_error *err) {
    batten_builder *builder;
    BT_TRY(batten_builder_new(&builder, err));
    if (bt_is_string(type->type)) {
        batten_builder_string_sized(builder, (const char *)value.data, value.size);
    } else {
        batten_builder_bytes(builder, value.data, value.size);
    }
    batten_status status = batten_builder_finish(builder, type, out, err);
    batten_builder_free(builder);
    return status == BATTEN_NO_MEMORY ? status : BATTEN_OK;
}

/* An array of the one value, which is null if the bytes are none of `type`. */
static batten_status build_bound(batten_bytes value, const batten_schema *type, batten_array **out,
                                 batten_error *err) {
    *out = NULL;
    if (value.data && ordering_of(type) == BYTES) {
        BT_TRY(build_bytes(value, type, out, err));
    } else if (value.data && value.size == BT_MAX(bt_value_width(type), 1)) {
        batten_array plan = {type, 1};
        BT_TRY(bt_buffer_copy(value, &plan.values, err));
        batten_status status = bt_array_new(&plan, out, err);
        bt_array_plan_release(&plan);
        return status;
    }
    return *out ? BATTEN_OK : bt_array_of_nulls(type, 1, out, err);
}

static batten_status build_zone(const bt_part *part, const stored_field *field,
                                const batten_schema *type, bt_zones *out, batten_error *err) {
    int64_t row_starts[] = {0, part->rows};
    int64_t nulls = !(field->flags & HAS_NULLS) ? 0 : field->flags & HAS_VALUES ? -1 : part->rows;
    BT_TRY(bt_buffer_copy((batten_bytes){(const uint8_t *)row_starts, sizeof row_starts},
                          &out->row_starts, err));
    BT_TRY(bt_buffer_copy((batten_bytes){(const uint8_t *)&nulls, sizeof nulls}, &out->null_counts,
                          err));
    batten_schema plan = *type, *nullable;
    plan.nullable = true;
    BT_TRY(bt_schema_new(&plan, &nullable, err));
    batten_status status = build_bound(field->lower, nullable, &out->lower, err);
    if (status == BATTEN_OK) status = build_bound(field->upper, nullable, &out->upper, err);
    bt_release(nullable);
    out->count = status == BATTEN_OK;
    return status;
}

batten_status bt_part_zones(const bt_part *part, batten_field_path field, const batten_schema *type,
                            bt_zones *out, batten_error *err) {
    *out = (bt_zones){0};
    if (*part->bounds == '\0' || ordering_of(type) == UNORDERED) return BATTEN_OK;
    uint64_t id = 0;
    for (size_t i = 0; i < field.depth; i++) id = id_of_child(id, field.names[i]);
    bt_vec stored = {0};
    stored_field found;
    bool is_base64 = bt_base64_decode(bt_text(part->bounds), &stored);
    batten_status status = bt_vec_check(&stored, err);
    if (status == BATTEN_OK && is_base64 &&
        find_field(bt_vec_bytes(&stored), id_of_values(id, type), &found)) {
        status = build_zone(part, &found, type, out, err);
    }
    bt_vec_free(&stored);
    return status;
}
