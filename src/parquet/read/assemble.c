#include "parquet/read/assemble.h"

#include <inttypes.h>

#include "array/take.h"

static size_t projected_count(const bt_pq_field *field, const bt_projection *projection) {
    if (field->child_count == 0) return 0;
    return projection ? projection->count : field->schema->child_count;
}

static bt_kept_child projected_child(const bt_projection *projection, size_t index) {
    return projection ? projection->children[index] : (bt_kept_child){index, NULL};
}

size_t bt_pq_list_columns(const bt_pq_field *field, const bt_projection *projection, size_t *out) {
    size_t children = projected_count(field, projection), count = 0;
    for (size_t i = 0; i < children; i++) {
        bt_kept_child kept = projected_child(projection, i);
        count +=
            bt_pq_list_columns(&field->children[kept.child], kept.within, out ? out + count : NULL);
    }
    if (count > 0 || !field->parent || field->node->column_count == 0) return count;
    /* A leaf, or a struct whose children are not wanted but whose nulls are. */
    if (out) *out = field->node->first_column;
    return 1;
}

typedef struct assembly {
    const bt_pq_metadata *metadata;
    bt_pq_decoded *const *next;
    bt_pq_budget *budget;
    batten_error *err;
} assembly;

static batten_status in_column(batten_status status, const assembly *state,
                               const bt_pq_decoded *decoded) {
    size_t column = bt_pq_leaf_nesting(decoded)->field->node->first_column;
    return bt_pq_in_column(status, &state->metadata->columns[column], state->err);
}

static bool same_validity(const bt_pq_nesting *a, const bt_pq_nesting *b) {
    if (!a->validity.data || !b->validity.data) {
        const uint8_t *either = a->validity.data ? a->validity.data : b->validity.data;
        return !either || bt_bits_run(either, 0, a->length, true) == a->length;
    }
    bool same = memcmp(a->validity.data, b->validity.data, (size_t)a->length / 8) == 0;
    for (int64_t i = a->length / 8 * 8; i < a->length; i++) {
        same &= bt_bit(a->validity.data, i) == bt_bit(b->validity.data, i);
    }
    return same;
}

/* Sibling columns each store the lists and nulls of their common parents. The first column's are
 * used, so the others must agree with them. */
static batten_status check_agreement(const assembly *state, const bt_pq_decoded *first,
                                     size_t depth) {
    const bt_pq_decoded *other = *state->next;
    for (size_t i = 0; i < depth; i++) {
        const bt_pq_nesting *a = &first->nesting[i], *b = &other->nesting[i];
        if (a->length != b->length || !same_validity(a, b) ||
            !bt_bytes_equal(bt_buffer_bytes(&a->offsets), bt_buffer_bytes(&b->offsets))) {
            return in_column(
                bt_corrupt(state->err, "its levels disagree with those of its sibling"), state,
                other);
        }
    }
    return BATTEN_OK;
}

static batten_status as_list_view(batten_array plan, const bt_pq_nesting *nesting,
                                  batten_array **out, batten_error *err) {
    uint8_t *sizes = bt_buffer_new((size_t)nesting->length * nesting->offset_width, &plan.values);
    if (!sizes) return bt_no_memory(err);
    for (int64_t i = 0; i < nesting->length; i++) {
        bt_store_integer(sizes, nesting->offset_width, i,
                         bt_pq_offset_at(nesting, i + 1) - bt_pq_offset_at(nesting, i));
    }
    batten_status status = bt_array_new(&plan, out, err);
    bt_buffer_release(&plan.values);
    return status;
}

/* About the bytes of one null value, which for a fixed-size list can be as large as the schema
 * claims. */
static double null_size(const batten_schema *schema) {
    double size = (double)(bt_value_width(schema) + bt_offset_width(schema)) + 0.125;
    double each = schema->type == BATTEN_TYPE_FIXED_LIST ? schema->fixed_size
                                                         : schema->type == BATTEN_TYPE_STRUCT;
    for (size_t i = 0; i < schema->child_count; i++) size += each * null_size(schema->children[i]);
    return size;
}

/* Parquet stores no elements for a null list, and a fixed list has them all the same. */
static batten_status pad_elements(const assembly *state, const batten_schema *schema,
                                  const bt_pq_nesting *nesting, batten_array **elements) {
    int64_t size = schema->fixed_size, missing = 0;
    for (int64_t i = 0; i < nesting->length; i++) {
        int64_t count = bt_pq_offset_at(nesting, i + 1) - bt_pq_offset_at(nesting, i);
        if (count == size) continue;
        if (count > 0 || !nesting->validity.data || bt_bit(nesting->validity.data, i)) {
            return bt_corrupt(state->err,
                              "a list has %" PRId64 " elements, where its type has %" PRId64, count,
                              size);
        }
        missing++;
    }
    if (missing == 0) return BATTEN_OK;
    BT_TRY(bt_pq_spend(state->budget, (uint64_t)BT_MIN((double)missing * null_size(schema), 1e19),
                       state->err));
    bt_vec runs = {0};
    for (int64_t i = 0, count; i < nesting->length; i += count) {
        bool is_valid = bt_bit(nesting->validity.data, i);
        count = bt_bits_run(nesting->validity.data, i, nesting->length - i, is_valid);
        bt_run run = {is_valid ? *elements : NULL, bt_pq_offset_at(nesting, i), count * size};
        bt_vec_append(&runs, &run, sizeof run);
    }
    batten_array *padded = NULL;
    batten_status status = bt_vec_check(&runs, state->err);
    if (status == BATTEN_OK) {
        status = bt_array_take(schema->children[0], BT_VEC_ITEMS(&runs, bt_run),
                               BT_VEC_COUNT(&runs, bt_run), &padded, state->err);
    }
    bt_vec_free(&runs);
    bt_release(*elements);
    *elements = padded;
    return status;
}

static batten_status make_parent(const assembly *state, const batten_schema *schema,
                                 const bt_pq_nesting *nesting, batten_array **children,
                                 batten_array **out) {
    batten_array plan = {schema, nesting->length, .null_count = BT_COUNT_NULLS,
                         .children = children};
    if (schema->nullable) plan.validity = nesting->validity;
    if (schema->type == BATTEN_TYPE_FIXED_LIST) {
        BT_TRY(pad_elements(state, schema, nesting, children));
    } else {
        plan.offsets = nesting->offsets;
    }
    if (bt_layout_of(schema) == BT_LAYOUT_LIST_VIEW)
        return as_list_view(plan, nesting, out, state->err);
    return bt_array_new(&plan, out, state->err);
}

/* A group with no columns stores nothing. It reads as null where it may be, and otherwise as empty.
 */
static batten_status make_columnless(const batten_schema *schema, int64_t length,
                                     batten_array **out, batten_error *err) {
    batten_array *nulls;
    BT_TRY(bt_array_of_nulls(schema, length, &nulls, err));
    batten_array plan = *nulls;
    if (!schema->nullable) {
        plan.validity = (bt_buffer){0};
        plan.null_count = 0;
    }
    batten_status status = bt_array_new(&plan, out, err);
    bt_release(nulls);
    return status;
}

/* Makes the array of one field, and uses up its columns. `parent` is the nesting of the field above
 * it, and `depth` is 0 for a top-level field. */
static batten_status assemble_field(assembly *state, const bt_pq_field *field,
                                    const bt_projection *projection, const batten_schema *schema,
                                    const bt_pq_nesting *parent, size_t depth, batten_array **out);

static batten_status assemble_group(assembly *state, const bt_pq_field *field,
                                    const bt_projection *projection, const batten_schema *schema,
                                    const bt_pq_nesting *nesting, size_t depth,
                                    batten_array **out) {
    enum { FEW = 8 };
    bt_pq_decoded *const *first = state->next;
    size_t count = projected_count(field, projection);
    batten_array *few[FEW] = {0};
    batten_array **children = count <= FEW ? few : bt_alloc_zeroed(count, sizeof *children);
    if (!children) return bt_no_memory(state->err);
    batten_status status;
    for (size_t i = 0; i < count; i++) {
        bt_kept_child kept = projected_child(projection, i);
        const bt_pq_field *child = &field->children[kept.child];
        if (state->next != first && child->node->column_count > 0)
            BT_TRY_OR_DONE(check_agreement(state, *first, depth));
        BT_TRY_OR_DONE(assemble_field(state, child, kept.within, schema->children[i], nesting,
                                      depth, &children[i]));
    }
    status = make_parent(state, schema, nesting, children, out);
    if (field->parent) status = in_column(status, state, *first);
done:
    for (size_t i = 0; i < count; i++) bt_release(children[i]);
    if (children != few) bt_free((void *)children);
    return status;
}

static batten_status assemble_field(assembly *state, const bt_pq_field *field,
                                    const bt_projection *projection, const batten_schema *schema,
                                    const bt_pq_nesting *parent, size_t depth, batten_array **out) {

    if (field->node->column_count == 0)
        return make_columnless(schema, parent->length, out, state->err);
    bt_pq_decoded *const *first = state->next;
    if (field->child_count == 0) {
        *out = bt_retain((*first)->leaf);
    } else {
        BT_TRY(assemble_group(state, field, projection, schema, &(*first)->nesting[depth],
                              depth + 1, out));
    }
    if (state->next == first) state->next++;
    return BATTEN_OK;
}

batten_status bt_pq_assemble(const bt_pq_metadata *metadata, const bt_read_request *request,
                             bt_pq_decoded *const *columns, int64_t rows, bt_pq_budget *budget,
                             batten_array **out, batten_error *err) {
    assembly state = {metadata, columns, budget, err};
    return assemble_group(&state, &metadata->fields, request->projection, request->schema,
                          &(bt_pq_nesting){.length = rows}, 0, out);
}
