#include "array/take.h"

#include <inttypes.h>

#include "array/dictionary_merger.h"
#include "array/take_flat.h"
#include "array/zeros.h"

#define MAX_BLOCK_SIZE ((size_t)INT32_MAX)

/* One level of the result. */
typedef struct taking {
    batten_array plan;
    const bt_run *runs;
    size_t run_count;
    bool has_values; /* If not, the buffers are all zeros, and shared. */
    batten_array **children;
    bt_vec blocks;     /* Of bt_buffer. */
    bt_vec child_runs; /* For the child at hand. */
    bt_row_numbers numbers;
    batten_error *err;
} taking;

#define FOR_EACH_RUN(run, work)                                                                    \
    for (const bt_run *(run) = (work)->runs, *runs_end = (run) ? (run) + (work)->run_count : NULL; \
         (run) != runs_end; (run)++)

/* A run without an array gives nulls if `may_be_null`, and otherwise zeros or empty values. */
static batten_status take(const batten_schema *schema, const bt_run *runs, size_t count,
                          bool may_be_null, batten_array **out, batten_error *err);

static batten_status check_reach(const taking *work, int64_t reach, size_t width) {
    if (width == 8 || reach < (int64_t)1 << (8 * width - 1)) return BATTEN_OK;
    return bt_fail(work->err, BATTEN_LIMIT, "%" PRId64 " values are too many for one %s array",
                   reach, bt_types[work->plan.schema->type].name);
}

static uint8_t *new_entries(const taking *work, size_t extra, size_t width, bt_buffer *out) {
    size_t size;
    return bt_multiply((size_t)work->plan.length + extra, width, &size) ? bt_buffer_new(size, out)
                                                                        : NULL;
}

static void add_child_run(taking *work, const batten_array *array, bt_span rows) {
    if (rows.count == 0) return;
    size_t count = BT_VEC_COUNT(&work->child_runs, bt_run);
    bt_run *last = count > 0 ? BT_VEC_ITEMS(&work->child_runs, bt_run) + count - 1 : NULL;
    if (last && last->array == array && (!array || last->start + last->count == rows.start)) {
        last->count += rows.count;
    } else {
        bt_vec_append(&work->child_runs, &(bt_run){array, rows.start, rows.count}, sizeof(bt_run));
    }
}

static batten_status finish_child(taking *work, size_t index) {
    BT_TRY(bt_vec_check(&work->child_runs, work->err));
    const batten_schema *schema = work->plan.schema->children[index];
    size_t count = BT_VEC_COUNT(&work->child_runs, bt_run);
    work->child_runs.size = 0;
    return take(schema, BT_VEC_ITEMS(&work->child_runs, bt_run), count, schema->nullable,
                &work->children[index], work->err);
}

static batten_status take_validity(taking *work, bool may_be_null) {
    bool has_nulls = false;
    FOR_EACH_RUN(run, work)
    has_nulls |= run->array ? run->array->validity.data != NULL : may_be_null;
    if (!has_nulls || !bt_has_validity(work->plan.schema)) return BATTEN_OK;
    if (!work->has_values && may_be_null) {
        work->plan.null_count = work->plan.length;
        return bt_buffer_of_zeros(bt_bitmap_size(work->plan.length), 1, &work->plan.validity,
                                  work->err);
    }
    uint8_t *bits = bt_buffer_new_zeroed(bt_bitmap_size(work->plan.length), &work->plan.validity);
    if (!bits) return bt_no_memory(work->err);
    int64_t at = 0;
    FOR_EACH_RUN(run, work) {
        if (run->array && run->array->validity.data) {
            bt_bits_copy(bits, at, run->array->validity.data, run->array->offset + run->start,
                         run->count);
        } else {
            bt_bits_fill(bits, at, run->count, run->array || !may_be_null);
        }
        at += run->count;
    }
    return BATTEN_OK;
}

/* The buffers of an array without values, whose lists are all empty. */
static batten_status share_zeros(taking *work) {
    batten_array *plan = &work->plan;
    size_t length = (size_t)plan->length, offset_width = bt_offset_width(plan->schema);
    bt_layout layout = bt_layout_of(plan->schema);
    if (offset_width > 0) {
        size_t count = length + (layout != BT_LAYOUT_LIST_VIEW);
        BT_TRY(bt_buffer_of_zeros(count, offset_width, &plan->offsets, work->err));
    }
    if (layout == BT_LAYOUT_LIST) return BATTEN_OK;
    if (layout == BT_LAYOUT_BITS)
        return bt_buffer_of_zeros(bt_bitmap_size(plan->length), 1, &plan->values, work->err);
    return bt_buffer_of_zeros(length, bt_value_width(plan->schema), &plan->values, work->err);
}

static batten_status take_bits(taking *work) {
    uint8_t *bits = bt_buffer_new_zeroed(bt_bitmap_size(work->plan.length), &work->plan.values);
    if (!bits) return bt_no_memory(work->err);
    int64_t at = 0;
    FOR_EACH_RUN(run, work) {
        const batten_array *from = run->array;
        if (from) bt_bits_copy(bits, at, from->values.data, from->offset + run->start, run->count);
        at += run->count;
    }
    return BATTEN_OK;
}

static batten_status take_fixed(taking *work, int filler) {
    size_t width = bt_value_width(work->plan.schema);
    uint8_t *to = new_entries(work, 0, width, &work->plan.values);
    if (!to) return bt_no_memory(work->err);
    FOR_EACH_RUN(run, work) {
        size_t size = (size_t)run->count * width;
        if (!run->array || size == 0) {
            memset(to, filler, size);
        } else {
            memcpy(to, run->array->values.data + (size_t)(run->array->offset + run->start) * width,
                   size);
        }
        to += size;
    }
    return BATTEN_OK;
}

static bt_span reach_of(const bt_run *run) {
    if (!run->array) return (bt_span){0};
    int64_t start = bt_array_offset_at(run->array, run->start);
    return (bt_span){start, bt_array_offset_at(run->array, run->start + run->count) - start};
}

static batten_status take_offsets(taking *work, int64_t *total) {
    size_t width = bt_offset_width(work->plan.schema);
    uint8_t *offsets = new_entries(work, 1, width, &work->plan.offsets);
    if (!offsets) return bt_no_memory(work->err);
    int64_t at = 0;
    *total = 0;
    FOR_EACH_RUN(run, work) {
        bt_span reach = reach_of(run);
        int64_t before = *total;
        if (!bt_add(before, reach.count, total)) return bt_no_memory(work->err);
        const batten_array *from = run->array;
        if (from && run->count > 0) {
            bt_shift_offsets(from->offsets.data + (size_t)(from->offset + run->start) * width,
                             width, run->count, before - reach.start, offsets + (size_t)at * width,
                             width);
        }
        for (int64_t i = 0; !from && i < run->count; i++) {
            bt_store_integer(offsets, width, at + i, before);
        }
        at += run->count;
    }
    bt_store_integer(offsets, width, at, *total);
    return check_reach(work, *total, width);
}

static batten_status take_bytes(taking *work) {
    int64_t total;
    BT_TRY(take_offsets(work, &total));
    uint8_t *to = bt_buffer_new((size_t)total, &work->plan.values);
    if (!to) return bt_no_memory(work->err);
    FOR_EACH_RUN(run, work) {
        bt_span reach = reach_of(run);
        if (reach.count > 0) memcpy(to, run->array->values.data + reach.start, (size_t)reach.count);
        to += reach.count;
    }
    return BATTEN_OK;
}

static batten_status close_block(taking *work, bt_vec *block) {
    if (block->size == 0 && !block->failed) return BATTEN_OK;
    bt_buffer buffer;
    BT_TRY(bt_vec_to_buffer(block, &buffer, work->err));
    bt_vec_append(&work->blocks, &buffer, sizeof buffer);
    if (work->blocks.failed) bt_buffer_release(&buffer);
    return bt_vec_check(&work->blocks, work->err);
}

static batten_status take_views(taking *work) {
    BT_TRY(take_fixed(work, 0));
    uint8_t *view = (uint8_t *)work->plan.values.data;
    bt_vec block = {0};
    FOR_EACH_RUN(run, work) {
        for (int64_t i = run->start; i < run->start + run->count; i++, view += BT_VIEW_SIZE) {
            batten_bytes value = run->array ? bt_array_bytes_at(run->array, i) : bt_text("");
            if (value.size == 0) memset(view, 0, BT_VIEW_SIZE);
            if (value.size <= BT_VIEW_INLINE_MAX) continue;
            if (value.size > MAX_BLOCK_SIZE - block.size) BT_TRY(close_block(work, &block));
            bt_store_u32(view + 8, (uint32_t)BT_VEC_COUNT(&work->blocks, bt_buffer));
            bt_store_u32(view + 12, (uint32_t)block.size);
            bt_vec_append(&block, value.data, value.size);
        }
    }
    return close_block(work, &block);
}

static batten_status take_ordered_children(taking *work) {
    const batten_schema *schema = work->plan.schema;
    int64_t each = schema->type == BATTEN_TYPE_FIXED_LIST ? schema->fixed_size : 1, total;
    if (bt_layout_of(schema) == BT_LAYOUT_LIST) each = 0;
    if (!bt_multiply(work->plan.length, each, &total)) return bt_no_memory(work->err);
    if (schema->type == BATTEN_TYPE_STRUCT) {
        BT_TRY(bt_row_numbers_of(work->runs, work->run_count, &work->numbers, work->err));
    }
    for (size_t i = 0; i < schema->child_count; i++) {
        BT_TRY(bt_take_flat_child(&work->numbers, schema, i, &work->children[i], work->err));
        if (work->children[i]) continue;
        FOR_EACH_RUN(run, work) {
            if (run->array) {
                bt_span rows = bt_array_child_rows(run->array, (bt_span){run->start, run->count});
                add_child_run(work, run->array->children[i], rows);
            } else {
                add_child_run(work, NULL, (bt_span){0, run->count * each});
            }
        }
        BT_TRY(finish_child(work, i));
    }
    return BATTEN_OK;
}

static batten_status take_list_views(taking *work) {
    size_t width = bt_offset_width(work->plan.schema);
    uint8_t *offsets = new_entries(work, 0, width, &work->plan.offsets);
    uint8_t *sizes = new_entries(work, 0, width, &work->plan.values);
    if (!offsets || !sizes) return bt_no_memory(work->err);
    int64_t at = 0, total = 0;
    FOR_EACH_RUN(run, work) {
        for (int64_t i = run->start; i < run->start + run->count; i++, at++) {
            bt_span list = {0};
            if (run->array && !bt_array_is_null(run->array, i)) {
                list = bt_array_list_at(run->array, i);
                add_child_run(work, run->array->children[0], list);
            }
            bt_store_integer(offsets, width, at, total);
            bt_store_integer(sizes, width, at, list.count);
            if (!bt_add(total, list.count, &total)) return bt_no_memory(work->err);
        }
    }
    BT_TRY(check_reach(work, total, width));
    return finish_child(work, 0);
}

/* A union's null is a null of its first child. */
static batten_status take_type_codes(taking *work) {
    const batten_schema *schema = work->plan.schema;
    if (schema->child_count > 0) return take_fixed(work, (uint8_t)schema->type_codes[0]);
    if (work->plan.length == 0) return BATTEN_OK;
    return bt_fail(work->err, BATTEN_SCHEMA, "a union of no types cannot hold a null");
}

static batten_status take_dense_children(taking *work) {
    uint8_t *offsets = new_entries(work, 0, 4, &work->plan.offsets);
    if (!offsets) return bt_no_memory(work->err);
    BT_TRY(check_reach(work, work->plan.length, 4));
    for (size_t child = 0; child < work->plan.schema->child_count; child++) {
        int64_t at = 0, taken = 0;
        FOR_EACH_RUN(run, work) {
            const batten_array *from = run->array;
            for (int64_t i = run->start; i < run->start + run->count; i++, at++) {
                if (bt_array_union_child_at(&work->plan, at) != child) continue;
                bt_span value = {from ? bt_array_offset_at(from, i) : 0, 1};
                add_child_run(work, from ? from->children[child] : NULL, value);
                bt_store_integer(offsets, 4, at, taken++);
            }
        }
        BT_TRY(finish_child(work, child));
    }
    return BATTEN_OK;
}

static batten_status take_run_ends(taking *work) {
    batten_array ends = {.schema = work->plan.schema->children[0]};
    size_t width = bt_value_width(ends.schema);
    BT_TRY(check_reach(work, work->plan.length, width));
    bt_vec entries = {0};
    int64_t reached = 0;
    FOR_EACH_RUN(run, work) {
        const batten_array *from = run->array;
        int64_t index = from ? bt_array_run_at(from, run->start) : 0;
        for (int64_t taken = 0; taken < run->count; index++, ends.length++) {
            taken = run->count;
            if (from) {
                int64_t end = bt_array_integer_at(from->children[0], index) - from->offset;
                taken = BT_MIN(taken, end - run->start);
            }
            add_child_run(work, from ? from->children[1] : NULL, (bt_span){index, 1});
            bt_vec_append(&entries, &(int64_t){reached + taken}, width);
        }
        reached += run->count;
    }
    BT_TRY(bt_vec_to_buffer(&entries, &ends.values, work->err));
    batten_status status = bt_array_new(&ends, &work->children[0], work->err);
    bt_array_plan_release(&ends);
    return status == BATTEN_OK ? finish_child(work, 1) : status;
}

static batten_status merge_dictionaries(taking *work, bool needs_an_entry) {
    const batten_schema *schema = work->plan.schema;
    bt_dictionary_merger merger = {0};
    uint8_t *indices = (uint8_t *)work->plan.values.data;
    batten_status status;
    FOR_EACH_RUN(run, work) {
        if (run->array) {
            const int64_t *mapping;
            bt_span rows = {run->start, run->count};
            BT_TRY_OR_DONE(
                bt_dictionary_merge(&merger, run->array->children[0], &mapping, work->err));
            if (work->has_values) {
                BT_TRY_OR_DONE(bt_dictionary_remap(run->array, rows, mapping, indices, work->err));
            }
        }
        indices += (size_t)run->count * bt_value_width(schema);
    }
    if (needs_an_entry && merger.entries.size == 0) {
        status =
            take(schema->children[0], &(bt_run){.count = 1}, 1, false, work->children, work->err);
    } else {
        status = bt_array_take(schema->children[0], BT_VEC_ITEMS(&merger.entries, bt_run),
                               BT_VEC_COUNT(&merger.entries, bt_run), work->children, work->err);
    }
done:
    bt_dictionary_merger_free(&merger);
    return status;
}

static batten_status take_dictionary(taking *work, bool may_be_null) {
    BT_TRY(work->has_values ? take_fixed(work, 0) : share_zeros(work));
    const batten_array *shared = NULL;
    bool differ = false, needs_an_entry = false;
    FOR_EACH_RUN(run, work) {
        needs_an_entry |= !run->array && !may_be_null && run->count > 0;
        if (!run->array) continue;
        differ |= shared && shared != run->array->children[0];
        shared = run->array->children[0];
    }
    if (differ || !shared || shared->length == 0) return merge_dictionaries(work, needs_an_entry);
    work->children[0] = bt_retain(shared);
    return BATTEN_OK;
}

static batten_status take_values(taking *work, bool may_be_null) {
    int64_t total;
    bt_layout layout = bt_layout_of(work->plan.schema);
    if (!work->has_values && layout >= BT_LAYOUT_BITS && layout <= BT_LAYOUT_LIST_VIEW) {
        BT_TRY(share_zeros(work));
        return work->plan.schema->child_count > 0 ? finish_child(work, 0) : BATTEN_OK;
    }
    switch (layout) {
    case BT_LAYOUT_NULL: return BATTEN_OK;
    case BT_LAYOUT_BITS: return take_bits(work);
    case BT_LAYOUT_FIXED: return take_fixed(work, 0);
    case BT_LAYOUT_BYTES: return take_bytes(work);
    case BT_LAYOUT_VIEWS: return take_views(work);
    case BT_LAYOUT_LIST_VIEW: return take_list_views(work);
    case BT_LAYOUT_RUN_END: return take_run_ends(work);
    case BT_LAYOUT_DICTIONARY: return take_dictionary(work, may_be_null);
    case BT_LAYOUT_DENSE_UNION: BT_TRY(take_type_codes(work)); return take_dense_children(work);
    case BT_LAYOUT_SPARSE_UNION: BT_TRY(take_type_codes(work)); break;
    case BT_LAYOUT_LIST: BT_TRY(take_offsets(work, &total)); break;
    default: break;
    }
    return take_ordered_children(work);
}

static batten_status take(const batten_schema *schema, const bt_run *runs, size_t count,
                          bool may_be_null, batten_array **out, batten_error *err) {
    *out = NULL;
    taking work = {.runs = runs, .run_count = count, .err = err};
    work.plan = (batten_array){.schema = schema, .null_count = BT_COUNT_NULLS};
    FOR_EACH_RUN(run, &work) {
        if (!bt_add(work.plan.length, run->count, &work.plan.length)) return bt_no_memory(err);
        work.has_values |= run->array && !bt_array_is_all_null(run->array);
    }
    work.children = bt_alloc_zeroed(schema->child_count, sizeof *work.children);
    if (!work.children) return bt_no_memory(err);
    batten_status status = take_validity(&work, may_be_null);
    if (status == BATTEN_OK) status = take_values(&work, may_be_null);
    work.plan.children = work.children;
    work.plan.blocks = BT_VEC_ITEMS(&work.blocks, bt_buffer);
    work.plan.block_count = BT_VEC_COUNT(&work.blocks, bt_buffer);
    if (status == BATTEN_OK) status = bt_array_new(&work.plan, out, err);

    for (size_t i = 0; i < work.plan.block_count; i++) bt_release(work.plan.blocks[i].owner);
    bt_vec_free(&work.blocks);
    bt_vec_free(&work.child_runs);
    bt_row_numbers_free(&work.numbers);
    bt_arrays_free(work.children, schema->child_count);
    bt_array_plan_release(&work.plan);
    return bt_in_field(status, schema, err);
}

batten_status bt_array_take(const batten_schema *schema, const bt_run *runs, size_t count,
                            batten_array **out, batten_error *err) {
    return take(schema, runs, count, true, out, err);
}

batten_status bt_array_concat(const batten_schema *schema, batten_array *const *arrays,
                              size_t count, batten_array **out, batten_error *err) {
    if (count == 1) return bt_array_relabel(arrays[0], schema, out, err);
    *out = NULL;
    bt_run *runs = bt_alloc_zeroed(count, sizeof *runs);
    if (!runs) return bt_no_memory(err);
    for (size_t i = 0; i < count; i++) runs[i] = (bt_run){arrays[i], 0, arrays[i]->length};
    batten_status status = bt_array_take(schema, runs, count, out, err);
    bt_free(runs);
    return status;
}

batten_status bt_array_of_nulls(const batten_schema *schema, int64_t length, batten_array **out,
                                batten_error *err) {
    return bt_array_take(schema, &(bt_run){.count = length}, 1, out, err);
}
