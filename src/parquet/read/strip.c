#include "parquet/read/strip.h"

#include "array/take.h"

static void end_strip(void *object) {
    bt_pq_strip *strip = object;
    bt_release(strip->leaf);
    for (size_t i = 0; i < strip->layer_count; i++) {
        bt_buffer_release(&strip->layers[i].validity);
        bt_buffer_release(&strip->layers[i].offsets);
    }
}

static size_t offset_width_for(const bt_pq_field *field, uint64_t most_slots) {
    if (field->child_count == 0 || field->schema->type == BATTEN_TYPE_STRUCT) return 0;
    return bt_offset_width(field->schema) == 4 && most_slots <= INT32_MAX ? 4 : 8;
}

batten_status bt_pq_strip_new(const bt_pq_field *leaf, uint64_t most_slots, bt_pq_strip **out,
                              batten_error *err) {
    size_t count = 0;
    for (const bt_pq_field *field = leaf; field->parent; field = field->parent) count++;
    bt_pq_strip *strip = bt_shared_new(sizeof *strip + count * sizeof *strip->layers, end_strip);
    *out = strip;
    if (!strip) return bt_no_memory(err);
    strip->layer_count = count;
    for (const bt_pq_field *field = leaf; field->parent; field = field->parent) {
        bt_pq_layer *layer = &strip->layers[--count];
        layer->field = field;
        layer->offset_width = offset_width_for(field, most_slots);
    }
    return BATTEN_OK;
}

bool bt_pq_strip_has_head(const bt_pq_strip *strip) {
    for (size_t i = 0; i < strip->layer_count; i++) {
        const bt_pq_layer *layer = &strip->layers[i];
        if (layer->offset_width > 0 && bt_pq_offset_at(layer, 0) > 0) return true;
    }
    return false;
}

size_t bt_pq_strip_size(const bt_pq_strip *strip) {
    enum { BOOKKEEPING = 256 };
    size_t size = BOOKKEEPING;
    if (strip->leaf && !strip->is_view) size += batten_array_size(strip->leaf);
    for (size_t i = 0; i < strip->layer_count; i++) {
        size += BOOKKEEPING + strip->layers[i].validity.size + strip->layers[i].offsets.size;
    }
    return size;
}

bt_pq_piece bt_pq_piece_of(const bt_pq_strip *strip, int64_t first_row, bt_span rows) {
    int64_t start = BT_MAX(rows.start - first_row, 0);
    int64_t end = BT_MIN(rows.start + rows.count - first_row, bt_pq_strip_rows(strip));
    return (bt_pq_piece){strip, {start, end - start}, rows.start < first_row};
}

/* Where the elements of the piece's slots in a list's layer lie in the next one. */
static bt_span elements_of(bt_pq_piece piece, const bt_pq_layer *layer) {
    int64_t start = piece.with_head ? 0 : bt_pq_offset_at(layer, piece.rows.start);
    return (bt_span){start, bt_pq_offset_at(layer, piece.rows.start + piece.rows.count) - start};
}

bt_span bt_pq_piece_values(bt_pq_piece piece) {
    for (size_t i = 0; i < piece.strip->layer_count; i++) {
        const bt_pq_layer *layer = &piece.strip->layers[i];
        if (layer->offset_width > 0) piece.rows = elements_of(piece, layer);
    }
    return piece.rows;
}

/* In what follows, the pieces' `rows` count the slots of layer `depth`. */

static int64_t total_length(const bt_pq_piece *pieces, size_t count) {
    int64_t length = 0;
    for (size_t i = 0; i < count; i++) length += pieces[i].rows.count;
    return length;
}

static const uint8_t *validity_of(const bt_pq_strip *strip, size_t depth) {
    bool is_leaf = depth + 1 == strip->layer_count;
    return is_leaf ? strip->leaf->validity.data : strip->layers[depth].validity.data;
}

static batten_status join_validity(const bt_pq_piece *pieces, size_t count, size_t depth,
                                   bt_buffer *out, batten_error *err) {
    bool has_nulls = false;
    for (size_t i = 0; i < count; i++) has_nulls |= validity_of(pieces[i].strip, depth) != NULL;
    if (!has_nulls) return BATTEN_OK;
    uint8_t *joined = bt_buffer_new_zeroed(bt_bitmap_size(total_length(pieces, count)), out);
    if (!joined) return bt_no_memory(err);
    int64_t at = 0;
    for (size_t i = 0; i < count; at += pieces[i++].rows.count) {
        const uint8_t *validity = validity_of(pieces[i].strip, depth);
        if (validity) {
            bt_bits_copy(joined, at, validity, pieces[i].rows.start, pieces[i].rows.count);
        } else {
            bt_bits_fill(joined, at, pieces[i].rows.count, true);
        }
    }
    return BATTEN_OK;
}

/* Also moves the pieces on to the next layer. */
static batten_status join_offsets(bt_pq_piece *pieces, size_t count, size_t depth, bt_pq_layer *out,
                                  batten_error *err) {
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += elements_of(pieces[i], &pieces[i].strip->layers[depth]).count;
    }
    size_t width = out->offset_width = offset_width_for(out->field, (uint64_t)total);
    uint8_t *to = bt_buffer_new((size_t)(out->length + 1) * width, &out->offsets);
    if (!to) return bt_no_memory(err);
    int64_t elements_before = 0;
    for (size_t i = 0; i < count; i++) {
        const bt_pq_layer *layer = &pieces[i].strip->layers[depth];
        bt_span slots = pieces[i].rows, elements = elements_of(pieces[i], layer);
        bt_shift_offsets(layer->offsets.data + (size_t)slots.start * layer->offset_width,
                         layer->offset_width, slots.count, elements_before - elements.start, to,
                         width);
        to += (size_t)slots.count * width;
        elements_before += elements.count;
        pieces[i].rows = elements;
    }
    bt_store_integer(to, width, 0, total);
    return BATTEN_OK;
}

/* Leaves the pieces at the leaf, whose validity is left to it. */
static batten_status join_layers(bt_pq_piece *pieces, size_t count, bt_pq_strip **out,
                                 batten_error *err) {
    BT_TRY(bt_pq_strip_new(bt_pq_last_layer(pieces->strip)->field, 0, out, err));
    for (size_t depth = 0; depth < (*out)->layer_count; depth++) {
        bt_pq_layer *layer = &(*out)->layers[depth];
        layer->length = total_length(pieces, count);
        if (layer->field->child_count == 0) break;
        BT_TRY(join_validity(pieces, count, depth, &layer->validity, err));
        if (layer->offset_width > 0) BT_TRY(join_offsets(pieces, count, depth, layer, err));
    }
    return BATTEN_OK;
}

static batten_status too_large(batten_error *err) {
    return bt_fail(err, BATTEN_LIMIT,
                   "one row holds over 2^31 bytes or elements, too many for its type's offsets");
}

/* The rows of a large binary as an array of `schema`, with 32-bit offsets. */
static batten_status narrow_bytes(const batten_schema *schema, bt_pq_piece piece,
                                  batten_array **out, batten_error *err) {
    const batten_array *wide = piece.strip->leaf;
    int64_t start = bt_array_offset_at(wide, piece.rows.start);
    int64_t size = bt_array_offset_at(wide, piece.rows.start + piece.rows.count) - start;
    if (size > INT32_MAX) return too_large(err);
    batten_array plan = {schema, piece.rows.count, .null_count = BT_COUNT_NULLS};
    plan.values = bt_buffer_slice(&wide->values, (size_t)start, (size_t)size);
    batten_status status;
    uint8_t *offsets = bt_buffer_new((size_t)(plan.length + 1) * 4, &plan.offsets);
    BT_TRY_OR_DONE(offsets ? BATTEN_OK : bt_no_memory(err));
    bt_shift_offsets(wide->offsets.data + piece.rows.start * 8, 8, plan.length + 1, -start, offsets,
                     4);
    BT_TRY_OR_DONE(join_validity(&piece, 1, piece.strip->layer_count - 1, &plan.validity, err));
    status = bt_array_new(&plan, out, err);
done:
    bt_array_plan_release(&plan);
    return status;
}

static batten_status gather_leaves(const batten_schema *schema, const bt_pq_piece *pieces,
                                   size_t count, batten_array **out, batten_error *err) {
    bt_array_list narrowed = {0};
    bt_run *runs = bt_alloc_zeroed(count, sizeof *runs);
    batten_status status;
    BT_TRY_OR_DONE(runs ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < count; i++) {
        runs[i] = (bt_run){pieces[i].strip->leaf, pieces[i].rows.start, pieces[i].rows.count};
        if (runs[i].array->schema == schema) continue;
        batten_array *narrow;
        BT_TRY_OR_DONE(narrow_bytes(schema, pieces[i], &narrow, err));
        BT_TRY_OR_DONE(bt_array_list_push(&narrowed, narrow, err));
        runs[i] = (bt_run){narrow, 0, narrow->length};
    }
    status = bt_array_gather(schema, runs, count, out, err);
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
static bool is_worth_sharing(const bt_pq_piece *pieces, size_t count) {
    int64_t held = 0;
    for (size_t i = 0; i < count; i++) held += pieces[i].strip->leaf->length;
    return is_aligned(pieces->strip->leaf) && (pieces->strip->is_view || pieces->is_all_kept ||
                                               total_length(pieces, count) >= held / 4);
}

static const uint8_t *value_address(bt_pq_piece piece, int64_t index) {
    const batten_array *leaf = piece.strip->leaf;
    return leaf->values.data + (size_t)(piece.rows.start + index) * bt_value_width(leaf->schema);
}

static bool are_adjacent(const bt_pq_piece *pieces, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (pieces[i].strip->leaf->values.owner != pieces->strip->leaf->values.owner ||
            value_address(pieces[i], 0) != value_address(pieces[i - 1], pieces[i - 1].rows.count)) {
            return false;
        }
    }
    return true;
}

static batten_status share_adjacent(const bt_pq_piece *pieces, size_t count, batten_array **out,
                                    batten_error *err) {
    const batten_array *first = pieces->strip->leaf;
    batten_array plan = {first->schema, total_length(pieces, count), .null_count = BT_COUNT_NULLS};
    plan.values =
        (bt_buffer){value_address(*pieces, 0), (size_t)plan.length * bt_value_width(plan.schema),
                    first->values.owner};
    BT_TRY(join_validity(pieces, count, pieces->strip->layer_count - 1, &plan.validity, err));
    batten_status status = bt_array_new(&plan, out, err);
    bt_buffer_release(&plan.validity);
    return status;
}

batten_status bt_pq_join_leaves(const bt_pq_piece *pieces, size_t count, batten_array **out,
                                batten_error *err) {
    const batten_schema *schema = bt_pq_last_layer(pieces->strip)->field->schema;
    const batten_array *first = pieces->strip->leaf;
    bool is_fixed = bt_layout_of(schema) == BT_LAYOUT_FIXED;
    if (count == 1 && first->schema != schema) return narrow_bytes(schema, *pieces, out, err);
    if (!is_worth_sharing(pieces, count) ||
        (count > 1 && !(is_fixed && are_adjacent(pieces, count)))) {
        return gather_leaves(schema, pieces, count, out, err);
    }
    if (is_fixed) return share_adjacent(pieces, count, out, err);
    return bt_array_trim(first, pieces->rows, out, err);
}

static bool has_own_offsets(const bt_pq_strip *strip) {
    for (size_t i = 0; i < strip->layer_count; i++) {
        const bt_pq_layer *layer = &strip->layers[i];
        if (layer->offset_width != offset_width_for(layer->field, 0)) return false;
    }
    return true;
}

static bool is_finished(bt_pq_piece piece) {
    const bt_pq_strip *strip = piece.strip;
    return piece.rows.count == bt_pq_strip_rows(strip) && !bt_pq_strip_has_head(strip) &&
           has_own_offsets(strip) &&
           strip->leaf->schema == bt_pq_last_layer(strip)->field->schema && is_aligned(strip->leaf);
}

static batten_status join(const bt_pq_piece *given, size_t count, bool with_leaf, bt_pq_strip **out,
                          batten_error *err) {
    *out = NULL;
    bt_pq_piece only = *given, *pieces = count > 1 ? bt_alloc_zeroed(count, sizeof only) : &only;
    if (!pieces) return bt_no_memory(err);
    memcpy(pieces, given, count * sizeof *pieces);
    batten_status status = join_layers(pieces, count, out, err);
    if (status == BATTEN_OK && with_leaf) {
        status = has_own_offsets(*out) ? bt_pq_join_leaves(pieces, count, &(*out)->leaf, err)
                                       : too_large(err);
    }
    if (pieces != &only) bt_free(pieces);
    if (status == BATTEN_OK) return BATTEN_OK;
    bt_release(*out);
    *out = NULL;
    return status;
}

batten_status bt_pq_join(const bt_pq_piece *pieces, size_t count, bt_pq_strip **out,
                         batten_error *err) {
    if (count > 1 || !is_finished(*pieces)) return join(pieces, count, true, out, err);
    *out = bt_retain(pieces->strip);
    return BATTEN_OK;
}

batten_status bt_pq_join_layers(const bt_pq_piece *pieces, size_t count, bt_pq_strip **out,
                                batten_error *err) {
    return join(pieces, count, false, out, err);
}
