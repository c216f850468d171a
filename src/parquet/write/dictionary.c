#include "parquet/write/dictionary.h"

#include "codec/checksum.h"
#include "parquet/write/plain.h"

enum { FIRST_BUCKET_BITS = 8, LARGEST_SPARSE_BITS = 14, LARGEST_USEFUL_SIZE = 1 << 20 };

/* A value that is shorter than 8 bytes is its own key, with its length in the top byte. The key of
 * a longer one is a hash with this top byte, so the two kinds never collide. */
#define HASHED (UINT64_C(0xFF) << 56)

typedef struct bt_pqw_bucket {
    uint64_t key;
    uint32_t entry; /* The index plus one; zero in a free bucket. */
} bucket;

/* Knuth's multiplicative (Fibonacci) hashing. */
static inline size_t first_bucket(uint64_t key, unsigned bucket_bits) {
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    return (size_t)((key ^ key >> 32) * golden_ratio >> (64 - bucket_bits));
}

/* A collision costs a mispredicted branch, so the table is kept at most a third full, and much
 * emptier while it is small. */
static bool is_crowded(const bt_pqw_dictionary *dictionary) {
    size_t buckets_per_entry = dictionary->bucket_bits < LARGEST_SPARSE_BITS ? 32 : 3;
    return buckets_per_entry * dictionary->count >= (size_t)1 << dictionary->bucket_bits;
}

static batten_status grow(bt_pqw_dictionary *dictionary, batten_error *err) {
    unsigned bits = dictionary->buckets ? dictionary->bucket_bits + 1 : FIRST_BUCKET_BITS;
    size_t size = (size_t)1 << bits;
    bucket *buckets = bt_alloc_zeroed(size, sizeof *buckets);
    if (!buckets) return bt_no_memory(err);
    for (size_t i = 0; dictionary->buckets && i < size / 2; i++) {
        if (dictionary->buckets[i].entry == 0) continue;
        size_t at = first_bucket(dictionary->buckets[i].key, bits);
        while (buckets[at].entry != 0) at = (at + 1) & (size - 1);
        buckets[at] = dictionary->buckets[i];
    }
    bt_free(dictionary->buckets);
    dictionary->buckets = buckets;
    dictionary->bucket_bits = bits;
    return BATTEN_OK;
}

batten_bytes bt_pqw_dictionary_entry(const bt_pqw_dictionary *dictionary, uint32_t index) {
    BT_ASSERT(index < dictionary->count);
    const uint8_t *at = dictionary->plain.data + BT_VEC_ITEMS(&dictionary->starts, uint32_t)[index];
    return bt_pqw_next_plain(&at, dictionary->width);
}

static batten_status insert(bt_pqw_dictionary *dictionary, bucket *free_bucket, uint64_t key,
                            batten_bytes stored, batten_error *err) {
    if (!bt_fits(dictionary->plain.size, stored.size, INT32_MAX)) {
        return bt_fail(err, BATTEN_LIMIT, "a row group's categories take more than 2 GiB");
    }
    bt_vec_append(&dictionary->starts, &(uint32_t){(uint32_t)dictionary->plain.size}, 4);
    bt_vec_append(&dictionary->plain, stored.data, stored.size);
    if (dictionary->starts.failed || dictionary->plain.failed) return bt_no_memory(err);
    *free_bucket = (bucket){key, (uint32_t)++dictionary->count};
    return is_crowded(dictionary) ? grow(dictionary, err) : BATTEN_OK;
}

static inline bool is_own_key(batten_bytes value, size_t width) {
    return width == sizeof(uint64_t) || value.size < sizeof(uint64_t);
}

static inline uint64_t key_of(batten_bytes value, size_t width) {
    if (width == sizeof(uint32_t)) return bt_load_u32(value.data);
    if (width == sizeof(uint64_t)) return bt_load_u64(value.data);
    if (!is_own_key(value, width)) return bt_hash(value.data, value.size, 0) | HASHED;
    uint64_t bytes = bt_load_u64(value.data) & ((UINT64_C(1) << 8 * value.size) - 1);
    return bytes | (uint64_t)value.size << 56;
}

/* Most entries are short, and then words that overlap compare them with no call. */
static inline bool are_same_bytes(batten_bytes a, batten_bytes b) {
    size_t size = a.size;
    BT_ASSERT(size >= sizeof(uint64_t));
    if (size != b.size || size > 3 * sizeof(uint64_t)) return bt_bytes_equal(a, b);
    size_t last = size - sizeof(uint64_t), middle = last / 2;
    return ((bt_load_u64(a.data) ^ bt_load_u64(b.data)) |
            (bt_load_u64(a.data + middle) ^ bt_load_u64(b.data + middle)) |
            (bt_load_u64(a.data + last) ^ bt_load_u64(b.data + last))) == 0;
}

static inline bool holds(const bt_pqw_dictionary *dictionary, const bucket *taken, uint64_t key,
                         batten_bytes value, size_t width) {
    return taken->key == key &&
           (is_own_key(value, width) ||
            are_same_bytes(value, bt_pqw_dictionary_entry(dictionary, taken->entry - 1)));
}

static inline __attribute__((always_inline)) batten_status
add_of_width(bt_pqw_dictionary *dictionary, const uint8_t **plain, size_t count, size_t width,
             uint32_t *restrict indices, batten_error *err) {
    const uint8_t *cursor = *plain;
    bucket *buckets = dictionary->buckets;
    unsigned bucket_bits = dictionary->bucket_bits;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *start = cursor;
        batten_bytes value = bt_pqw_next_plain(&cursor, width);
        uint64_t key = key_of(value, width);
        size_t at = first_bucket(key, bucket_bits);
        while (buckets[at].entry != 0 && !holds(dictionary, &buckets[at], key, value, width)) {
            at = (at + 1) & (((size_t)1 << bucket_bits) - 1);
        }
        indices[i] = buckets[at].entry - 1;
        if (buckets[at].entry != 0) continue;
        indices[i] = (uint32_t)dictionary->count;
        BT_TRY(insert(dictionary, &buckets[at], key,
                      (batten_bytes){start, (size_t)(cursor - start)}, err));
        buckets = dictionary->buckets;
        bucket_bits = dictionary->bucket_bits;
    }
    *plain = cursor;
    return BATTEN_OK;
}

batten_status bt_pqw_dictionary_add(bt_pqw_dictionary *dictionary, const uint8_t **plain,
                                    size_t count, uint32_t *indices, batten_error *err) {
    if (!dictionary->buckets) BT_TRY(grow(dictionary, err));
    switch (dictionary->width) { /* Each common width gets a loop of its own. */
    case 0: return add_of_width(dictionary, plain, count, 0, indices, err);
    case 4: return add_of_width(dictionary, plain, count, 4, indices, err);
    case 8: return add_of_width(dictionary, plain, count, 8, indices, err);
    default: return add_of_width(dictionary, plain, count, dictionary->width, indices, err);
    }
}

bool bt_pqw_dictionary_is_promising(const bt_pqw_dictionary *dictionary, uint64_t seen,
                                    uint64_t total) {
    if (dictionary->count == 0) return true;
    double count = (double)dictionary->count, drawn = (double)seen;
    double entry_size = (double)dictionary->plain.size / count;
    double most = BT_MIN((double)total / 2, (double)LARGEST_USEFUL_SIZE / entry_size);
    /* `most` is the largest dictionary that is worth having. If the chunk had that many distinct
     * values, all equally likely, we would expect to have seen about this many by now. A column
     * whose values hardly repeat exceeds that within its first few thousand. */
    double expected = drawn * most / (most + drawn / 2);
    return count <= BT_MIN(most, expected);
}

bool bt_pqw_dictionary_would_outgrow(const bt_pqw_dictionary *dictionary, uint64_t seen,
                                     uint64_t total) {
    return (double)dictionary->plain.size * (double)total >
           (double)LARGEST_USEFUL_SIZE * (double)seen;
}

void bt_pqw_dictionary_free(bt_pqw_dictionary *dictionary) {
    bt_vec_free(&dictionary->plain);
    bt_vec_free(&dictionary->starts);
    bt_free(dictionary->buckets);
    *dictionary = (bt_pqw_dictionary){0};
}
