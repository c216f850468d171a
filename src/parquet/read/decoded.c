#include "parquet/read/decoded.h"

#include "array/take.h"
#include "array/trim.h"

static void end_decoded(void *object) {
    bt_pq_decoded *decoded = object;
    bt_release(decoded->leaf);
    for (size_t i = 0; i < decoded->depth; i++) {
        bt_buffer_release(&decoded->nesting[i].validity);
        bt_buffer_release(&decoded->nesting[i].offsets);
    }
}

static size_t offset_width_for(const bt_pq_field *field, uint64_t most_slots) {
    if (field->child_count == 0 || field->schema->type == BATTEN_TYPE_STRUCT) return 0;
    return bt_offset_width(field->schema) == 4 && most_slots <= INT32_MAX ? 4 : 8;
}

batten_status bt_pq_decoded_new(const bt_pq_field *leaf, uint64_t most_slots, bt_pq_decoded **out,
                                batten_error *err) {
    size_t count = 0;
    for (const bt_pq_field *field = leaf; field->parent; field = field->parent) count++;
    bt_pq_decoded *decoded =
        bt_shared_new(sizeof *decoded + count * sizeof *decoded->nesting, end_decoded);
    *out = decoded;
    if (!decoded) return bt_no_memory(err);
    decoded->depth = count;
    for (const bt_pq_field *field = leaf; field->parent; field = field->parent) {
        bt_pq_nesting *nesting = &decoded->nesting[--count];
        nesting->field = field;
        nesting->offset_width = offset_width_for(field, most_slots);
    }
    return BATTEN_OK;
}

bool bt_pq_starts_inside_row(const bt_pq_decoded *decoded) {
    for (size_t i = 0; i < decoded->depth; i++) {
        const bt_pq_nesting *nesting = &decoded->nesting[i];
        if (nesting->offset_width > 0 && bt_pq_offset_at(nesting, 0) > 0) return true;
    }
    return false;
}

size_t bt_pq_decoded_size(const bt_pq_decoded *decoded) {
    enum { BOOKKEEPING = 256 };
    size_t size = BOOKKEEPING;
    if (decoded->leaf && !decoded->is_view) size += batten_array_size(decoded->leaf);
    for (size_t i = 0; i < decoded->depth; i++) {
        size += BOOKKEEPING + decoded->nesting[i].validity.size + decoded->nesting[i].offsets.size;
    }
    return size;
}

bt_pq_slice bt_pq_slice_of(const bt_pq_decoded *decoded, int64_t first_row, bt_span rows) {
    int64_t start = BT_MAX(rows.start - first_row, 0);
    int64_t end = BT_MIN(rows.start + rows.count - first_row, bt_pq_decoded_rows(decoded));
    return (bt_pq_slice){decoded, {start, end - start}, rows.start < first_row};
}

/* The slots of a list's child that hold the elements of the slice. */
static bt_span elements_of(bt_pq_slice slice, const bt_pq_nesting *nesting) {
    BT_ASSERT(!slice.continues_row || slice.rows.start == 0);
    int64_t start = slice.continues_row ? 0 : bt_pq_offset_at(nesting, slice.rows.start);
    return (bt_span){start, bt_pq_offset_at(nesting, slice.rows.start + slice.rows.count) - start};
}

bt_span bt_pq_slice_values(bt_pq_slice slice) {
    for (size_t i = 0; i < slice.decoded->depth; i++) {
        const bt_pq_nesting *nesting = &slice.decoded->nesting[i];
        if (nesting->offset_width > 0) slice.rows = elements_of(slice, nesting);
    }
    return slice.rows;
}

/* A join works from the top-level field down. In what follows, each slice's `rows` count the slots
 * of the field at `depth`. */

static int64_t total_length(const bt_pq_slice *slices, size_t count) {
    int64_t length = 0;
    for (size_t i = 0; i < count; i++) length += slices[i].rows.count;
    return length;
}

static const uint8_t *validity_of(const bt_pq_decoded *decoded, size_t depth) {
    bool is_leaf = depth + 1 == decoded->depth;
    return is_leaf ? decoded->leaf->validity.data : decoded->nesting[depth].validity.data;
}

static batten_status join_validity(const bt_pq_slice *slices, size_t count, size_t depth,
                                   bt_buffer *out, batten_error *err) {
    bool has_nulls = false;
    for (size_t i = 0; i < count; i++) has_nulls |= validity_of(slices[i].decoded, depth) != NULL;
    if (!has_nulls) return BATTEN_OK;
    uint8_t *joined = bt_buffer_new_zeroed(bt_bitmap_size(total_length(slices, count)), out);
    if (!joined) return bt_no_memory(err);
    int64_t at = 0;
    for (size_t i = 0; i < count; at += slices[i++].rows.count) {
        const uint8_t *validity = validity_of(slices[i].decoded, depth);
        if (validity) {
            bt_bits_copy(joined, at, validity, slices[i].rows.start, slices[i].rows.count);
        } else {
            bt_bits_fill(joined, at, slices[i].rows.count, true);
        }
    }
    return BATTEN_OK;
}

/* Also makes the slices count the slots of the list's child. */
static batten_status join_offsets(bt_pq_slice *slices, size_t count, size_t depth,
                                  bt_pq_nesting *out, batten_error *err) {
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += elements_of(slices[i], &slices[i].decoded->nesting[depth]).count;
    }
    size_t width = out->offset_width = offset_width_for(out->field, (uint64_t)total);
    uint8_t *to = bt_buffer_new((size_t)(out->length + 1) * width, &out->offsets);
    if (!to) return bt_no_memory(err);
    int64_t elements_before = 0;
    for (size_t i = 0; i < count; i++) {
        const bt_pq_nesting *nesting = &slices[i].decoded->nesting[depth];
        bt_span slots = slices[i].rows, elements = elements_of(slices[i], nesting);
        bt_shift_offsets(nesting->offsets.data + (size_t)slots.start * nesting->offset_width,
                         nesting->offset_width, slots.count, elements_before - elements.start, to,
                         width);
        to += (size_t)slots.count * width;
        elements_before += elements.count;
        slices[i].rows = elements;
    }
    bt_store_integer(to, width, 0, total);
    return BATTEN_OK;
}

/* Afterwards the slices count the leaf's slots. The leaf's validity is joined with its values. */
static batten_status join_nesting(bt_pq_slice *slices, size_t count, bt_pq_decoded **out,
                                  batten_error *err) {
    BT_TRY(bt_pq_decoded_new(bt_pq_leaf_nesting(slices->decoded)->field, 0, out, err));
    for (size_t depth = 0; depth < (*out)->depth; depth++) {
        bt_pq_nesting *nesting = &(*out)->nesting[depth];
        nesting->length = total_length(slices, count);
        if (nesting->field->child_count == 0) break;
        BT_TRY(join_validity(slices, count, depth, &nesting->validity, err));
        if (nesting->offset_width > 0) BT_TRY(join_offsets(slices, count, depth, nesting, err));
    }
    return BATTEN_OK;
}

static batten_status too_large(batten_error *err) {
    return bt_fail(err, BATTEN_LIMIT,
                   "one row holds over 2^31 bytes or elements, too many for its type's offsets");
}

/* The rows of a large binary as an array of `schema`, with 32-bit offsets. */
static batten_status narrow_bytes(const batten_schema *schema, bt_pq_slice slice,
                                  batten_array **out, batten_error *err) {
    const batten_array *wide = slice.decoded->leaf;
    int64_t start = bt_array_offset_at(wide, slice.rows.start);
    int64_t size = bt_array_offset_at(wide, slice.rows.start + slice.rows.count) - start;
    if (size > INT32_MAX) return too_large(err);
    batten_array plan = {schema, slice.rows.count, .null_count = BT_COUNT_NULLS};
    plan.values = bt_buffer_slice(&wide->values, (size_t)start, (size_t)size);
    batten_status status;
    uint8_t *offsets = bt_buffer_new((size_t)(plan.length + 1) * 4, &plan.offsets);
    BT_TRY_OR_DONE(offsets ? BATTEN_OK : bt_no_memory(err));
    bt_shift_offsets(wide->offsets.data + slice.rows.start * 8, 8, plan.length + 1, -start, offsets,
                     4);
    BT_TRY_OR_DONE(join_validity(&slice, 1, slice.decoded->depth - 1, &plan.validity, err));
    status = bt_array_new(&plan, out, err);
done:
    bt_array_plan_release(&plan);
    return status;
}

static batten_status gather_leaves(const batten_schema *schema, const bt_pq_slice *slices,
                                   size_t count, batten_array **out, batten_error *err) {
    bt_array_list narrowed = {0};
    bt_run *runs = bt_alloc_zeroed(count, sizeof *runs);
    batten_status status;
    BT_TRY_OR_DONE(runs ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < count; i++) {
        runs[i] = (bt_run){slices[i].decoded->leaf, slices[i].rows.start, slices[i].rows.count};
        if (runs[i].array->schema == schema) continue;
        batten_array *narrow;
        BT_TRY_OR_DONE(narrow_bytes(schema, slices[i], &narrow, err));
        BT_TRY_OR_DONE(bt_array_list_push(&narrowed, narrow, err));
        runs[i] = (bt_run){narrow, 0, narrow->length};
    }
    status = bt_array_take(schema, runs, count, out, err);
done:
    bt_array_list_free(&narrowed);
    bt_free(runs);
    return status;
}

static bool is_aligned(const batten_array *leaf) {
    if (bt_layout_of(leaf->schema) != BT_LAYOUT_FIXED) return true;
    return leaf->schema->type == BATTEN_TYPE_FIXED_BINARY ||
           (uintptr_t)leaf->values.data % BT_MIN(bt_value_width(leaf->schema), 8) == 0;
}

/* A few values are copied, so that they do not keep a whole decoded page alive. */
static bool is_worth_sharing(const bt_pq_slice *slices, size_t count) {
    int64_t held = 0;
    for (size_t i = 0; i < count; i++) held += slices[i].decoded->leaf->length;
    return is_aligned(slices->decoded->leaf) && (slices->decoded->is_view || slices->is_all_kept ||
                                                 total_length(slices, count) >= held / 4);
}

static const uint8_t *value_address(bt_pq_slice slice, int64_t index) {
    const batten_array *leaf = slice.decoded->leaf;
    return leaf->values.data + (size_t)(slice.rows.start + index) * bt_value_width(leaf->schema);
}

static bool are_adjacent(const bt_pq_slice *slices, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (slices[i].decoded->leaf->values.owner != slices->decoded->leaf->values.owner ||
            value_address(slices[i], 0) != value_address(slices[i - 1], slices[i - 1].rows.count)) {
            return false;
        }
    }
    return true;
}

static batten_status share_adjacent(const bt_pq_slice *slices, size_t count, batten_array **out,
                                    batten_error *err) {
    const batten_array *first = slices->decoded->leaf;
    batten_array plan = {first->schema, total_length(slices, count), .null_count = BT_COUNT_NULLS};
    plan.values =
        (bt_buffer){value_address(*slices, 0), (size_t)plan.length * bt_value_width(plan.schema),
                    first->values.owner};
    BT_TRY(join_validity(slices, count, slices->decoded->depth - 1, &plan.validity, err));
    batten_status status = bt_array_new(&plan, out, err);
    bt_buffer_release(&plan.validity);
    return status;
}

batten_status bt_pq_join_leaves(const bt_pq_slice *slices, size_t count, batten_array **out,
                                batten_error *err) {
    const batten_schema *schema = bt_pq_leaf_nesting(slices->decoded)->field->schema;
    const batten_array *first = slices->decoded->leaf;
    bool is_fixed = bt_layout_of(schema) == BT_LAYOUT_FIXED;
    if (count == 1 && first->schema != schema) return narrow_bytes(schema, *slices, out, err);
    if (!is_worth_sharing(slices, count) ||
        (count > 1 && !(is_fixed && are_adjacent(slices, count)))) {
        return gather_leaves(schema, slices, count, out, err);
    }
    if (is_fixed) return share_adjacent(slices, count, out, err);
    return bt_array_trim(first, slices->rows, out, err);
}

static bool has_own_offsets(const bt_pq_decoded *decoded) {
    for (size_t i = 0; i < decoded->depth; i++) {
        const bt_pq_nesting *nesting = &decoded->nesting[i];
        if (nesting->offset_width != offset_width_for(nesting->field, 0)) return false;
    }
    return true;
}

static bool needs_no_join(bt_pq_slice slice) {
    const bt_pq_decoded *decoded = slice.decoded;
    return slice.rows.count == bt_pq_decoded_rows(decoded) && !bt_pq_starts_inside_row(decoded) &&
           has_own_offsets(decoded) &&
           decoded->leaf->schema == bt_pq_leaf_nesting(decoded)->field->schema &&
           is_aligned(decoded->leaf);
}

static batten_status join(const bt_pq_slice *given, size_t count, bool with_leaf,
                          bt_pq_decoded **out, batten_error *err) {
    BT_ASSERT(count > 0);
    *out = NULL;
    bt_pq_slice only = *given, *slices = count > 1 ? bt_alloc_zeroed(count, sizeof only) : &only;
    if (!slices) return bt_no_memory(err);
    memcpy(slices, given, count * sizeof *slices);
    batten_status status = join_nesting(slices, count, out, err);
    if (status == BATTEN_OK && with_leaf) {
        status = has_own_offsets(*out) ? bt_pq_join_leaves(slices, count, &(*out)->leaf, err)
                                       : too_large(err);
    }
    if (slices != &only) bt_free(slices);
    if (status == BATTEN_OK) return BATTEN_OK;
    bt_release(*out);
    *out = NULL;
    return status;
}

batten_status bt_pq_join(const bt_pq_slice *slices, size_t count, bt_pq_decoded **out,
                         batten_error *err) {
    if (count > 1 || !needs_no_join(*slices)) return join(slices, count, true, out, err);
    *out = bt_retain(slices->decoded);
    return BATTEN_OK;
}

batten_status bt_pq_join_nesting(const bt_pq_slice *slices, size_t count, bt_pq_decoded **out,
                                 batten_error *err) {
    return join(slices, count, false, out, err);
}
