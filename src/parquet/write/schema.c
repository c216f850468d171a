/* Types map as they do in pyarrow, whose reading of ARROW:schema is the one that others follow. */
#include "parquet/write/schema.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "codec/base64.h"
#include "parquet/annotation.h"
#include "parquet/write/thrift_writer.h"
#include "type/type_text.h"
#include "type/uuid.h"

#define CREATED_BY "batten version " BATTEN_VERSION

/* ---- The schema that readers will see ---- */

static batten_status as_stored(const batten_schema *field, batten_schema **out, batten_error *err);

/* A dictionary or run-end field becomes its values, and keeps its name and metadata. */
static batten_status values_as_stored(const batten_schema *field, batten_schema **out,
                                      batten_error *err) {
    batten_schema plan = *field->children[field->child_count - 1];
    plan.name = field->name;
    plan.nullable = field->nullable;
    batten_schema *renamed = NULL, *marked = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_schema_new(&plan, &renamed, err));
    BT_TRY_OR_DONE(
        bt_schema_with_metadata(renamed, field->metadata, field->metadata_count, &marked, err));
    status = as_stored(marked, out, err);
done:
    batten_schema_release(renamed);
    batten_schema_release(marked);
    return status;
}

/* Parquet has no empty group, so an empty struct gets one child of the null type. ARROW:schema has
 * that child too, because polars relies on it alone. */
static batten_status fill_empty_struct(const batten_schema *field, batten_schema **out,
                                       batten_error *err) {
    batten_schema *child;
    BT_TRY(bt_schema_new(&(batten_schema){BT_PQ_EMPTY_STRUCT_CHILD, BATTEN_TYPE_NULL, true}, &child,
                         err));
    batten_status status = bt_schema_with_children(field, &child, 1, out, err);
    batten_schema_release(child);
    return status;
}

static batten_status children_as_stored(const batten_schema *field, batten_schema **out,
                                        batten_error *err) {
    batten_schema **children = bt_alloc_zeroed(field->child_count, sizeof *children);
    if (!children) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < field->child_count; i++) {
        BT_TRY_OR_DONE(as_stored(field->children[i], &children[i], err));
    }
    status = bt_schema_with_children(field, children, field->child_count, out, err);
done:
    bt_schemas_free(children, field->child_count);
    return status;
}

static batten_status as_stored(const batten_schema *field, batten_schema **out, batten_error *err) {
    if (field->type == BATTEN_TYPE_STRUCT && field->child_count == 0) {
        return fill_empty_struct(field, out, err);
    }
    if (field->child_count == 0 || bt_pqw_is_categorical(field)) {
        *out = batten_schema_retain(field);
        return BATTEN_OK;
    }
    bool is_encoded = bt_schema_decoded(field) != field;
    return is_encoded ? values_as_stored(field, out, err) : children_as_stored(field, out, err);
}

/* ---- Leaves ---- */

static bt_pq_element new_element(const char *name, bt_pq_repetition repetition,
                                 size_t child_count) {
    return (bt_pq_element){.name = bt_text(name),
                           .physical = -1,
                           .repetition = (int32_t)repetition,
                           .child_count = (int32_t)child_count,
                           .field_id = -1};
}

static int32_t decimal_size(int32_t precision) {
    /* A digit takes log2(10) bits, rounded up here, and the sign takes one. */
    int64_t bits = (precision * INT64_C(3321929) + 999999) / 1000000 + 1;
    return (int32_t)((bits + 7) / 8);
}

static void describe_integer(const batten_schema *type, bt_pq_element *out) {
    size_t width = bt_value_width(type);
    out->physical = width == 8 ? BT_PQ_INT64 : BT_PQ_INT32;
    if (width >= 4 && bt_is_signed(type->type)) return;
    out->logical = (bt_pq_logical){.kind = BT_PQ_LOGICAL_INTEGER,
                                   .bit_width = (uint8_t)(8 * width),
                                   .is_signed = bt_is_signed(type->type)};
}

static void describe_time(const batten_schema *type, bt_pq_element *out) {
    bool is_timestamp = type->type == BATTEN_TYPE_TIMESTAMP;
    out->physical = type->type == BATTEN_TYPE_TIME32 ? BT_PQ_INT32 : BT_PQ_INT64;
    out->logical.kind = is_timestamp ? BT_PQ_LOGICAL_TIMESTAMP : BT_PQ_LOGICAL_TIME;
    out->logical.unit = type->unit == BATTEN_SECONDS ? BATTEN_MILLISECONDS : type->unit;
    out->logical.is_utc = is_timestamp && batten_schema_time_zone(type)[0] != '\0';
}

static void describe_as(bt_pq_physical physical, bt_pq_logical_kind kind, bt_pq_element *out) {
    out->physical = (int32_t)physical;
    out->logical.kind = kind;
}

static void describe_as_fixed(int32_t size, bt_pq_logical_kind kind, bt_pq_element *out) {
    describe_as(BT_PQ_FIXED_LEN_BYTE_ARRAY, kind, out);
    out->type_length = size;
}

/* False if Parquet has no such type. */
static bool describe_leaf(const batten_schema *type, bt_pq_element *out) {
    if (bt_is_integer(type->type)) {
        describe_integer(type, out);
        return true;
    }
    if (bt_is_decimal(type->type)) {
        describe_as_fixed(decimal_size(type->precision), BT_PQ_LOGICAL_DECIMAL, out);
        out->logical.precision = type->precision;
        out->logical.scale = type->scale;
        return type->scale >= 0 && type->scale <= type->precision;
    }
    if (bt_is_string(type->type)) {
        bool is_json = bt_extension_of(type) == BT_EXTENSION_JSON;
        describe_as(BT_PQ_BYTE_ARRAY, is_json ? BT_PQ_LOGICAL_JSON : BT_PQ_LOGICAL_STRING, out);
        return true;
    }
    switch (type->type) {
    case BATTEN_TYPE_NULL: describe_as(BT_PQ_INT32, BT_PQ_LOGICAL_NULL, out); return true;
    case BATTEN_TYPE_BOOL: out->physical = BT_PQ_BOOLEAN; return true;
    case BATTEN_TYPE_FLOAT16: describe_as_fixed(2, BT_PQ_LOGICAL_FLOAT16, out); return true;
    case BATTEN_TYPE_FLOAT32: out->physical = BT_PQ_FLOAT; return true;
    case BATTEN_TYPE_FLOAT64: out->physical = BT_PQ_DOUBLE; return true;
    case BATTEN_TYPE_DATE32:
    case BATTEN_TYPE_DATE64: describe_as(BT_PQ_INT32, BT_PQ_LOGICAL_DATE, out); return true;
    case BATTEN_TYPE_TIME32:
    case BATTEN_TYPE_TIME64:
    case BATTEN_TYPE_TIMESTAMP: describe_time(type, out); return true;
    case BATTEN_TYPE_DURATION: out->physical = BT_PQ_INT64; return true;
    case BATTEN_TYPE_BINARY:
    case BATTEN_TYPE_LARGE_BINARY:
    case BATTEN_TYPE_BINARY_VIEW: out->physical = BT_PQ_BYTE_ARRAY; return true;
    case BATTEN_TYPE_FIXED_BINARY:
        describe_as_fixed(type->fixed_size,
                          bt_is_uuid(type) ? BT_PQ_LOGICAL_UUID : BT_PQ_LOGICAL_NONE, out);
        return type->fixed_size > 0;
    default: return false;
    }
}

/* ---- Schema elements ---- */

/* The legacy annotation, for readers that know no other. It implies UTC, but the format requires
 * it on local times and timestamps too. */
static int32_t converted_type(const bt_pq_logical *logical) {
    switch (logical->kind) {
    case BT_PQ_LOGICAL_ENUM: return BT_PQ_CONVERTED_ENUM;
    case BT_PQ_LOGICAL_BSON: return BT_PQ_CONVERTED_BSON;
    case BT_PQ_LOGICAL_INTERVAL: return BT_PQ_CONVERTED_INTERVAL;
    case BT_PQ_LOGICAL_STRING: return BT_PQ_CONVERTED_UTF8;
    case BT_PQ_LOGICAL_MAP: return BT_PQ_CONVERTED_MAP;
    case BT_PQ_LOGICAL_LIST: return BT_PQ_CONVERTED_LIST;
    case BT_PQ_LOGICAL_DECIMAL: return BT_PQ_CONVERTED_DECIMAL;
    case BT_PQ_LOGICAL_DATE: return BT_PQ_CONVERTED_DATE;
    case BT_PQ_LOGICAL_JSON: return BT_PQ_CONVERTED_JSON;
    case BT_PQ_LOGICAL_INTEGER:
        return (logical->is_signed ? BT_PQ_CONVERTED_INT_8 : BT_PQ_CONVERTED_UINT_8) +
               __builtin_ctz(logical->bit_width / 8U);
    case BT_PQ_LOGICAL_TIME:
        if (logical->unit == BATTEN_NANOSECONDS) return BT_PQ_CONVERTED_NONE;
        return logical->unit == BATTEN_MILLISECONDS ? BT_PQ_CONVERTED_TIME_MILLIS
                                                    : BT_PQ_CONVERTED_TIME_MICROS;
    case BT_PQ_LOGICAL_TIMESTAMP:
        if (logical->unit == BATTEN_NANOSECONDS) return BT_PQ_CONVERTED_NONE;
        return logical->unit == BATTEN_MILLISECONDS ? BT_PQ_CONVERTED_TIMESTAMP_MILLIS
                                                    : BT_PQ_CONVERTED_TIMESTAMP_MICROS;
    default: return BT_PQ_CONVERTED_NONE;
    }
}

static void put_logical(bt_thrift_writer *to, const bt_pq_logical *logical) {
    bt_thrift_writer choice = bt_thrift_begin_field(to, 10);
    bt_thrift_writer details = bt_thrift_begin_field(&choice, logical->kind);
    if (logical->kind == BT_PQ_LOGICAL_DECIMAL) {
        bt_thrift_put_i32(&details, 1, logical->scale);
        bt_thrift_put_i32(&details, 2, logical->precision);
    } else if (logical->kind == BT_PQ_LOGICAL_INTEGER) {
        bt_thrift_put_field(&details, 1, BT_THRIFT_I8);
        bt_vec_append_byte(to->out, logical->bit_width);
        bt_thrift_put_bool(&details, 2, logical->is_signed);
    } else if (logical->kind == BT_PQ_LOGICAL_TIME || logical->kind == BT_PQ_LOGICAL_TIMESTAMP) {
        bt_thrift_put_bool(&details, 1, logical->is_utc);
        bt_thrift_writer unit = bt_thrift_begin_field(&details, 2);
        bt_thrift_put_empty_struct(&unit, (int32_t)logical->unit);
        bt_thrift_end(&unit);
    }
    bt_thrift_end(&details);
    bt_thrift_end(&choice);
}

typedef struct element_list {
    bt_vec bytes;
    size_t count, leaf_count;
    bt_vec path; /* The names down to the current field, each after a dot. */
    bt_vec scratch;
    bool is_in_opaque_group;
} element_list;

static void add_element(element_list *list, const bt_pq_element *next) {
    bt_thrift_writer to = bt_thrift_begin(&list->bytes);
    bool is_root = list->count++ == 0;
    bool is_leaf = !is_root && next->child_count == 0;
    list->leaf_count += is_leaf;
    if (is_leaf) bt_thrift_put_i32(&to, 1, next->physical);
    if (next->type_length > 0) bt_thrift_put_i32(&to, 2, next->type_length);
    bt_thrift_put_i32(&to, 3, next->repetition);
    bt_thrift_put_binary(&to, 4, next->name);
    if (!is_leaf) bt_thrift_put_i32(&to, 5, next->child_count);
    const bt_pq_logical *logical = &next->logical;
    bool is_opaque = logical->kind == BT_PQ_LOGICAL_OTHER; /* It is copied as it was stored. */
    int32_t converted = is_opaque ? next->converted : converted_type(logical);
    if (converted != BT_PQ_CONVERTED_NONE) bt_thrift_put_i32(&to, 6, converted);
    if (converted == BT_PQ_CONVERTED_DECIMAL) {
        bt_thrift_put_i32(&to, 7, is_opaque ? next->scale : logical->scale);
        bt_thrift_put_i32(&to, 8, is_opaque ? next->precision : logical->precision);
    }
    if (next->field_id >= 0) bt_thrift_put_i32(&to, 9, next->field_id);
    if (next->logical_type.size > 0) {
        bt_thrift_put_field(&to, 10, BT_THRIFT_STRUCT);
        bt_vec_append(to.out, next->logical_type.data, next->logical_type.size);
    } else if (logical->kind > BT_PQ_LOGICAL_NONE && logical->kind != BT_PQ_LOGICAL_INTERVAL) {
        put_logical(&to, logical);
    }
    bt_thrift_end(&to);
}

static int32_t field_id_of(const batten_schema *field) {
    const batten_bytes *text = bt_schema_lookup(field, BT_PQ_FIELD_ID_KEY);
    if (!text || text->size == 0) return -1;
    char *end;
    long id = strtol((const char *)text->data, &end, 10);
    return *end == '\0' && id >= 0 && id <= INT32_MAX ? (int32_t)id : -1;
}

static batten_status refuse(element_list *list, const batten_schema *field, batten_error *err) {
    bt_vec_printf(&list->path, "\": Parquet cannot hold the type ");
    bt_schema_to_text(field, &list->path);
    bt_vec_append_byte(&list->path, 0);
    BT_TRY(bt_vec_check(&list->path, err));
    return bt_fail(err, BATTEN_UNSUPPORTED, "column \"%s; an Arrow file can", list->path.data + 1);
}

static batten_status add_field(element_list *list, const batten_schema *field, const char *name,
                               bool may_be_null, batten_error *err);

static batten_status add_members(element_list *list, const batten_schema *parent,
                                 batten_error *err) {
    for (size_t i = 0; i < parent->child_count; i++) {
        BT_TRY(add_field(list, parent->children[i], parent->children[i]->name, true, err));
    }
    return BATTEN_OK;
}

static batten_status add_struct(element_list *list, const batten_schema *field,
                                bt_pq_element *group, batten_error *err) {
    group->child_count = (int32_t)field->child_count;
    BT_TRY(bt_pq_annotation_apply(field, group, &list->scratch, err));
    add_element(list, group);
    bool was_in_opaque_group = list->is_in_opaque_group;
    list->is_in_opaque_group |= group->logical.kind == BT_PQ_LOGICAL_OTHER;
    BT_TRY(add_members(list, field, err));
    list->is_in_opaque_group = was_in_opaque_group;
    return BATTEN_OK;
}

static batten_status add_leaf(element_list *list, const batten_schema *field, bt_pq_element *leaf,
                              batten_error *err) {
    enum { INT32_DIGITS = 9, INT64_DIGITS = 18 };
    if (!describe_leaf(bt_schema_decoded(field), leaf)) return refuse(list, field, err);
    /* A shredded VARIANT tells its three sizes of decimal apart by their physical type. */
    if (list->is_in_opaque_group && leaf->logical.kind == BT_PQ_LOGICAL_DECIMAL &&
        leaf->logical.precision <= INT64_DIGITS) {
        leaf->physical = leaf->logical.precision <= INT32_DIGITS ? BT_PQ_INT32 : BT_PQ_INT64;
        leaf->type_length = 0;
    }
    BT_TRY(bt_pq_annotation_apply(field, leaf, &list->scratch, err));
    add_element(list, leaf);
    return BATTEN_OK;
}

/* Lists and maps: an annotated group around a repeated one. */
static void add_repeated(element_list *list, bt_pq_element *outer, bool is_map) {
    outer->child_count = 1;
    outer->logical.kind = is_map ? BT_PQ_LOGICAL_MAP : BT_PQ_LOGICAL_LIST;
    add_element(list, outer);
    bt_pq_element inner =
        new_element(is_map ? "key_value" : "list", BT_PQ_REPEATED, is_map ? 2 : 1);
    add_element(list, &inner);
}

static batten_status add_field(element_list *list, const batten_schema *field, const char *name,
                               bool may_be_null, batten_error *err) {
    size_t outer_path = list->path.size;
    bt_vec_printf(&list->path, ".%s", name);
    bool is_optional = may_be_null && (field->nullable || field->type == BATTEN_TYPE_NULL);
    bt_pq_element next = new_element(name, is_optional ? BT_PQ_OPTIONAL : BT_PQ_REQUIRED, 0);
    next.field_id = field_id_of(field);
    if (bt_is_list(field->type)) {
        add_repeated(list, &next, false);
        BT_TRY(add_field(list, field->children[0], "element", true, err));
    } else if (field->type == BATTEN_TYPE_MAP) {
        add_repeated(list, &next, true);
        BT_TRY(add_field(list, field->children[0]->children[0], "key", false, err));
        BT_TRY(add_field(list, field->children[0]->children[1], "value", true, err));
    } else if (field->type == BATTEN_TYPE_STRUCT) {
        BT_TRY(add_struct(list, field, &next, err));
    } else {
        BT_TRY(add_leaf(list, field, &next, err));
    }
    list->path.size = outer_path;
    return BATTEN_OK;
}

/* ---- The footer ---- */

/* Some readers refuse a whole file over one pair that is not UTF-8. ARROW:schema has them all. */
static bool belongs_in_footer(const batten_key_value *pair) {
    return bt_utf8_is_valid(pair->key.data, pair->key.size) &&
           bt_utf8_is_valid(pair->value.data, pair->value.size) &&
           !bt_bytes_equal(pair->key, bt_text(BT_PQ_ARROW_SCHEMA_KEY));
}

static void put_pairs(bt_thrift_writer *to, const batten_schema *schema, batten_bytes serialized) {
    size_t count = 1;
    for (size_t i = 0; i < schema->metadata_count; i++) {
        count += belongs_in_footer(&schema->metadata[i]);
    }
    bt_thrift_put_list(to, 5, BT_THRIFT_STRUCT, count);
    for (size_t i = 0; i < schema->metadata_count; i++) {
        const batten_key_value *pair = &schema->metadata[i];
        if (belongs_in_footer(pair)) bt_thrift_put_pair(to->out, *pair);
    }
    bt_thrift_put_pair(to->out, (batten_key_value){bt_text(BT_PQ_ARROW_SCHEMA_KEY), serialized});
}

static void put_footer(const batten_schema *schema, const element_list *elements,
                       batten_bytes serialized, bt_vec *out) {
    bt_thrift_writer to = bt_thrift_begin(out);
    bt_thrift_put_i32(&to, 1, 1);
    bt_thrift_put_list(&to, 2, BT_THRIFT_STRUCT, elements->count);
    bt_vec_append(out, elements->bytes.data, elements->bytes.size);
    bt_thrift_put_i64(&to, 3, 0);
    bt_thrift_put_list(&to, 4, BT_THRIFT_STRUCT, 0);
    put_pairs(&to, schema, serialized);
    bt_thrift_put_binary(&to, 6, bt_text(CREATED_BY));
    bt_thrift_put_list(&to, 7, BT_THRIFT_STRUCT, elements->leaf_count);
    for (size_t i = 0; i < elements->leaf_count; i++) {
        bt_thrift_writer order = bt_thrift_begin(out);
        bt_thrift_put_empty_struct(&order, BT_PQ_ORDER_OF_TYPE);
        bt_thrift_end(&order);
    }
    bt_thrift_end(&to);
}

batten_status bt_pqw_empty_footer(const batten_schema *schema, const bt_schema_codec *codec,
                                  bt_vec *out, batten_error *err) {
    batten_schema *stored = NULL;
    element_list elements = {0};
    bt_vec message = {0}, serialized = {0};
    batten_status status;
    BT_TRY_OR_DONE(children_as_stored(schema, &stored, err));
    bt_pq_element root = new_element("schema", BT_PQ_REQUIRED, stored->child_count);
    add_element(&elements, &root);
    BT_TRY_OR_DONE(add_members(&elements, stored, err));
    BT_TRY_OR_DONE(codec->encode(stored, &message, err));
    bt_base64_encode(bt_vec_bytes(&message), &serialized);
    put_footer(stored, &elements, bt_vec_bytes(&serialized), out);
    if (elements.bytes.failed || elements.path.failed || serialized.failed || out->failed) {
        status = bt_no_memory(err);
    }
done:
    batten_schema_release(stored);
    bt_vec_free(&elements.bytes);
    bt_vec_free(&elements.path);
    bt_vec_free(&elements.scratch);
    bt_vec_free(&message);
    bt_vec_free(&serialized);
    return status;
}
