#include "cast/widen.h"

#include "array/trim.h"
#include "scalar/decimal.h"
#include "type/extension.h"
#include "type/names.h"

/* One of the two fields being widened, mostly the incoming one, with what is known of its values.
 */
typedef struct side {
    const batten_schema *schema;
    const batten_array *rows;
    bool is_named_by_position; /* The entries of a map, which writers name as they like. */
    bool is_beneath_nulls;     /* A field above it is all null in the rows. */
    bt_census *census, *current_census;
} side;

static batten_status widen(const batten_schema *current, side other, const bt_path *path,
                           batten_schema **out, batten_error *err);

static side child_of(side parent, size_t index) {
    side child = parent;
    child.schema = parent.schema->children[index];
    child.is_named_by_position = parent.schema->type == BATTEN_TYPE_MAP;
    if (parent.rows) {
        child.rows = parent.rows->children[index];
        child.is_beneath_nulls |= bt_array_is_all_null(parent.rows);
    }
    return child;
}

static side decoded(side other) {
    while (bt_is_encoded(other.schema)) other = child_of(other, other.schema->child_count - 1);
    return other;
}

static bool brings_nulls(side other) {
    if (bt_is_placeholder(other.schema)) return false;
    if (!other.rows) return other.schema->nullable;
    if (other.schema->type == BATTEN_TYPE_NULL) return other.rows->length > 0;
    if (other.rows->null_count > 0) return true;
    return bt_is_encoded(other.schema) &&
           brings_nulls(child_of(other, other.schema->child_count - 1));
}

static batten_status keep(const batten_schema *schema, batten_schema **out) {
    *out = batten_schema_retain(schema);
    return BATTEN_OK;
}

/* Takes the incoming type. Rows are about to be stored, so they get the type to store. */
static batten_status adopt(side other, bool is_in_record, batten_schema **out, batten_error *err) {
    if (!other.rows) return keep(other.schema, out);
    return bt_field_with_float_scalars(other.schema, is_in_record, out, err);
}

static batten_status brings_values(side other, const bt_path *path, bool *out, batten_error *err) {
    if (!other.rows) return bt_census_has_value(other.census, path, out, err);
    *out = !other.is_beneath_nulls && bt_array_has_value(other.rows, path, path);
    return BATTEN_OK;
}

static batten_status mismatch(const batten_schema *current, side other, const bt_path *path,
                              batten_error *err) {
    return bt_mismatch(current, bt_label(other.schema).text, path, err);
}

/* `current` with the type of `plan`, unless it has that type. */
static batten_status retype(const batten_schema *current, batten_schema plan, batten_schema **out,
                            batten_error *err) {
    if (plan.type == current->type && plan.unit == current->unit && plan.scale == current->scale &&
        plan.precision == current->precision) {
        return keep(current, out);
    }
    batten_key_value mark = {bt_text(BT_DTYPE_KEY), bt_text(BT_DTYPE_DATETIME)};
    plan.metadata = &mark;
    plan.metadata_count = bt_is_marked(current, BT_DTYPE_KEY, BT_DTYPE_DATETIME);
    return bt_field_retype(current, &plan, out, err);
}

static void widen_decimal(batten_schema *plan, const batten_schema *other) {
    int64_t whole =
        BT_MAX((int64_t)plan->precision - plan->scale, (int64_t)other->precision - other->scale);
    bool is_huge = BT_MAX(plan->precision, other->precision) > BT_DECIMAL128_DIGITS;
    int32_t scale = BT_MAX(plan->scale, other->scale);
    /* Most readers stop at 38 digits, and the values seldom need all that their type allows. */
    int32_t precision =
        (int32_t)BT_MIN(whole + scale, is_huge ? BT_DECIMAL256_DIGITS : BT_DECIMAL128_DIGITS);
    if (precision == plan->precision && scale == plan->scale) return;
    plan->precision = precision;
    plan->scale = scale;
    plan->type = is_huge ? BATTEN_TYPE_DECIMAL256 : BATTEN_TYPE_DECIMAL128;
}

static batten_status widen_scalar(const batten_schema *current, side other, const bt_path *path,
                                  batten_schema **out, batten_error *err) {
    batten_schema plan = *current;
    const batten_schema *given = other.schema;
    bt_class class = bt_class_of(current);
    if (class == BT_CLASS_NUMBER) {
        batten_dtype wider = bt_wider_number(bt_value_dtype(current), bt_value_dtype(given));
        if (wider == bt_value_dtype(current)) return keep(current, out);
        plan.type = (batten_type)wider;
        plan.metadata_count = 0;
        return bt_field_retype(current, &plan, out, err);
    }
    if (class == BT_CLASS_DECIMAL) {
        widen_decimal(&plan, given);
    } else if (class >= BT_CLASS_TIME && class <= BT_CLASS_DURATION && given->unit > plan.unit) {
        plan.type = given->type;
        plan.unit = given->unit;
    } else if (class == BT_CLASS_INTERVAL && given->type != plan.type) {
        return mismatch(current, other, path, err);
    } else if (plan.type == BATTEN_TYPE_FIXED_BINARY && !other.rows &&
               (given->type != plan.type || given->fixed_size != plan.fixed_size)) {
        plan.type = BATTEN_TYPE_BINARY;
        plan.fixed_size = 0;
    }
    return retype(current, plan, out, err);
}

static batten_status widen_list(const batten_schema *current, side other, const bt_path *path,
                                batten_schema **out, batten_error *err) {
    batten_schema *item, model = *current;
    BT_TRY(widen(current->children[0], child_of(other, 0), &(bt_path){path, NULL}, &item, err));
    const batten_schema *given = other.schema;
    bool loses_size = model.type == BATTEN_TYPE_FIXED_LIST && !other.rows &&
                      (given->type != model.type || given->fixed_size != model.fixed_size);
    batten_status status;
    if (loses_size || (model.ordered && !given->ordered)) {
        if (loses_size) model.type = BATTEN_TYPE_LARGE_LIST;
        model.fixed_size = 0;
        model.ordered = false;
        model.children = &item;
        model.metadata_count = 0;
        status = bt_field_retype(current, &model, out, err);
    } else {
        status = bt_field_with_children(current, &item, 1, false, out, err);
    }
    batten_schema_release(item);
    return status;
}

/* Sets the fields that both have, or only `current`, and notes which of the others were used. */
static batten_status widen_shared_fields(const batten_schema *current, side other,
                                         const bt_path *path, batten_schema **fields, bool *is_used,
                                         batten_error *err) {
    size_t *matches = NULL;
    if (!other.is_named_by_position) {
        BT_TRY(bt_match_fields(current, other.schema, path, &matches, err));
    }
    batten_status status = BATTEN_OK;
    for (size_t i = 0; status == BATTEN_OK && i < current->child_count; i++) {
        const batten_schema *field = current->children[i];
        size_t match = matches ? matches[i] : i;
        if (match == BT_NO_NAME) {
            status = bt_field_with_name(field, field->name, true, &fields[i], err);
        } else {
            is_used[match] = true;
            status = widen(field, child_of(other, match), &(bt_path){path, field->name}, &fields[i],
                           err);
        }
    }
    bt_free(matches);
    return status;
}

/* A new field is nullable, since the earlier rows lack it. */
static batten_status add_field(side added, batten_schema **out, batten_error *err) {
    batten_schema *type;
    BT_TRY(adopt(added, true, &type, err));
    batten_status status = bt_field_with_name(type, type->name, true, out, err);
    batten_schema_release(type);
    return status;
}

static batten_status widen_fields(const batten_schema *current, side other, const bt_path *path,
                                  batten_schema **out, batten_error *err) {
    batten_status status;
    size_t count = current->child_count, room = count + other.schema->child_count;
    batten_schema **fields = bt_alloc_zeroed(room, sizeof *fields);
    bool *is_used = bt_alloc_zeroed(other.schema->child_count, sizeof *is_used);
    BT_TRY_OR_DONE(fields && is_used ? BATTEN_OK : bt_no_memory(err));
    BT_TRY_OR_DONE(widen_shared_fields(current, other, path, fields, is_used, err));
    for (size_t i = 0; i < other.schema->child_count; i++) {
        if (!is_used[i]) BT_TRY_OR_DONE(add_field(child_of(other, i), &fields[count++], err));
    }
    status = bt_field_with_children(current, fields, count, !path, out, err);
done:
    bt_schemas_free(fields, room);
    bt_free(is_used);
    return status;
}

static batten_status widen_union(const batten_schema *current, side other, const bt_path *path,
                                 batten_schema **out, batten_error *err) {
    if (!bt_has_same_cases(current, other.schema)) return mismatch(current, other, path, err);
    other.is_named_by_position = true;
    return widen_fields(current, other, path, out, err);
}

static batten_status widen_tensor(const batten_schema *current, side other, const bt_path *path,
                                  batten_schema **out, batten_error *err) {
    bool keeps_form = other.rows || bt_tensor_form_of(current) == BT_TENSOR_PLAIN;
    if (other.schema->type == BATTEN_TYPE_STRUCT) {
        other = child_of(other, bt_tensor_data_child(other.schema));
    }
    batten_schema *element;
    BT_TRY(widen(bt_tensor_element(current), child_of(other, 0), &(bt_path){path, NULL}, &element,
                 err));
    batten_status status =
        keeps_form && element == bt_tensor_element(current)
            ? keep(current, out)
            : bt_field_of_tensor(element, current->name, current->nullable, out, err);
    batten_schema_release(element);
    return status;
}

static batten_status widen_encoded(const batten_schema *current, side other, const bt_path *path,
                                   batten_schema **out, batten_error *err) {
    size_t last = current->child_count - 1;
    batten_schema *children[2] = {current->children[0]}, model = *current;
    BT_TRY(widen(current->children[last], decoded(other), path, &children[last], err));
    if (model.type == BATTEN_TYPE_DICTIONARY) {
        bool has_indices = other.schema->type == BATTEN_TYPE_DICTIONARY;
        batten_type needed = has_indices ? other.schema->index_type : BATTEN_TYPE_INT32;
        if (!has_indices && other.rows && other.rows->length <= INT8_MAX) needed = BATTEN_TYPE_INT8;
        if (bt_types[needed].value_width > bt_value_width(current)) model.index_type = needed;
    }
    model.children = children;
    bool is_same =
        children[last] == current->children[last] && model.index_type == current->index_type;
    batten_status status = is_same ? keep(current, out) : bt_schema_new(&model, out, err);
    batten_schema_release(children[last]);
    return status;
}

/* Whether a side has only held `[]` or `{}`, which may turn out to be an empty value of `class`. */
static batten_status is_empty_value_of(bt_class class, side self, const bt_path *path, bool *out,
                                       batten_error *err) {
    const batten_schema *schema = self.schema;
    *out = class == BT_CLASS_MAP && schema->type == BATTEN_TYPE_STRUCT && schema->child_count == 0;
    if (bt_class_of(schema) != BT_CLASS_LIST || bt_is_encoded(schema) ||
        (class != BT_CLASS_MAP && class != BT_CLASS_TENSOR))
        return BATTEN_OK;
    const batten_schema *item = schema->children[0];
    if (item->type == BATTEN_TYPE_NULL) {
        *out = bt_is_placeholder(item);
        return BATTEN_OK;
    }
    bool has_items;
    BT_TRY(brings_values(child_of(self, 0), &(bt_path){path, NULL}, &has_items, err));
    *out = !has_items && item->child_count == 0;
    return BATTEN_OK;
}

static bool have_other_extensions(const batten_schema *a, const batten_schema *b) {
    const batten_bytes *first = bt_extension_name_of(a), *second = bt_extension_name_of(b);
    return first && second && !bt_bytes_equal(*first, *second);
}

static batten_status check_extensions(const batten_schema *current, const batten_schema *given,
                                      const bt_path *path, batten_error *err) {
    if (bt_class_of(current) != BT_CLASS_TENSOR && have_other_extensions(current, given)) {
        return bt_misfit(err, path, "holds the extension type %s, and cannot take %s",
                         (const char *)bt_extension_name_of(current)->data,
                         (const char *)bt_extension_name_of(given)->data);
    }
    return bt_check_extension_parameters(current, given, path, err);
}

/* Whether values of one class would be refused, or read differently, under the other type. Children
 * are compared in their turn, and layouts do not count. */
static bool types_compete(const batten_schema *current, side other) {
    const batten_schema *a = bt_schema_decoded(current), *b = bt_schema_decoded(other.schema);
    bt_class class = bt_class_of(a);
    if (class != BT_CLASS_DATE && bt_value_dtype(a) != bt_value_dtype(b)) return true;
    if (a->unit != b->unit || a->precision != b->precision || a->scale != b->scale ||
        strcmp(a->time_zone, b->time_zone) != 0)
        return true;
    if (class == BT_CLASS_INTERVAL) return a->type != b->type;
    /* Rows may well fit a fixed size or an extension type that their own type does not state. */
    bool is_extended = bt_extension_name_of(current),
         comes_extended = bt_extension_name_of(other.schema);
    if (other.rows)
        return (comes_extended && !is_extended && class != BT_CLASS_TENSOR) ||
               (a->type == b->type && a->fixed_size != b->fixed_size);
    return is_extended != comes_extended || a->fixed_size != b->fixed_size;
}

/* Sets `*out` to the type of one side if the other is vacant or holds only empty values, else to
 * NULL. */
static batten_status yield_if_vacant(const batten_schema *current, side other, const bt_path *path,
                                     batten_schema **out, batten_error *err) {
    *out = NULL;
    side held = {current, .census = other.current_census};
    bool is_so;
    BT_TRY(is_empty_value_of(bt_class_at(other.schema, path), held, path, &is_so, err));
    if (is_so) return adopt(other, path && path->name, out, err);
    BT_TRY(is_empty_value_of(bt_class_at(current, path), other, path, &is_so, err));
    if (is_so) return keep(current, out);
    BT_TRY(brings_values(other, path, &is_so, err));
    if (!is_so) return keep(current, out);
    BT_TRY(brings_values(held, path, &is_so, err));
    return is_so ? BATTEN_OK : adopt(other, path && path->name, out, err);
}

/* The result's name and nullability are the caller's to set. */
static batten_status widen_type(const batten_schema *current, side other, const bt_path *path,
                                batten_schema **out, batten_error *err) {
    bt_class held = bt_class_at(current, path), given = bt_class_at(other.schema, path);
    if (given == BT_CLASS_NULL) {
        bool is_first_null = bt_is_placeholder(current) && brings_nulls(other);
        return keep(is_first_null ? other.schema : current, out);
    }
    if (held == BT_CLASS_NULL) return adopt(other, path && path->name, out, err);
    if (bt_schema_same_type(current, other.schema)) return keep(current, out);
    /* Tensors and an ArrayND take each other's rows, which a cast converts. */
    if (other.rows && held != given && batten_schema_kind(current) == BATTEN_KIND_TENSOR &&
        batten_schema_kind(other.schema) == BATTEN_KIND_TENSOR)
        return keep(current, out);
    batten_status agreement =
        held == given ? check_extensions(current, other.schema, path, err) : BATTEN_SCHEMA;
    if (agreement == BATTEN_NO_MEMORY) return agreement;
    if (agreement != BATTEN_OK || types_compete(current, other)) {
        BT_TRY(yield_if_vacant(current, other, path, out, err));
        if (*out) return BATTEN_OK;
    }
    if (held != given) return mismatch(current, other, path, err);
    if (agreement != BATTEN_OK) return check_extensions(current, other.schema, path, err);
    if (bt_is_encoded(current)) return widen_encoded(current, other, path, out, err);
    other = decoded(other);
    switch (held) {
    case BT_CLASS_COMPLEX:
        return keep(
            bt_scalar_dtype(other.schema) > bt_scalar_dtype(current) ? other.schema : current, out);
    case BT_CLASS_TENSOR: return widen_tensor(current, other, path, out, err);
    case BT_CLASS_LIST:
    case BT_CLASS_MAP: return widen_list(current, other, path, out, err);
    case BT_CLASS_RECORD: return widen_fields(current, other, path, out, err);
    case BT_CLASS_UNION: return widen_union(current, other, path, out, err);
    default: return widen_scalar(current, other, path, out, err);
    }
}

/* Replaces `*type` with that of the rows if its fixed size or shape refuses them, although no value
 * has it. Rows that fit keep it. */
static batten_status drop_vacant_shape(side other, const bt_path *path, batten_schema **type,
                                       batten_error *err) {
    BT_ASSERT(*type);
    if (!other.rows || !bt_has_fixed_shape(*type) || bt_schema_same_type(*type, other.schema))
        return BATTEN_OK;
    bool has_value;
    BT_TRY(bt_census_has_value(other.current_census, path, &has_value, err));
    if (has_value) return BATTEN_OK;
    batten_schema *lenient;
    BT_TRY(bt_field_with_name(*type, (*type)->name, true, &lenient, err));
    batten_array *fitted;
    batten_status status = bt_field_cast(other.rows, lenient, BT_EXACT, path, &fitted, err);
    batten_array_release(fitted);
    batten_schema_release(lenient);
    if (status != BATTEN_SCHEMA) return status;
    batten_schema_release(*type);
    *type = NULL;
    return adopt(other, path && path->name, type, err);
}

static batten_status widen(const batten_schema *current, side other, const bt_path *path,
                           batten_schema **out, batten_error *err) {
    *out = NULL;
    bool was_nullable = bt_is_placeholder(current) ? other.schema->nullable : current->nullable;
    bool nullable = was_nullable || brings_nulls(other);
    batten_schema *type;
    BT_TRY(widen_type(current, other, path, &type, err));
    batten_status status = drop_vacant_shape(other, path, &type, err);
    if (status == BATTEN_OK && type == current && nullable == current->nullable) {
        *out = type;
        return BATTEN_OK;
    }
    if (status == BATTEN_OK) status = bt_field_with_name(type, current->name, nullable, out, err);
    batten_schema_release(type);
    return status;
}

bool bt_has_fixed_shape(const batten_schema *field) {
    return field->type == BATTEN_TYPE_FIXED_LIST || field->type == BATTEN_TYPE_FIXED_BINARY ||
           bt_tensor_form_of(field) == BT_TENSOR_VARIABLE;
}

batten_status bt_field_widen(bt_typed_data current, bt_typed_data incoming, const bt_path *path,
                             batten_schema **out, batten_error *err) {
    BT_ASSERT(!current.rows);
    side other = {incoming.schema, incoming.rows, .census = incoming.census,
                  .current_census = current.census};
    return widen(current.schema, other, path, out, err);
}

batten_status bt_schema_widen(const batten_schema *current, const batten_schema *incoming,
                              batten_schema **out, batten_error *err) {
    return bt_field_widen((bt_typed_data){current}, (bt_typed_data){incoming}, NULL, out, err);
}

batten_status bt_schema_widen_for(const batten_schema *current, bt_census *census,
                                  const batten_array *rows, batten_schema **out,
                                  batten_error *err) {
    if (bt_schema_same_type(current, rows->schema)) return keep(current, out);
    *out = NULL;
    /* Nulls outside a slice are not its own. */
    batten_array *trimmed;
    BT_TRY(bt_array_trim(rows, (bt_span){0, rows->length}, &trimmed, err));
    batten_status status =
        bt_field_widen((bt_typed_data){current, census},
                       (bt_typed_data){trimmed->schema, .rows = trimmed}, NULL, out, err);
    batten_array_release(trimmed);
    return status;
}

/* The field's own metadata goes with its values. */
static batten_status decode_field(const batten_schema *dictionary, batten_schema **out,
                                  batten_error *err) {
    batten_schema *values, *named = NULL;
    BT_TRY(bt_schema_without_dictionaries(dictionary->children[0], &values, err));
    batten_status status =
        bt_field_with_name(values, dictionary->name, dictionary->nullable, &named, err);
    if (status == BATTEN_OK) {
        status = bt_schema_with_metadata(named, dictionary->metadata, dictionary->metadata_count,
                                         out, err);
    }
    batten_schema_release(named);
    batten_schema_release(values);
    return status;
}

batten_status bt_schema_without_dictionaries(const batten_schema *schema, batten_schema **out,
                                             batten_error *err) {
    if (!bt_schema_contains(schema, BATTEN_TYPE_DICTIONARY)) return keep(schema, out);
    *out = NULL;
    if (schema->type == BATTEN_TYPE_DICTIONARY) return decode_field(schema, out, err);
    batten_schema **children = bt_alloc_zeroed(schema->child_count, sizeof *children);
    if (!children) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (size_t i = 0; status == BATTEN_OK && i < schema->child_count; i++) {
        status = bt_schema_without_dictionaries(schema->children[i], &children[i], err);
    }
    if (status == BATTEN_OK) {
        status = bt_schema_with_children(schema, children, schema->child_count, out, err);
    }
    bt_schemas_free(children, schema->child_count);
    return status;
}
