#include "base/sparse_array.h"

#include "base/bytes.h"
#include "base/memory.h"

enum { LEAST_BLOCK_BITS = 6 };

static size_t block_count(const bt_sparse_array *array) {
    return (array->count >> array->block_bits) + 1;
}

static size_t block_length(const bt_sparse_array *array) {
    return BT_MIN((size_t)1 << array->block_bits, array->count);
}

batten_status bt_sparse_array_init(bt_sparse_array *array, size_t count, size_t item_size,
                                   batten_error *err) {
    *array = (bt_sparse_array){NULL, count, item_size, LEAST_BLOCK_BITS};
    while (count >> array->block_bits >> array->block_bits > 0) array->block_bits++;
    array->blocks = bt_alloc_zeroed(block_count(array), sizeof *array->blocks);
    return array->blocks ? BATTEN_OK : bt_no_memory(err);
}

void *bt_sparse_array_find(const bt_sparse_array *array, size_t index) {
    BT_ASSERT(index < array->count);
    uint8_t *block = array->blocks[index >> array->block_bits];
    size_t within = index & (((size_t)1 << array->block_bits) - 1);
    return block ? block + within * array->item_size : NULL;
}

void *bt_sparse_array_at(const bt_sparse_array *array, size_t index) {
    void *item = bt_sparse_array_find(array, index);
    if (item) return item;
    uint8_t *block = bt_alloc_zeroed(block_length(array), array->item_size), *none = NULL;
    if (!block) return NULL;
    if (!atomic_compare_exchange_strong(&array->blocks[index >> array->block_bits], &none, block))
        bt_free(block);
    return bt_sparse_array_find(array, index);
}

void bt_sparse_array_free(bt_sparse_array *array, void (*end_item)(void *item)) {
    for (size_t i = 0; array->blocks && i < block_count(array); i++) {
        uint8_t *block = array->blocks[i];
        for (size_t k = 0; block && k < block_length(array); k++)
            end_item(block + k * array->item_size);
        bt_free(block);
    }
    bt_free((void *)array->blocks);
    *array = (bt_sparse_array){0};
}
