#include "metadata/categories.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "batten/builder.h"
#include "metadata/document.h"
#include "type/field.h"
#include "type/names.h"

/* The first is Batten's own, and the others are those of polars' releases. */
static const char *const KEYS[] = {"batten.categories", "_PL_ENUM_VALUES2", "_PL_ENUM_VALUES"};

enum { MOST_NOTED = 1 << 16, INTEGER_TEXT_SIZE = 24 };

/* The key under which `field` has its list, or NULL. */
static const char *key_of(const batten_schema *field) {
    for (size_t i = BT_COUNT_OF(KEYS); field && i-- > 0;) {
        if (bt_schema_lookup(field, KEYS[i])) return KEYS[i];
    }
    return NULL;
}

static bool is_ordered_dictionary(const batten_schema *field) {
    return field->type == BATTEN_TYPE_DICTIONARY && field->ordered;
}

static bool can_be_listed(const batten_schema *field) {
    batten_type type = bt_schema_decoded(field)->type;
    return bt_is_string(type) || (bt_is_integer(type) && type != BATTEN_TYPE_UINT64);
}

bool bt_has_categories(const batten_schema *schema) {
    bool found = is_ordered_dictionary(schema) || (schema->metadata_count > 0 && key_of(schema));
    for (size_t i = 0; !found && i < schema->child_count; i++)
        found = bt_has_categories(schema->children[i]);
    return found;
}

bool bt_lacks_category_note(const batten_schema *schema) {
    bool found = is_ordered_dictionary(schema) && can_be_listed(schema) && !key_of(schema);
    for (size_t i = 0; !found && i < schema->child_count; i++)
        found = bt_lacks_category_note(schema->children[i]);
    return found;
}

/* False for a null. An integer's text goes into `digits`. */
static bool text_at(const batten_array *array, int64_t row, char *digits, batten_bytes *out) {
    array = bt_array_resolve(array, &row);
    if (bt_array_is_null(array, row)) return false;
    if (bt_is_string(array->schema->type)) {
        *out = bt_array_bytes_at(array, row);
    } else {
        (void)snprintf(digits, INTEGER_TEXT_SIZE, "%" PRId64, bt_array_integer_at(array, row));
        *out = bt_text(digits);
    }
    return true;
}

static batten_status add_category(bt_names *list, batten_bytes text, batten_error *err) {
    return bt_names_find(list, text) == BT_NO_NAME ? bt_names_add(list, text, err) : BATTEN_OK;
}

/* Reads as much of the field's note as is well formed. */
static batten_status read_note(const batten_schema *field, bt_names *out, batten_error *err) {
    const char *key = key_of(field);
    for (batten_bytes rest = key ? *bt_schema_lookup(field, key) : bt_text(""); rest.size > 0;) {
        char *end;
        uint64_t size = strtoull((const char *)rest.data, &end, 10);
        (void)bt_bytes_take(&rest, (size_t)(end - (const char *)rest.data));
        const uint8_t *text = bt_take_one_of(&rest, ";") ? bt_bytes_take(&rest, size) : NULL;
        if (!text) break;
        BT_TRY(add_category(out, (batten_bytes){text, size}, err));
    }
    return BATTEN_OK;
}

static batten_status read_entries(const batten_array *entries, bt_names *out, batten_error *err) {
    char digits[INTEGER_TEXT_SIZE];
    batten_bytes text;
    for (int64_t i = 0; i < entries->length; i++) {
        if (text_at(entries, i, digits, &text)) BT_TRY(add_category(out, text, err));
    }
    return BATTEN_OK;
}

static batten_status remove_notes(batten_schema **field, batten_error *err) {
    for (size_t i = 0; i < BT_COUNT_OF(KEYS); i++)
        BT_TRY(bt_metadata_set(field, KEYS[i], NULL, err));
    return BATTEN_OK;
}

static batten_status write_note(batten_schema **field, const char *key, const bt_names *list,
                                batten_error *err) {
    BT_TRY(remove_notes(field, err));
    bt_vec note = {0};
    for (size_t i = 0; i < bt_names_count(list); i++) {
        batten_bytes text = bt_name_at(list, i);
        bt_vec_printf(&note, "%zu;", text.size);
        bt_vec_append(&note, text.data, text.size);
    }
    batten_bytes value = bt_vec_bytes(&note);
    batten_status status =
        note.failed ? bt_no_memory(err) : bt_metadata_set(field, key, &value, err);
    bt_vec_free(&note);
    return status;
}

/* Whether `whole` has each of `part`'s categories, and if `in_order`, in the same order. */
static bool includes(const bt_names *whole, const bt_names *part, bool in_order) {
    for (size_t i = 0, least = 0; i < bt_names_count(part); i++) {
        size_t place = bt_names_find(whole, bt_name_at(part, i));
        if (place == BT_NO_NAME || (in_order && place < least)) return false;
        least = place;
    }
    return true;
}

static bool lists_values(const bt_names *list, const batten_array *array, bt_span rows) {
    if (array->schema->type == BATTEN_TYPE_DICTIONARY) {
        const batten_array *entries = array->children[0];
        if (entries->length < rows.count &&
            lists_values(list, entries, (bt_span){0, entries->length}))
            return true;
    }
    char digits[INTEGER_TEXT_SIZE];
    batten_bytes text;
    for (int64_t row = rows.start; row < rows.start + rows.count; row++) {
        if (text_at(array, row, digits, &text) && bt_names_find(list, text) == BT_NO_NAME)
            return false;
    }
    return true;
}

/* One field of the rows that are added. `values` is NULL for a file. */
typedef struct added_field {
    const batten_schema *field;
    const batten_array *values;
    bt_span rows;
    const char *column;
} added_field;

static batten_status give_up_order(batten_schema **field, added_field added,
                                   const bt_addition *addition, batten_error *err) {
    bt_warning_add(addition->warning,
                   "field '%s': its rows do not share one ordered list of categories, so "
                   "to_pandas() and to_polars() give it unordered",
                   added.column);
    bool was_enum = key_of(*field) != KEYS[0];
    BT_TRY(remove_notes(field, err));
    if (addition->keeps_types && !was_enum)
        return bt_metadata_set(field, KEYS[0], &(batten_bytes){0}, err);
    batten_schema plan = **field, *unordered;
    plan.ordered = false;
    BT_TRY(bt_schema_new(&plan, &unordered, err));
    bt_release(*field);
    *field = unordered;
    return BATTEN_OK;
}

/* `theirs` is the list that the rows came with, which is empty if they had none. */
static batten_status reconcile(batten_schema **field, const bt_names *ours, const bt_names *theirs,
                               added_field added, const bt_addition *addition, batten_error *err) {
    const char *key = key_of(*field), *their_key = key_of(added.field);
    size_t count = bt_names_count(theirs);
    if (!key) {
        bool is_worth_noting = added.values && count > 0 && count <= MOST_NOTED;
        return is_worth_noting ? write_note(field, KEYS[0], theirs, err) : BATTEN_OK;
    }
    /* Values that were stored without their list read back as a dictionary in no special order. */
    bool may_be_shuffled = addition->is_rereading && count < bt_names_count(ours);
    if (includes(ours, theirs, !may_be_shuffled)) {
        bool are_listed = added.values ? lists_values(ours, added.values, added.rows)
                                       : their_key || key == KEYS[0];
        return are_listed ? BATTEN_OK : give_up_order(field, added, addition, err);
    }
    if (!includes(theirs, ours, true) ||
        (added.values && !lists_values(theirs, added.values, added.rows)))
        return give_up_order(field, added, addition, err);
    return write_note(field, their_key == key ? key : KEYS[0], theirs, err);
}

static batten_status combine_leaf(batten_schema **field, added_field added,
                                  const bt_addition *addition, batten_error *err) {
    if (added.field->type == BATTEN_TYPE_NULL) return BATTEN_OK;
    const batten_bytes *note = bt_schema_lookup(*field, KEYS[0]);
    if (note && note->size == 0)
        return addition->keeps_types ? BATTEN_OK : give_up_order(field, added, addition, err);
    if (!can_be_listed(*field) || !can_be_listed(added.field))
        return key_of(*field) ? give_up_order(field, added, addition, err) : BATTEN_OK;
    bt_names ours = {0}, theirs = {0};
    batten_status status;
    BT_TRY_OR_DONE(read_note(*field, &ours, err));
    /* Records are built under the writer's schema, so what that says of them is not their own. */
    if (addition->schema && key_of(added.field)) {
        BT_TRY_OR_DONE(read_note(added.field, &theirs, err));
    } else if (addition->schema && added.values && is_ordered_dictionary(added.field)) {
        BT_TRY_OR_DONE(read_entries(added.values->children[0], &theirs, err));
    }
    status = reconcile(field, &ours, &theirs, added, addition, err);
done:
    bt_names_free(&theirs);
    bt_names_free(&ours);
    return status;
}

/* The part of `parent` that child `index` of `field` receives. Its field is NULL if there is none.
 */
static added_field child_of(added_field parent, const batten_schema *field, size_t index) {
    const char *name = field->children[index]->name;
    if (field->type == BATTEN_TYPE_STRUCT) index = bt_find_child(parent.field, name, index);
    if (index >= parent.field->child_count) return (added_field){0};
    added_field child = {parent.field->children[index],
                         .column = parent.column ? parent.column : name};
    if (!parent.values) return child;
    child.values = parent.values->children[index];
    child.rows = bt_has_ordered_children(parent.field)
                     ? bt_array_child_rows(parent.values, parent.rows)
                     : (bt_span){0, child.values->length};
    return child;
}

static batten_status combine_field(batten_schema **field, added_field added,
                                   const bt_addition *addition, batten_error *err) {
    const batten_schema *old = *field;
    if (!added.field || !bt_has_categories(old)) return BATTEN_OK;
    if (added.column && (is_ordered_dictionary(old) || key_of(old)))
        return combine_leaf(field, added, addition, err);
    batten_schema **children = bt_alloc_zeroed(old->child_count, sizeof *children), *changed;
    batten_status status;
    bool is_same = true;
    BT_TRY_OR_DONE(children ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < old->child_count; i++) {
        children[i] = bt_retain(old->children[i]);
        BT_TRY_OR_DONE(combine_field(&children[i], child_of(added, old, i), addition, err));
        is_same &= children[i] == old->children[i];
    }
    if (!is_same)
        BT_TRY_OR_DONE(bt_schema_with_children(old, children, old->child_count, &changed, err));
    if (!is_same) *field = changed;
done:
    bt_schemas_free(children, old->child_count);
    if (*field != old) bt_release(old);
    return status;
}

batten_status bt_categories_combine(batten_schema **schema, const bt_addition *addition,
                                    batten_error *err) {
    const batten_array *rows = addition->rows;
    added_field added = {
        rows ? rows->schema : addition->schema, rows, {0, rows ? rows->length : 0}};
    return combine_field(schema, added, addition, err);
}

static bool has_list(const batten_schema *field) {
    const char *key = key_of(field);
    return key && bt_schema_lookup(field, key)->size > 0 && can_be_listed(field);
}

static batten_status as_dictionary(const batten_schema *field, batten_schema **out,
                                   batten_error *err) {
    batten_schema plain = {.type = bt_schema_decoded(field)->type, .nullable = true}, *values;
    if (bt_is_string(plain.type)) plain.type = BATTEN_TYPE_LARGE_STRING;
    BT_TRY(bt_schema_new(&plain, &values, err));
    batten_schema plan = *field;
    plan.type = BATTEN_TYPE_DICTIONARY;
    plan.index_type = BATTEN_TYPE_INT32;
    plan.ordered = true;
    plan.children = &values;
    plan.child_count = 1;
    batten_status status = bt_schema_new(&plan, out, err);
    bt_release(values);
    return status;
}

batten_status bt_categories_schema(const batten_schema *schema, batten_schema **out,
                                   batten_error *err) {
    *out = NULL;
    batten_schema **columns = bt_alloc_zeroed(schema->child_count, sizeof *columns);
    batten_status status;
    BT_TRY_OR_DONE(columns ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < schema->child_count; i++) {
        const batten_schema *field = schema->children[i];
        if (has_list(field)) BT_TRY_OR_DONE(as_dictionary(field, &columns[i], err));
        if (!has_list(field)) columns[i] = bt_retain(field);
    }
    status = bt_schema_with_children(schema, columns, schema->child_count, out, err);
done:
    bt_schemas_free(columns, schema->child_count);
    return status;
}

static batten_status entries_of(const bt_names *list, const batten_schema *type, batten_array **out,
                                batten_error *err) {
    batten_builder *builder;
    BT_TRY(batten_builder_new(&builder, err));
    for (size_t i = 0; i < bt_names_count(list); i++) {
        batten_bytes text = bt_name_at(list, i);
        if (bt_is_string(type->type)) {
            batten_builder_string_sized(builder, (const char *)text.data, text.size);
        } else {
            batten_builder_int(builder, strtoll((const char *)text.data, NULL, 10));
        }
    }
    batten_status status = batten_builder_finish(builder, type, out, err);
    batten_builder_free(builder);
    return status;
}

/* -1 for a null. */
static int64_t place_of(const bt_names *list, const batten_array *array, int64_t row) {
    char digits[INTEGER_TEXT_SIZE];
    batten_bytes text;
    size_t place = text_at(array, row, digits, &text) ? bt_names_find(list, text) : BT_NO_NAME;
    return place == BT_NO_NAME ? -1 : (int64_t)place;
}

/* Fills in the plan's indices and validity. A dictionary's entries are looked up once each. */
static batten_status find_indices(const bt_names *list, const batten_array *column,
                                  batten_array *plan, batten_error *err) {
    bool is_dictionary = column->schema->type == BATTEN_TYPE_DICTIONARY;
    int64_t count = is_dictionary ? column->children[0]->length : 0;
    size_t width = bt_value_width(plan->schema), length = (size_t)column->length;
    uint8_t *indices = bt_buffer_new(length * width, &plan->values);
    uint8_t *validity = bt_buffer_new_zeroed((length + 7) / 8, &plan->validity);
    int64_t *places = indices && validity ? bt_alloc_zeroed((size_t)count, sizeof *places) : NULL;
    if (!places) return bt_no_memory(err);
    for (int64_t i = 0; i < count; i++) places[i] = place_of(list, column->children[0], i);
    for (int64_t row = 0; row < column->length; row++) {
        if (is_dictionary && bt_array_is_null(column, row)) {
            bt_store_integer(indices, width, row, 0);
            continue;
        }
        int64_t place =
            is_dictionary ? places[bt_array_integer_at(column, row)] : place_of(list, column, row);
        bt_store_integer(indices, width, row, BT_MAX(place, 0));
        validity[row / 8] |= (uint8_t)((place >= 0) << row % 8);
    }
    bt_free(places);
    return BATTEN_OK;
}

static bool can_index(const batten_schema *dictionary, size_t count) {
    size_t bits = 8 * bt_value_width(dictionary) - bt_is_signed(dictionary->index_type);
    return bits >= 32 || count <= (size_t)1 << bits;
}

static batten_status encode_column(const batten_array *column, const batten_schema *field,
                                   batten_array **out, batten_error *err) {
    if (field->type != BATTEN_TYPE_DICTIONARY || !has_list(field))
        return bt_array_relabel(column, field, out, err);
    bt_names list = {0};
    batten_array *entries = NULL;
    batten_array plan = {field, column->length, .null_count = BT_COUNT_NULLS, .children = &entries};
    batten_status status;
    BT_TRY_OR_DONE(read_note(field, &list, err));
    if (can_index(field, bt_names_count(&list))) {
        BT_TRY_OR_DONE(entries_of(&list, bt_schema_decoded(field), &entries, err));
        BT_TRY_OR_DONE(find_indices(&list, column, &plan, err));
        status = bt_array_new(&plan, out, err);
    } else {
        status = bt_array_relabel(column, field, out, err);
    }
done:
    bt_array_plan_release(&plan);
    bt_release(entries);
    bt_names_free(&list);
    return status;
}

batten_status bt_categories_encode(const batten_array *rows, const batten_schema *schema,
                                   batten_array **out, batten_error *err) {
    *out = NULL;
    batten_array **columns = bt_alloc_zeroed(schema->child_count, sizeof *columns);
    batten_status status;
    BT_TRY_OR_DONE(columns ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < schema->child_count; i++) {
        batten_array *column;
        BT_TRY_OR_DONE(bt_array_child(rows, i, &column, err));
        status = encode_column(column, schema->children[i], &columns[i], err);
        bt_release(column);
        BT_TRY_OR_DONE(status);
    }
    status = bt_array_new(&(batten_array){schema, rows->length, .children = columns}, out, err);
done:
    bt_arrays_free(columns, schema->child_count);
    return status;
}
