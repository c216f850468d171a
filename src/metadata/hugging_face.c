#include "metadata/hugging_face.h"

#include <inttypes.h>

#include "array/trim.h"
#include "cast/cast.h"
#include "metadata/document.h"
#include "type/class.h"
#include "type/extension.h"

static const bt_json *features_of(const bt_document *note) {
    const bt_json *features = bt_json_get(bt_json_get(note->root, "info"), "features");
    return bt_json_type_of(features) == BT_JSON_OBJECT ? features : NULL;
}

/* NULL for the feature of a record, which is an object of its fields' features. */
static const char *kind_of(const bt_json *feature) {
    return bt_json_string(bt_json_get(feature, "_type"));
}

static bool is_kind(const bt_json *feature, const char *kind) {
    return kind_of(feature) && strcmp(kind_of(feature), kind) == 0;
}

/* The feature of a list's items, in any of the forms that the library has written; else NULL. */
static const bt_json *items_of(const bt_json *feature) {
    if (bt_json_type_of(feature) == BT_JSON_ARRAY) return bt_json_first(feature);
    return kind_of(feature) ? bt_json_get(feature, "feature") : NULL;
}

static const bt_json *innermost(const bt_json *feature) {
    while (items_of(feature)) feature = items_of(feature);
    return feature;
}

/* The library's name for a simple type, which is also Batten's. NULL for any other type. */
static const char *dtype_name(const batten_schema *field) {
    batten_type type = field->type;
    bool is_simple = type == BATTEN_TYPE_NULL || type == BATTEN_TYPE_BOOL || bt_is_integer(type) ||
                     bt_is_float(type) || bt_is_string(type);
    return is_simple ? bt_types[type].name : NULL;
}

static const char *element_name(const batten_schema *field) {
    int32_t depth;
    return dtype_name(bt_list_leaf(field, &depth));
}

/* The library reuses cached results for a file with a fingerprint that it has seen. */
static batten_status save(bt_document *note, batten_schema **schema, batten_error *err) {
    bt_document_remove(note, bt_json_get(note->root, "fingerprint"));
    return bt_document_save(note, schema, err);
}

batten_status bt_hugging_face_remove_fingerprint(batten_schema **schema, batten_error *err) {
    if (!bt_metadata_mentions(*schema, BT_HUGGING_FACE_KEY, "\"fingerprint\"")) return BATTEN_OK;
    bt_document note = bt_document_open(*schema, BT_HUGGING_FACE_KEY);
    return save(&note, schema, err);
}

/* Widening the elements of an ArrayND removes its extension type, which names their type. */
static batten_status restore_array_type(const batten_schema *was, batten_schema **field,
                                        batten_error *err) {
    if (!bt_is_array_nd(was) || bt_extension_name_of(*field) || !bt_is_list((*field)->type) ||
        !element_name(*field))
        return BATTEN_OK;
    BT_TRY(bt_metadata_copy_extension(was, field, err));
    bt_document type = bt_document_open(*field, BT_EXTENSION_METADATA_KEY);
    bt_document_quote(&type, element_name(*field));
    bt_document_replace(&type, bt_json_next(type.root, bt_json_first(type.root)), "");
    return bt_document_save(&type, field, err);
}

static bool revise_feature(bt_document *note, const bt_json *feature, const batten_schema *was,
                           const batten_schema *field);

/* A struct keeps its fields in their places as it widens, and new ones come last. */
static bool revise_record(bt_document *note, const bt_json *feature, const batten_schema *was,
                          const batten_schema *field) {
    for (size_t i = 0; i < field->child_count; i++) {
        const batten_schema *child = field->children[i];
        bool is_revised =
            i < was->child_count
                ? revise_feature(note, bt_json_get(feature, child->name), was->children[i], child)
                : dtype_name(child) != NULL;
        if (!is_revised) return false;
    }
    for (size_t i = was->child_count; i < field->child_count; i++) {
        bt_document_quote(note, field->children[i]->name);
        bt_vec_printf(&note->text, ":{\"_type\":\"Value\",\"dtype\":\"%s\"}%s",
                      dtype_name(field->children[i]), i + 1 < field->child_count ? "," : "");
    }
    if (was->child_count < field->child_count) bt_document_append(note, feature, "");
    return true;
}

/* Makes the feature that was written for `was` true of `field`. False if it cannot. */
static bool revise_feature(bt_document *note, const bt_json *feature, const batten_schema *was,
                           const batten_schema *field) {
    if (bt_schema_same_type(was, field)) return true;
    if (bt_is_array_nd(field) || (is_kind(feature, "Value") && dtype_name(field))) {
        bt_document_quote(note, element_name(field));
        bt_document_replace(note, bt_json_get(feature, "dtype"), "");
        return true;
    }
    if (!feature || was->type != field->type) return false;
    if (bt_is_list(field->type))
        return revise_feature(note, items_of(feature), was->children[0], field->children[0]);
    return field->type == BATTEN_TYPE_STRUCT && !kind_of(feature) &&
           revise_record(note, feature, was, field);
}

batten_status bt_hugging_face_revise(const batten_schema *before, batten_schema **schema,
                                     batten_error *err) {
    BT_TRY(bt_revise_changed_fields(before, schema, restore_array_type, err));
    bt_document note = bt_document_open(*schema, BT_HUGGING_FACE_KEY);
    const bt_json *features = features_of(&note);
    for (const bt_json *key = bt_json_first(features); key; key = bt_json_next(features, key)) {
        const char *name = bt_json_string(key);
        const bt_json *feature = bt_json_value_of(key);
        if (bt_keeps_type(before, *schema, name)) continue;
        const batten_schema *was = bt_field_named(before, name),
                            *is = bt_field_named(*schema, name);
        if (!was || !is || is_kind(feature, "Value") || !revise_feature(&note, feature, was, is))
            bt_document_remove(&note, feature);
    }
    return save(&note, schema, err);
}

/* Takes over the features of `given` for the columns that have none. */
batten_status bt_hugging_face_adopt(batten_schema **schema, const batten_schema *given,
                                    batten_error *err) {
    if (!bt_schema_lookup(given, BT_HUGGING_FACE_KEY)) return BATTEN_OK;
    batten_bytes empty = bt_text("{\"info\":{\"features\":{}}}");
    if (!bt_schema_lookup(*schema, BT_HUGGING_FACE_KEY))
        BT_TRY(bt_metadata_set(schema, BT_HUGGING_FACE_KEY, &empty, err));
    bt_document note = bt_document_open(*schema, BT_HUGGING_FACE_KEY);
    bt_document other = bt_document_open(given, BT_HUGGING_FACE_KEY);
    note.edits.failed |= other.edits.failed;
    const bt_json *held = features_of(&note), *offered = features_of(&other);
    for (const bt_json *key = bt_json_first(offered); key; key = bt_json_next(offered, key)) {
        const char *name = bt_json_string(key);
        if (!bt_keeps_type(given, *schema, name) || bt_json_get(held, name)) continue;
        bt_document_quote(&note, name);
        bt_vec_append_byte(&note.text, ':');
        bt_json_print(bt_json_value_of(key), &note.text);
        bt_document_append(&note, held, "");
    }
    bt_document_free(&other);
    return save(&note, schema, err);
}

/* Whether each label of `given` has the same name under `held`. */
static bool labels_agree(const bt_json *held, const bt_json *given) {
    held = innermost(held);
    given = innermost(given);
    if (is_kind(held, "ClassLabel") && is_kind(given, "ClassLabel")) {
        const bt_json *names = bt_json_get(held, "names"), *others = bt_json_get(given, "names");
        const bt_json *name = bt_json_first(names), *other = bt_json_first(others);
        for (; other && bt_json_equal(name, other); other = bt_json_next(others, other))
            name = bt_json_next(names, name);
        return !other;
    }
    if (kind_of(held) || kind_of(given) || bt_json_type_of(held) != BT_JSON_OBJECT) return true;
    for (const bt_json *key = bt_json_first(held); key; key = bt_json_next(held, key)) {
        const char *name = bt_json_string(key);
        if (name && !labels_agree(bt_json_value_of(key), bt_json_get(given, name))) return false;
    }
    return true;
}

static batten_status check_labels(const bt_json *feature, const batten_array *labels,
                                  const bt_path *path, batten_error *err) {
    int64_t count = (int64_t)bt_json_count(bt_json_get(feature, "names"));
    for (int64_t i = 0; count > 0 && bt_is_integer(labels->schema->type) && i < labels->length;
         i++) {
        int64_t label = bt_array_is_null(labels, i) ? -1 : bt_array_integer_at(labels, i);
        if (label < -1 || label >= count) { /* -1 stands for a row that has no label. */
            return bt_misfit(err, path,
                             "is a ClassLabel with %" PRId64 " names, and cannot take %" PRId64,
                             count, label);
        }
    }
    return BATTEN_OK;
}

/* The library reshapes all the elements at once, so one odd row would shift every later one. */
static batten_status check_shapes(const batten_array *lists, const bt_path *path,
                                  batten_error *err) {
    bt_tensor_type type;
    BT_TRY(bt_array_nd_type(lists->schema, &type, err));
    for (int32_t axis = 0; axis < type.rank; axis++, lists = lists->children[0]) {
        for (int64_t i = 0; type.shape[axis] >= 0 && i < lists->length; i++) {
            bool is_null = bt_array_is_null(lists, i);
            int64_t length = is_null ? 0 : bt_array_list_at(lists, i).count;
            if (length == type.shape[axis] || (is_null && axis == 0)) continue;
            return bt_misfit(err, path,
                             "is an Array%dD whose axis %d has length %" PRId64
                             ", and cannot take %" PRId64,
                             type.rank, axis, type.shape[axis], length);
        }
    }
    return BATTEN_OK;
}

/* `values` are trimmed. A list of records was once stored as a record of lists, so lists are
 * passed over on both sides. */
static batten_status check_values(const bt_json *feature, const batten_array *values,
                                  const bt_path *path, batten_error *err) {
    const batten_schema *field = values->schema;
    if (bt_is_array_nd(field)) return check_shapes(values, path, err);
    if (bt_is_list(field->type)) return check_values(feature, values->children[0], path, err);
    feature = innermost(feature);
    if (is_kind(feature, "ClassLabel")) return check_labels(feature, values, path, err);
    for (size_t i = 0; field->type == BATTEN_TYPE_STRUCT && i < field->child_count; i++) {
        const char *name = field->children[i]->name;
        BT_TRY(check_values(bt_json_get(feature, name), values->children[i], &(bt_path){path, name},
                            err));
    }
    return BATTEN_OK;
}

static batten_status check_column(const bt_json *feature, const batten_schema *field,
                                  const batten_array *rows, batten_error *err) {
    size_t index = bt_find_child(rows->schema, field->name, 0);
    if (index == SIZE_MAX) return BATTEN_OK;
    bt_path path = {NULL, field->name};
    batten_array *given, *stored = NULL, *trimmed = NULL;
    BT_TRY(batten_array_slice(rows->children[index], rows->offset, rows->length, &given, err));
    batten_status status;
    BT_TRY_OR_DONE(bt_field_cast(given, field, BT_ROUND_FLOATS, &path, &stored, err));
    BT_TRY_OR_DONE(bt_array_trim(stored, (bt_span){0, stored->length}, &trimmed, err));
    status = check_values(feature, trimmed, &path, err);
done:
    bt_release(trimmed);
    bt_release(stored);
    bt_release(given);
    return status;
}

static batten_status combine_column(bt_document *note, const bt_json *held, const bt_json *given,
                                    const batten_schema *field, const bt_addition *addition,
                                    batten_error *err) {
    if (bt_json_equal(held, given)) return BATTEN_OK; /* The library has vouched for the values. */
    if (labels_agree(held, given))
        return addition->rows ? check_column(held, field, addition->rows, err) : BATTEN_OK;
    if (addition->rows) {
        return bt_misfit(err, (&(bt_path){NULL, field->name}),
                         "is a ClassLabel, and cannot take labels that have other names");
    }
    bt_warning_add(addition->warning,
                   "the labels of column \"%s\" have other names here, so it is no ClassLabel",
                   field->name);
    bt_document_remove(note, held);
    return BATTEN_OK;
}

bool bt_hugging_face_limits_values(const batten_schema *schema) {
    return bt_metadata_mentions(schema, BT_HUGGING_FACE_KEY, "\"ClassLabel\"") ||
           bt_metadata_mentions(schema, BT_HUGGING_FACE_KEY, "\"shape\"");
}

batten_status bt_hugging_face_combine(batten_schema **schema, const bt_addition *addition,
                                      batten_error *err) {
    if (addition->rows && addition->schema)
        BT_TRY(bt_hugging_face_adopt(schema, addition->schema, err));
    if (!bt_schema_lookup(*schema, BT_HUGGING_FACE_KEY)) return BATTEN_OK;
    bt_document note = bt_document_open(*schema, BT_HUGGING_FACE_KEY);
    bt_document other = bt_document_open(addition->schema, BT_HUGGING_FACE_KEY);
    note.edits.failed |= other.edits.failed;
    const bt_json *held = bt_hugging_face_limits_values(*schema) ? features_of(&note) : NULL;
    batten_status status = BATTEN_OK;
    for (const bt_json *key = bt_json_first(held); key && status == BATTEN_OK;
         key = bt_json_next(held, key)) {
        const batten_schema *field = bt_field_named(*schema, bt_json_string(key));
        if (!field) continue;
        status =
            combine_column(&note, bt_json_value_of(key),
                           bt_json_get(features_of(&other), field->name), field, addition, err);
    }
    bt_document_free(&other);
    if (status == BATTEN_OK) return save(&note, schema, err);
    bt_document_free(&note);
    return status;
}
