#include "parquet/read/leaf.h"

#include "array/dictionary.h"
#include "parquet/read/unpack.h"

/* It borrows the nesting's validity. A required field below a null struct holds zeros instead. */
static batten_array plan_for(const bt_pq_nesting *nesting) {
    batten_array plan = {nesting->field->schema, nesting->length, .null_count = BT_COUNT_NULLS};
    if (plan.schema->nullable) plan.validity = nesting->validity;
    return plan;
}

batten_status bt_pq_leaf_of_fixed(const bt_pq_nesting *nesting, const bt_buffer *values,
                                  batten_array **out, batten_error *err) {
    batten_array plan = plan_for(nesting);
    if (plan.schema->type != BATTEN_TYPE_BOOL) {
        plan.values = *values;
        return bt_array_new(&plan, out, err);
    }
    uint8_t *bits = bt_buffer_new(bt_bitmap_size(plan.length), &plan.values);
    if (!bits) return bt_no_memory(err);
    bt_pq_pack_bits(values->data, (size_t)plan.length, bits);
    batten_status status = bt_array_new(&plan, out, err);
    bt_buffer_release(&plan.values);
    return status;
}

batten_status bt_pq_leaf_of_indices(const bt_pq_nesting *nesting, const bt_buffer *indices,
                                    const batten_array *dictionary, batten_array **out,
                                    batten_error *err) {
    batten_array plan = plan_for(nesting);
    plan.values = *indices;
    plan.children = (batten_array *const *)&dictionary;
    return bt_array_new(&plan, out, err);
}

/* An array of `plan`'s rows as a string or binary of any offset width: its own if it can hold the
 * bytes, and else a large binary. */
static batten_status with_offsets(batten_array plan, const bt_buffer *offsets,
                                  const bt_pq_strings *strings, batten_array **out,
                                  batten_error *err) {
    size_t count = (size_t)plan.length;
    plan.values = (bt_buffer){strings->data.data, strings->size, strings->data.owner};
    if (bt_offset_width(plan.schema) == 4 && strings->size <= INT32_MAX) {
        plan.offsets = (bt_buffer){offsets->data, 4 * (count + 1), offsets->owner};
        return bt_array_new(&plan, out, err);
    }
    batten_schema *large = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_pq_allocate(strings->budget, count + 1, 8, &plan.offsets, err));
    const uint32_t *wrapped = (const void *)offsets->data;
    uint64_t *wide = bt_pq_writable(&plan.offsets), offset = 0;
    for (size_t i = 0; i < count; offset += wrapped[i + 1] - wrapped[i], i++) wide[i] = offset;
    wide[count] = offset;
    if (bt_offset_width(plan.schema) == 4) {
        batten_schema type = {.type = BATTEN_TYPE_LARGE_BINARY, .nullable = true};
        BT_TRY_OR_DONE(bt_schema_new(&type, &large, err));
        plan.schema = large;
    }
    status = bt_array_new(&plan, out, err);
done:
    bt_release(large);
    bt_buffer_release(&plan.offsets);
    return status;
}

batten_status bt_pq_leaf_of_views(const bt_pq_nesting *nesting, const bt_buffer *entries,
                                  const bt_pq_views *views, batten_array **out, batten_error *err) {
    bt_vec blocks = {0};
    bt_pq_list_blocks(views, &blocks);
    batten_array plan = plan_for(nesting);
    plan.values = *entries;
    plan.blocks = BT_VEC_ITEMS(&blocks, bt_buffer);
    plan.block_count = BT_VEC_COUNT(&blocks, bt_buffer);
    batten_status status = bt_vec_check(&blocks, err);
    if (status == BATTEN_OK) status = bt_array_new(&plan, out, err);
    bt_vec_free(&blocks);
    return status;
}

static batten_status as_views(const bt_pq_nesting *nesting, const bt_buffer *offsets,
                              bt_pq_strings strings, batten_array **out, batten_error *err) {
    bt_buffer entries;
    BT_TRY(bt_pq_allocate(strings.budget, (uint64_t)nesting->length, BT_VIEW_SIZE, &entries, err));
    bt_pq_views views = {.strings = &strings};
    bt_pq_view_strings((const void *)offsets->data, (size_t)nesting->length, 0, &views,
                       bt_pq_writable(&entries));
    batten_status status = bt_pq_leaf_of_views(nesting, &entries, &views, out, err);
    bt_vec_free(&views.block_ends);
    bt_buffer_release(&entries);
    return status;
}

/* Leaves the offsets of just the slots that hold a value, and returns their number. */
static int64_t drop_absent(const bt_pq_nesting *nesting, uint32_t *offsets) {
    if (!nesting->validity.data) return nesting->length;
    int64_t kept = 0;
    for (int64_t i = 0; i < nesting->length; i++) {
        if (bt_bit(nesting->validity.data, i)) offsets[++kept] = offsets[i + 1];
    }
    return kept;
}

static batten_status store_indices(const bt_pq_nesting *nesting, const int64_t *mapping,
                                   bt_pq_budget *budget, bt_buffer *out, batten_error *err) {
    size_t width = bt_value_width(nesting->field->schema);
    BT_TRY(bt_pq_allocate(budget, (uint64_t)nesting->length, width, out, err));
    for (int64_t i = 0, next = 0; i < nesting->length; i++) {
        bool is_present = !nesting->validity.data || bt_bit(nesting->validity.data, i);
        bt_store_integer(bt_pq_writable(out), width, i, is_present ? mapping[next++] : 0);
    }
    return BATTEN_OK;
}

/* Dictionary-encodes strings from plain pages, where the writer fell back from its dictionary or
 * never had one. */
static batten_status as_dictionary(const bt_pq_nesting *nesting, const bt_buffer *offsets,
                                   const bt_pq_strings *strings, const bt_pq_dictionary *stored,
                                   batten_array **out, batten_error *err) {
    const batten_schema *schema = nesting->field->schema;
    batten_array plan = {schema->children[0], drop_absent(nesting, bt_pq_writable(offsets))};
    /* Beneath a null struct the index is 0, so the dictionary needs at least one entry. The first
     * slot supplies an empty one. */
    if (plan.length == 0 && !schema->nullable && nesting->length > 0) plan.length = 1;
    bt_dictionary_merger merger = {0};
    batten_array *present = NULL, *entries = NULL;
    bt_buffer indices = {0};
    const int64_t *mapping;
    batten_status status;
    BT_TRY_OR_DONE(with_offsets(plan, offsets, strings, &present, err));
    if (stored) BT_TRY_OR_DONE(bt_dictionary_merge(&merger, stored->array, &mapping, err));
    BT_TRY_OR_DONE(bt_dictionary_merge(&merger, present, &mapping, err));
    BT_TRY_OR_DONE(store_indices(nesting, mapping, strings->budget, &indices, err));
    if (present->schema != plan.schema) {
        BT_TRY_OR_DONE(bt_fail(err, BATTEN_LIMIT, "its categories take over 2 GiB"));
    }
    BT_TRY_OR_DONE(bt_dictionary_values(&merger, plan.schema, &entries, err));
    if (!bt_pq_can_index(schema, (size_t)entries->length)) {
        BT_TRY_OR_DONE(bt_fail(err, BATTEN_LIMIT, "it has too many categories for %s indices",
                               bt_types[schema->index_type].name));
    }
    status = bt_pq_leaf_of_indices(nesting, &indices, entries, out, err);
done:
    bt_buffer_release(&indices);
    bt_release(entries);
    bt_release(present);
    bt_dictionary_merger_free(&merger);
    return status;
}

batten_status bt_pq_leaf_of_strings(const bt_pq_nesting *nesting, const bt_buffer *offsets,
                                    const bt_pq_strings *strings, const bt_pq_dictionary *stored,
                                    batten_array **out, batten_error *err) {
    switch (bt_layout_of(nesting->field->schema)) {
    case BT_LAYOUT_DICTIONARY: return as_dictionary(nesting, offsets, strings, stored, out, err);
    case BT_LAYOUT_VIEWS: return as_views(nesting, offsets, *strings, out, err);
    default: return with_offsets(plan_for(nesting), offsets, strings, out, err);
    }
}
