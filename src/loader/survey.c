#include "loader/survey.h"

#include "base/interrupt.h"
#include "batten/value.h"
#include "dataset/read/query.h"
#include "type/class.h"

/* Lists that differ mostly do so at once, so the reads start small and double. */
enum { UNKNOWN = -1, FIRST_READ_ROWS = 64 };

typedef enum subject { NULLS, LISTS, TENSORS } subject;

/* A column that keeps its form until a sample shows otherwise. */
typedef struct question {
    batten_loader_column *column;
    subject about;
    bt_fields fields;      /* Just the column, or just the shapes of its tensors. */
    bt_struct_path place;  /* Of that field. */
    batten_schema *schema; /* Of that field as a column. */
    int64_t read_rows;
    int64_t rank, shape[BATTEN_MAX_RANK];
} question;

static bool has_fixed_shape(const batten_schema *field) {
    for (; bt_class_of(field) == BT_CLASS_LIST; field = field->children[0]) {
        if (field->type != BATTEN_TYPE_FIXED_LIST) return false;
    }
    return bt_class_of(field) != BT_CLASS_TENSOR || field->type == BATTEN_TYPE_FIXED_LIST;
}

/* The child on the way to a column's elements, or SIZE_MAX if `field` is that of the elements. */
static size_t child_with_elements(const batten_schema *field) {
    bt_class class = bt_class_of(field);
    if (class != BT_CLASS_LIST && class != BT_CLASS_TENSOR) return SIZE_MAX;
    return field->type == BATTEN_TYPE_STRUCT ? bt_tensor_data_child(field) : 0;
}

/* Whether the column's type allows a null that its batches would have to mask. A null list or
 * tensor is one only if it has a fixed size, since others are padded or make the column ragged. */
static bool may_need_mask(const batten_loader_column *column) {
    bool masks_lists = column->form == BATTEN_FORM_STACKED && has_fixed_shape(column->schema);
    for (const batten_schema *field = column->schema;;) {
        const batten_schema *decoded = bt_schema_decoded(field);
        size_t child = child_with_elements(decoded);
        if (field->nullable && (masks_lists || child == SIZE_MAX)) return true;
        if (child == SIZE_MAX) return false;
        field = decoded->children[child];
    }
}

static batten_status add_question(const batten_schema *rows, batten_loader_column *column,
                                  subject about, int32_t levels, bt_vec *questions,
                                  batten_error *err) {
    bool is_tensor = about == TENSORS;
    const char *names[BATTEN_MAX_DEPTH];
    batten_field_path path = {names, column->path.depth};
    memcpy((void *)names, (const void *)column->path.names, path.depth * sizeof *names);
    if (is_tensor)
        names[path.depth++] = column->schema->children[!bt_tensor_data_child(column->schema)]->name;
    question *made = (void *)bt_vec_extend(questions, sizeof *made);
    if (!made) return bt_no_memory(err);
    *made = (question){column, about, .place = bt_only_field(path.depth),
                       .read_rows = FIRST_READ_ROWS, .rank = is_tensor ? UNKNOWN : levels};
    for (int i = 0; i < BATTEN_MAX_RANK; i++) made->shape[i] = UNKNOWN;
    BT_TRY(bt_fields_select(rows, &path, 1, &made->fields, err));
    made->fields.prefers_views = true;
    return bt_unwrap_schema(made->fields.schema, made->place, &made->schema, err);
}

/* Each of these adds a question, unless the column's type answers it. */
typedef batten_status asker(const batten_schema *rows, batten_loader_column *column,
                            bt_vec *questions, batten_error *err);

static batten_status ask_about_shapes(const batten_schema *rows, batten_loader_column *column,
                                      bt_vec *questions, batten_error *err) {
    int32_t levels;
    bool is_tensor = bt_tensor_form_of(bt_list_leaf(column->schema, &levels)) != BT_TENSOR_NONE;
    if (column->form != BATTEN_FORM_STACKED) return BATTEN_OK;
    if (levels >= BATTEN_MAX_RANK) {
        column->form = BATTEN_FORM_RAGGED;
        return BATTEN_OK;
    }
    if (has_fixed_shape(column->schema)) return BATTEN_OK;
    return add_question(rows, column, is_tensor ? TENSORS : LISTS, levels, questions, err);
}

static bool is_unmasked(batten_form form) {
    return form == BATTEN_FORM_STACKED || form == BATTEN_FORM_PADDED;
}

static batten_status ask_about_nulls(const batten_schema *rows, batten_loader_column *column,
                                     bt_vec *questions, batten_error *err) {
    if (!is_unmasked(column->form) || !may_need_mask(column)) return BATTEN_OK;
    return add_question(rows, column, NULLS, 0, questions, err);
}

static bool agrees(int64_t *known, int64_t seen) {
    if (*known == UNKNOWN) *known = seen;
    return *known == seen;
}

static bool lists_agree(question *self, int64_t axis, bt_run lists) {
    for (int64_t i = 0; i < lists.count; i++) {
        int64_t index = lists.start + i;
        const batten_array *array = bt_array_resolve(lists.array, &index);
        if (bt_array_is_null(array, index)) return false;
        bt_span items = bt_array_list_at(array, index);
        if (!agrees(&self->shape[axis], items.count)) return false;
        bt_run inner = {array->children[0], items.start, items.count};
        if (axis + 1 < self->rank && !lists_agree(self, axis + 1, inner)) return false;
    }
    return true;
}

/* Only tensors of one rank, and not 0, can be ragged. So this looks on after two shapes differ. */
static batten_form form_of_tensors(question *self, bt_run shapes) {
    batten_form form = self->column->form;
    for (int64_t i = 0; i < shapes.count; i++) {
        batten_value shape = batten_array_at(shapes.array, shapes.start + i);
        if (batten_value_is_null(shape)) {
            form = BATTEN_FORM_RAGGED;
            continue;
        }
        int64_t rank = batten_value_length(shape);
        if (rank >= BATTEN_MAX_RANK || !agrees(&self->rank, rank)) return BATTEN_FORM_VALUES;
        for (int64_t axis = 0; axis < rank; axis++) {
            if (!agrees(&self->shape[axis], batten_value_int(batten_value_item(shape, axis))))
                form = BATTEN_FORM_RAGGED;
        }
    }
    return form == BATTEN_FORM_RAGGED && self->rank == 0 ? BATTEN_FORM_VALUES : form;
}

static bool may_hold_nulls(const batten_array *array) {
    bool found = array->null_count > 0 || bt_is_encoded(array->schema);
    for (size_t i = 0; i < array->schema->child_count && !found; i++)
        found = may_hold_nulls(array->children[i]);
    return found;
}

static bool needs_mask(bt_run values, bool is_padded) {
    if (!may_hold_nulls(values.array)) return false;
    for (int64_t i = 0; i < values.count; i++) {
        int64_t index = values.start + i;
        const batten_array *array = bt_array_resolve(values.array, &index);
        size_t child = child_with_elements(array->schema);
        if (bt_array_is_null(array, index)) {
            if (child == SIZE_MAX || !is_padded) return true;
        } else if (child != SIZE_MAX) {
            bt_span inner = array->schema->type == BATTEN_TYPE_STRUCT
                                ? (bt_span){array->offset + index, 1}
                                : bt_array_list_at(array, index);
            if (needs_mask((bt_run){array->children[child], inner.start, inner.count}, is_padded))
                return true;
        }
    }
    return false;
}

static bool is_open(const question *self) {
    batten_form form = self->column->form;
    return is_unmasked(form) || (self->about == TENSORS && form == BATTEN_FORM_RAGGED);
}

static void look_at(question *self, bt_run values) {
    batten_form *form = &self->column->form;
    if (self->about == TENSORS) {
        *form = form_of_tensors(self, values);
    } else if (self->about == LISTS) {
        if (!lists_agree(self, 0, values)) *form = BATTEN_FORM_RAGGED;
    } else if (*form == BATTEN_FORM_PADDED) {
        if (needs_mask(values, true)) *form = BATTEN_FORM_PADDED_MASKED;
    } else if (needs_mask(values, false)) {
        *form = BATTEN_FORM_MASKED;
    }
}

static batten_status read_and_look(question *self, const batten_dataset *dataset,
                                   const bt_samples *samples, bt_span rows, batten_error *err) {
    bt_vec spans = {0};
    bt_array_list arrays = {0};
    batten_status status;
    bt_samples_within(samples, rows, &spans);
    BT_TRY_OR_DONE(bt_vec_check(&spans, err));
    /* It is no scan, so the first epoch finds the pages in the cache, and already checked. */
    BT_TRY_OR_DONE(bt_read_spans(dataset, &self->fields, BT_VEC_ITEMS(&spans, bt_span),
                                 BT_VEC_COUNT(&spans, bt_span), false, &arrays, err));
    for (size_t i = 0; i < arrays.count && is_open(self); i++) {
        batten_array *values;
        BT_TRY_OR_DONE(bt_unwrap_array(arrays.items[i], self->place, self->schema, &values, err));
        look_at(self, (bt_run){values, 0, values->length});
        batten_array_release(values);
    }
done:
    bt_array_list_free(&arrays);
    bt_vec_free(&spans);
    return status;
}

/* Sets `*out` if the batch's statistics show that the field has no null at any level. */
static batten_status is_known_not_null(const bt_reader *reader, int64_t batch,
                                       batten_field_path path, bool *out, batten_error *err) {
    size_t children[BATTEN_MAX_DEPTH];
    const batten_schema *field = reader->schema;
    size_t depth = 0;
    for (size_t named = 0; named < path.depth; field = field->children[children[depth++]]) {
        children[depth] = 0;
        if (bt_is_list(field->type)) continue;
        if (field->type != BATTEN_TYPE_STRUCT) return BATTEN_OK;
        children[depth] = bt_find_child(field, path.names[named++], 0);
        if (children[depth] == SIZE_MAX) return BATTEN_OK;
    }
    while (!bt_is_encoded(field) && child_with_elements(field) != SIZE_MAX) {
        children[depth] = child_with_elements(field);
        field = field->children[children[depth++]];
    }
    if (!reader->ops->zones || field->child_count > 0) return BATTEN_OK;
    bt_zones zones = {0};
    batten_status status =
        reader->ops->zones(reader, batch, (bt_field_path){depth, children}, false, &zones, err);
    *out = status == BATTEN_OK && zones.count == 1 && bt_load_i64(zones.null_counts.data) == 0;
    bt_zones_release(&zones);
    return status;
}

static batten_status survey_batch(question *self, const bt_opened *file, int64_t batch,
                                  const bt_samples *samples, batten_error *err) {
    bool is_answered = !is_open(self);
    if (!is_answered && self->about == NULLS) {
        BT_TRY(bt_in_file(
            is_known_not_null(file->reader, batch, self->column->path, &is_answered, err),
            bt_opened_location(file).path, err));
    }
    if (is_answered) return BATTEN_OK;
    uint64_t row_size;
    BT_TRY(bt_fields_row_size(file, &self->fields, batch, &row_size, err));
    int64_t most = (int64_t)(BT_SCAN_BUDGET / BT_MAX(row_size, sizeof(bt_run))) + 1;
    for (bt_span rest = bt_opened_batch_rows(file, batch); rest.count > 0 && is_open(self);) {
        bt_span rows = {rest.start, BT_MIN(rest.count, BT_MIN(self->read_rows, most))};
        BT_TRY(bt_check_interrupt(err));
        BT_TRY(read_and_look(self, file->dataset, samples, rows, err));
        self->read_rows = 2 * BT_MIN(self->read_rows, most);
        rest = (bt_span){bt_span_end(rows), rest.count - rows.count};
    }
    return BATTEN_OK;
}

/* Puts all questions to the batch that holds `*row`, and moves that past it. */
static batten_status survey_next(const batten_dataset *dataset, const bt_samples *samples,
                                 question *questions, size_t count, int64_t *row,
                                 batten_error *err) {
    bt_opened file;
    BT_TRY(bt_check_interrupt(err));
    BT_TRY(bt_open_row(dataset, *row, &file, err));
    int64_t batch = bt_reader_batch_of(file.reader, *row - file.shift);
    batten_status status = bt_reader_check_row_count(file.reader, err);
    for (size_t i = 0; i < count && status == BATTEN_OK; i++)
        status = survey_batch(&questions[i], &file, batch, samples, err);
    *row = bt_span_end(bt_opened_batch_rows(&file, batch));
    bt_opened_release(&file);
    return status;
}

static batten_status survey(const batten_dataset *dataset, const bt_samples *samples, asker *ask,
                            bt_batch_fields *fields, batten_error *err) {
    bt_vec asked = {0};
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < bt_batch_field_count(fields) && status == BATTEN_OK; i++)
        status = ask(dataset->schema, &bt_batch_field_at(fields, i)->column, &asked, err);
    question *questions = BT_VEC_ITEMS(&asked, question);
    size_t count = BT_VEC_COUNT(&asked, question), first = 0;
    for (int64_t row = 0; status == BATTEN_OK && first < count;) {
        row = bt_next_sample_row(samples, row, dataset->rows);
        if (row == dataset->rows) break;
        status = survey_next(dataset, samples, questions + first, count - first, &row, err);
        while (first < count && !is_open(&questions[first])) first++;
    }
    for (size_t i = 0; i < count; i++) {
        bt_fields_free(&questions[i].fields);
        batten_schema_release(questions[i].schema);
    }
    bt_vec_free(&asked);
    return status;
}

batten_status bt_survey(const batten_dataset *dataset, const bt_samples *samples,
                        bt_batch_fields *fields, batten_error *err) {
    BT_TRY(survey(dataset, samples, ask_about_shapes, fields, err));
    return survey(dataset, samples, ask_about_nulls, fields, err);
}
