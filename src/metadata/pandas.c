#include "metadata/pandas.h"

#include <inttypes.h>

#include "metadata/document.h"

static const char KEY[] = "pandas";

/* Whether pandas would cast the field to another number type. NumPy's dtypes cause no cast. */
static bool names_other_number(const char *dtype, const batten_schema *field) {
    static const struct {
        const char *masked, *arrow_backed;
    } names[] = {
        [BATTEN_TYPE_INT8] = {"Int8", "int8[pyarrow]"},
        [BATTEN_TYPE_INT16] = {"Int16", "int16[pyarrow]"},
        [BATTEN_TYPE_INT32] = {"Int32", "int32[pyarrow]"},
        [BATTEN_TYPE_INT64] = {"Int64", "int64[pyarrow]"},
        [BATTEN_TYPE_UINT8] = {"UInt8", "uint8[pyarrow]"},
        [BATTEN_TYPE_UINT16] = {"UInt16", "uint16[pyarrow]"},
        [BATTEN_TYPE_UINT32] = {"UInt32", "uint32[pyarrow]"},
        [BATTEN_TYPE_UINT64] = {"UInt64", "uint64[pyarrow]"},
        [BATTEN_TYPE_FLOAT16] = {"Float16", "halffloat[pyarrow]"},
        [BATTEN_TYPE_FLOAT32] = {"Float32", "float[pyarrow]"},
        [BATTEN_TYPE_FLOAT64] = {"Float64", "double[pyarrow]"},
    };
    for (size_t type = BATTEN_TYPE_INT8; dtype && type < BT_COUNT_OF(names); type++) {
        if (strcmp(dtype, names[type].masked) == 0 || strcmp(dtype, names[type].arrow_backed) == 0)
            return field->type != type;
    }
    return false;
}

/* pandas converts all column labels to the kind that is noted, such as integers or tuples. */
static void allow_text_labels(bt_document *note) {
    const bt_json *levels = bt_json_get(note->root, "column_indexes");
    batten_bytes kind = bt_json_text(bt_json_get(bt_json_first(levels), "pandas_type"));
    size_t count = bt_json_count(levels);
    if (count > 1 || (count == 1 && !bt_bytes_equal(kind, bt_text("unicode"))))
        bt_document_replace(note, levels, "[]");
}

/* The column that an entry of "columns" describes. */
static const char *column_of(const bt_json *entry) {
    const bt_json *stored_name = bt_json_get(entry, "field_name");
    return bt_json_string(stored_name ? stored_name : bt_json_get(entry, "name"));
}

batten_status bt_pandas_revise(const batten_schema *before, batten_schema **schema,
                               batten_error *err) {
    bt_document note = bt_document_open(*schema, KEY);
    const bt_json *columns = bt_json_get(note.root, "columns");
    size_t described = 0;
    for (const bt_json *entry = bt_json_first(columns); entry;
         entry = bt_json_next(columns, entry)) {
        const char *name = column_of(entry);
        const batten_schema *field = bt_field_named(*schema, name);
        if (!field) continue;
        described++;
        /* pandas casts a column to the dtype that is noted for it, unless that is "object". */
        const bt_json *dtype = bt_json_get(entry, "numpy_type");
        if (!bt_keeps_type(before, *schema, name) ||
            names_other_number(bt_json_string(dtype), field))
            bt_document_replace(&note, dtype, "\"object\"");
    }
    if (described < (*schema)->child_count) allow_text_labels(&note);

    /* A later column of a dropped one's name must not become the index. */
    const bt_json *index = bt_json_get(note.root, "index_columns");
    for (const bt_json *level = bt_json_first(index); level; level = bt_json_next(index, level)) {
        const char *name = bt_json_string(level);
        if (name && !(bt_field_named(before, name) && bt_field_named(*schema, name)))
            bt_document_remove(&note, level);
    }
    return bt_document_save(&note, schema, err);
}

/* Without a column's entry, pandas reads integers with nulls as floats, for one. */
batten_status bt_pandas_adopt(batten_schema **schema, const batten_schema *added,
                              batten_error *err) {
    bt_document note = bt_document_open(*schema, KEY), theirs = bt_document_open(added, KEY);
    const bt_json *columns = bt_json_get(note.root, "columns");
    const bt_json *offered = bt_json_get(theirs.root, "columns");
    bool can_adopt = bt_json_type_of(columns) == BT_JSON_ARRAY && offered;
    size_t count = 0;
    /* An entry that a dropped column left behind gives way. The whole list is written again. */
    for (int side = 0; can_adopt && side < 2; side++) {
        const bt_json *list = side == 0 ? columns : offered;
        for (const bt_json *entry = bt_json_first(list); entry; entry = bt_json_next(list, entry)) {
            const char *name = column_of(entry);
            bool is_added = bt_field_named(added, name) != NULL;
            bool is_labelled = bt_json_string(bt_json_get(entry, "name")) != NULL;
            if (side == 0 ? is_added : !is_added || !is_labelled) continue;
            bt_vec_printf(&note.text, count++ == 0 ? "[" : ", ");
            bt_json_print(entry, &note.text);
        }
    }
    if (count > 0) bt_document_replace(&note, columns, "]");
    if (count > 0) allow_text_labels(&note);
    note.edits.failed |= theirs.edits.failed;
    bt_document_free(&theirs);
    return bt_document_save(&note, schema, err);
}

/* Spares every slice of an ordinary pandas file the parsing of a note on all its columns. */
static bool may_have_labels(const batten_schema *schema) {
    static const char usual[] =
        "{\"index_columns\": [{\"kind\": \"range\", \"name\": null, \"start\": 0, \"stop\": ";
    const batten_bytes *note = bt_schema_lookup(schema, KEY);
    if (!note) return false;
    const char *text = (const char *)note->data;
    if (!bt_bytes_start_with(*note, bt_text(usual))) return strstr(text, "\"range\"") != NULL;
    text += strlen(usual);
    return !bt_bytes_start_with(bt_text(text + strspn(text, "0123456789")),
                                bt_text(", \"step\": 1}"));
}

/* The entry of a range that says more than the rows' own numbers do, or NULL. */
static const bt_json *find_range(const bt_document *note, bt_range_index *out) {
    const bt_json *entry = bt_json_first(bt_json_get(note->root, "index_columns"));
    int64_t stop, span;
    if (!bt_json_int64(bt_json_get(entry, "start"), &out->start) ||
        !bt_json_int64(bt_json_get(entry, "step"), &out->step) ||
        !bt_json_int64(bt_json_get(entry, "stop"), &stop) || out->step == 0 ||
        __builtin_sub_overflow(stop, out->start, &span) || span == INT64_MIN) {
        return NULL;
    }
    out->length = (span > 0) == (out->step > 0) ? span / out->step + (span % out->step != 0) : 0;
    return out->start != 0 || out->step != 1 || bt_json_get(entry, "name") ? entry : NULL;
}

batten_status bt_pandas_range(const batten_schema *schema, bt_range_index *out, bool *found,
                              batten_error *err) {
    bt_document note = bt_document_open(may_have_labels(schema) ? schema : NULL, KEY);
    *found = find_range(&note, out) != NULL;
    batten_status status = bt_vec_check(&note.edits, err);
    bt_document_free(&note);
    return status;
}

/* Whether the rows are one more batch of the table that the range was written for. */
static bool is_covered(const batten_schema *schema, bt_range_index range,
                       const bt_addition *addition) {
    if (!addition->schema || !addition->rows || addition->follows_commit) return false;
    const batten_bytes *theirs = bt_schema_lookup(addition->schema, KEY);
    bool is_first = addition->rows_before == 0;
    return is_first || (theirs && bt_bytes_equal(*theirs, *bt_schema_lookup(schema, KEY)) &&
                        addition->rows->length <= range.length - addition->rows_before);
}

batten_status bt_pandas_combine(batten_schema **schema, const bt_addition *addition,
                                batten_error *err) {
    if (!may_have_labels(*schema)) return BATTEN_OK;
    bt_document note = bt_document_open(*schema, KEY);
    bt_range_index range;
    const bt_json *entry = find_range(&note, &range);
    if (entry && !is_covered(*schema, range, addition)) {
        bt_document_remove(&note, entry);
        bt_warning_add(addition->warning,
                       "pandas' index, a range of %" PRId64 " labels from %" PRId64
                       ", does not cover "
                       "the other rows and is left out (reset_index() would store it as a column)",
                       range.length, range.start);
    }
    return bt_document_save(&note, schema, err);
}

static void set_number(bt_document *note, const bt_json *entry, const char *key, int64_t number) {
    bt_vec_printf(&note->text, "%" PRId64, number);
    bt_document_replace(note, bt_json_get(entry, key), "");
}

batten_status bt_pandas_keep_rows(batten_schema **schema, int64_t total, int64_t start,
                                  int64_t count, int64_t step, batten_error *err) {
    if (!may_have_labels(*schema) || (count == total && step == 1)) return BATTEN_OK;
    bt_document note = bt_document_open(*schema, KEY);
    bt_range_index range;
    const bt_json *entry = find_range(&note, &range);
    int64_t first, stride, stop;
    if (entry && range.length == total && step != 0 && bt_multiply(start, range.step, &first) &&
        bt_add(first, range.start, &first) && bt_multiply(step, range.step, &stride) &&
        bt_multiply(count, stride, &stop) && bt_add(stop, first, &stop)) {
        set_number(&note, entry, "start", first);
        set_number(&note, entry, "stop", stop);
        set_number(&note, entry, "step", stride);
    } else if (entry) {
        /* An empty range labels no row, and still shows that there were labels. */
        set_number(&note, entry, "stop", range.start);
    }
    return bt_document_save(&note, schema, err);
}

static batten_status add_int64_column(batten_schema **schema, const char *name, batten_error *err) {
    const batten_schema *old = *schema;
    batten_schema plan = {.name = name, .type = BATTEN_TYPE_INT64, .nullable = true};
    batten_schema *column, *wider;
    BT_TRY(bt_schema_new(&plan, &column, err));
    bt_vec columns = {0};
    bt_vec_append(&columns, old->children, old->child_count * sizeof column);
    bt_vec_append(&columns, &column, sizeof column);
    batten_status status;
    BT_TRY_OR_DONE(bt_vec_check(&columns, err));
    BT_TRY_OR_DONE(bt_schema_with_children(old, BT_VEC_ITEMS(&columns, batten_schema *),
                                           old->child_count + 1, &wider, err));
    bt_release(old);
    *schema = wider;
done:
    bt_vec_free(&columns);
    bt_release(column);
    return status;
}

batten_status bt_pandas_add_index_column(batten_schema **schema, batten_error *err) {
    bt_document note = bt_document_open(*schema, KEY);
    bt_range_index range;
    const bt_json *entry = find_range(&note, &range), *label = bt_json_get(entry, "name");
    const char *name = bt_json_string(label);
    if (!name || bt_field_named(*schema, name)) name = "__index_level_0__"; /* As in pyarrow. */

    bt_document_quote(&note, name);
    bt_document_replace(&note, entry, "");
    bt_vec_printf(&note.text, "{\"field_name\": ");
    bt_document_quote(&note, name);
    bt_vec_printf(&note.text, ", \"name\": %s", label ? "" : "null");
    if (label) bt_json_print(label, &note.text);
    bt_document_append(
        &note, bt_json_get(note.root, "columns"),
        ", \"pandas_type\": \"int64\", \"numpy_type\": \"int64\", \"metadata\": null}");
    batten_status status = add_int64_column(schema, name, err);
    if (status == BATTEN_OK) return bt_document_save(&note, schema, err);
    bt_document_free(&note);
    return status;
}
