#include "array/detach.h"

#include <inttypes.h>

#include "array/check_views.h"
#include "array/trim.h"
#include "base/parallel.h"
#include "batten/config.h"
#include "type/names.h"

/* Threads copy this much at a time. */
#define BYTES_PER_TASK (8 * BT_MIB)

enum { DEFAULT_SHARE_OF_MEMORY = 4 };

/* Chunks share dictionaries and blocks of text, and so do their copies. */
typedef struct borrowed_buffers {
    bt_names ranges; /* The address and size of each distinct buffer, as a batten_bytes. */
    uint64_t size;
    bt_buffer *copies; /* One for each range. */
} borrowed_buffers;

typedef struct copy_task {
    uint8_t *to;
    batten_bytes from;
} copy_task;

static bool borrows(const batten_array *array) {
    bool found = bt_buffer_is_borrowed(&array->validity) ||
                 bt_buffer_is_borrowed(&array->offsets) || bt_buffer_is_borrowed(&array->values);
    for (size_t i = 0; !found && i < array->block_count; i++)
        found = bt_buffer_is_borrowed(&array->blocks[i]);
    for (size_t i = 0; !found && i < array->schema->child_count; i++)
        found = borrows(array->children[i]);
    return found;
}

static batten_bytes key_of(const batten_bytes *range) {
    return (batten_bytes){(const uint8_t *)range, sizeof *range};
}

static batten_status list_buffer(borrowed_buffers *list, const bt_buffer *buffer,
                                 batten_error *err) {
    batten_bytes range = bt_buffer_bytes(buffer);
    if (!bt_buffer_is_borrowed(buffer) ||
        bt_names_find(&list->ranges, key_of(&range)) != BT_NO_NAME)
        return BATTEN_OK;
    list->size += range.size;
    return bt_names_add(&list->ranges, key_of(&range), err);
}

static batten_status list_buffers(borrowed_buffers *list, const batten_array *array,
                                  batten_error *err) {
    BT_TRY(list_buffer(list, &array->validity, err));
    BT_TRY(list_buffer(list, &array->offsets, err));
    BT_TRY(list_buffer(list, &array->values, err));
    for (size_t i = 0; i < array->block_count; i++)
        BT_TRY(list_buffer(list, &array->blocks[i], err));
    for (size_t i = 0; i < array->schema->child_count; i++)
        BT_TRY(list_buffers(list, array->children[i], err));
    return BATTEN_OK;
}

static batten_status run_copy(void *tasks, size_t index, batten_error *err) {
    (void)err;
    const copy_task *task = (const copy_task *)tasks + index;
    bt_copy(task->to, task->from.data, task->from.size);
    return BATTEN_OK;
}

static batten_status copy_buffers(borrowed_buffers *list, batten_error *err) {
    size_t count = bt_names_count(&list->ranges);
    list->copies = bt_alloc_zeroed(count, sizeof *list->copies);
    if (!list->copies) return bt_no_memory(err);
    bt_vec tasks = {0};
    for (size_t i = 0; i < count && !tasks.failed; i++) {
        batten_bytes range;
        bt_copy(&range, bt_name_at(&list->ranges, i).data, sizeof range);
        uint8_t *copy = bt_buffer_new(range.size, &list->copies[i]);
        tasks.failed = !copy;
        for (size_t at = 0; copy && at < range.size; at += BYTES_PER_TASK) {
            copy_task task = {copy + at,
                              {range.data + at, BT_MIN(range.size - at, BYTES_PER_TASK)}};
            bt_vec_append(&tasks, &task, sizeof task);
        }
    }
    batten_status status = bt_vec_check(&tasks, err);
    if (status == BATTEN_OK) {
        status = bt_parallel_for(list->size < BYTES_PER_TASK ? 1 : 0,
                                 BT_VEC_COUNT(&tasks, copy_task), run_copy, tasks.data, err);
    }
    bt_vec_free(&tasks);
    return status;
}

/* Lends the copy of `buffer`, or the buffer itself if it needed none. */
static bt_buffer copy_of(const borrowed_buffers *list, bt_buffer buffer) {
    if (!bt_buffer_is_borrowed(&buffer)) return buffer;
    batten_bytes range = bt_buffer_bytes(&buffer);
    return list->copies[bt_names_find(&list->ranges, key_of(&range))];
}

static batten_status use_copies(const borrowed_buffers *list, const batten_array *array,
                                batten_array **out, batten_error *err) {
    size_t child_count = array->schema->child_count;
    batten_array **children = bt_alloc_zeroed(child_count, sizeof *children);
    bt_buffer *blocks = bt_alloc_zeroed(array->block_count, sizeof *blocks);
    batten_status status;
    BT_TRY_OR_DONE(children && blocks ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < array->block_count; i++) blocks[i] = copy_of(list, array->blocks[i]);
    for (size_t i = 0; i < child_count; i++)
        BT_TRY_OR_DONE(use_copies(list, array->children[i], &children[i], err));
    batten_array plan = *array;
    plan.validity = copy_of(list, array->validity);
    plan.offsets = copy_of(list, array->offsets);
    plan.values = copy_of(list, array->values);
    plan.blocks = blocks;
    plan.children = children;
    status = bt_array_new(&plan, out, err);
done:
    bt_free(blocks);
    bt_arrays_free(children, child_count);
    return status;
}

/* A chunk is trimmed first, so that a few rows do not cost a copy of their whole batch. */
static batten_status list_chunk(borrowed_buffers *list, const batten_array *chunk,
                                batten_array **out, batten_error *err) {
    if (!borrows(chunk)) {
        *out = bt_retain(chunk);
        return BATTEN_OK;
    }
    BT_TRY(bt_array_check_views(chunk, err)); /* A copy could not be checked later. */
    BT_TRY(bt_array_trim_keeping_shared(chunk, (bt_span){0, chunk->length}, out, err));
    return list_buffers(list, *out, err);
}

batten_status bt_table_detach(const batten_table *table, uint64_t max_bytes, batten_table **out,
                              uint64_t *copied, batten_error *err) {
    *out = NULL;
    size_t count = batten_table_num_chunks(table);
    batten_array **chunks = bt_alloc_zeroed(count, sizeof *chunks);
    if (!chunks) return bt_no_memory(err);
    borrowed_buffers list = {0};
    batten_status status;
    for (size_t i = 0; i < count; i++) {
        BT_TRY_OR_DONE(list_chunk(&list, batten_table_chunk(table, i), &chunks[i], err));
        if (list.size <= max_bytes) continue;
        BT_TRY_OR_DONE(
            bt_fail(err, BATTEN_LIMIT, "a copy would take over %" PRIu64 " bytes", max_bytes));
    }
    BT_TRY_OR_DONE(copy_buffers(&list, err));
    *copied = list.size;
    for (size_t i = 0; i < count; i++) {
        if (!borrows(chunks[i])) continue;
        batten_array *copy;
        BT_TRY_OR_DONE(use_copies(&list, chunks[i], &copy, err));
        bt_release(chunks[i]);
        chunks[i] = copy;
    }
    status = batten_table_new(batten_table_schema(table), chunks, count, out, err);
done:
    for (size_t i = 0; list.copies && i < bt_names_count(&list.ranges); i++)
        bt_buffer_release(&list.copies[i]);
    bt_free(list.copies);
    bt_names_free(&list.ranges);
    bt_arrays_free(chunks, count);
    return status;
}

batten_status batten_table_detach(const batten_table *table, uint64_t max_bytes, batten_table **out,
                                  batten_error *err) {
    if (max_bytes == 0) max_bytes = batten_memory_limit() / DEFAULT_SHARE_OF_MEMORY;
    return bt_table_detach(table, max_bytes, out, &(uint64_t){0}, err);
}
