/* Each kernel, in its vector form and its portable one, against the plainest loop that does its
 * job. Inputs are allocated at their exact size, so that ASan sees any read beyond them. */
#include <snappy-c.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "base/utf8.h"
#include "codec/checksum.h"
#include "codec/decompress.h"
#include "parquet/read/levels.h"
#include "parquet/read/unpack.h"
#include "support/check.h"

static uint64_t seed = 1;

static size_t below(size_t limit) {
    return test_random(&seed) % limit;
}

static uint8_t *random_bytes(size_t size) {
    uint8_t *bytes = malloc(size + (size == 0));
    for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)test_random(&seed);
    return bytes;
}

static void unpacking_matches_single_bits(void **state) {
    (void)state;
    for (unsigned width = 0; width <= 64; width++) {
        size_t count = 1 + below(300), size = (count * width + 7) / 8;
        uint8_t *packed = random_bytes(size);
        uint64_t wide[304];
        uint32_t narrow[304];
        bt_pq_unpack64((batten_bytes){packed, size}, width, count, wide);
        if (width <= 32) bt_pq_unpack32((batten_bytes){packed, size}, width, count, narrow);
        for (size_t i = 0; i < count; i++) {
            uint64_t wanted = 0;
            for (unsigned k = 0; k < width; k++) {
                wanted |= (uint64_t)bt_bit(packed, (int64_t)(i * width + k)) << k;
            }
            assert_int_equal(wide[i], wanted);
            if (width <= 32) assert_int_equal(narrow[i], wanted);
        }
        free(packed);
    }
}

static void gathering_and_unsplitting_match_single_bytes(void **state) {
    (void)state;
    for (size_t round = 0; round < 400; round++) {
        size_t width = 1 + round % 16, count = 1 + below(150), entry_count = 1 + below(10);
        uint8_t *entries = random_bytes(entry_count * width), *out = random_bytes(count * width);
        uint32_t indices[150], largest = 0;
        for (size_t i = 0; i < count; i++) {
            indices[i] = (uint32_t)below(entry_count);
            largest = BT_MAX(largest, indices[i]);
        }
        assert_int_equal(bt_cpu_kernels()->largest(indices, count), largest);
        bt_cpu_kernels()->gather((batten_bytes){entries, entry_count * width}, width, indices,
                                 count, out);
        for (size_t i = 0; i < count; i++) {
            assert_memory_equal(out + i * width, entries + indices[i] * width, width);
        }
        uint8_t *streams = random_bytes(count * width);
        bt_cpu_kernels()->unsplit(streams, width, count, out);
        for (size_t i = 0; i < count * width; i++) {
            assert_int_equal(out[i], streams[i % width * count + i / width]);
        }
        free(streams);
        free(out);
        free(entries);
    }
}

/* By decoding each character to its number. */
static bool is_utf8(const uint8_t *text, size_t size) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    for (size_t i = 0; i < size;) {
        size_t ones = 0;
        while (ones < 8 && (text[i] << ones & 0x80)) ones++;
        if (ones == 1 || ones > 4 || i + ones > size) return false;
        uint32_t code = text[i++] & 0x7FU >> ones;
        for (size_t k = 1; k < ones; k++, i++) {
            if (text[i] >> 6 != 2) return false;
            code = code << 6 | (text[i] & 0x3FU);
        }
        if (code < least[ones] || code > 0x10FFFF || code >> 11 == 0x1B) return false;
    }
    return true;
}

static void utf8_checks_match_decoding(void **state) {
    (void)state;
    static const uint8_t tails[][2] = {{'a', 'a'}, {0x80, 'a'}, {0xBF, 0xBF}, {0xC3, 0xA9}};
    for (size_t pair = 0; pair < 0x10000; pair++) {
        for (size_t k = 0; k < BT_COUNT_OF(tails); k++) {
            uint8_t text[76],
                group[] = {(uint8_t)(pair >> 8), (uint8_t)pair, tails[k][0], tails[k][1]};
            size_t size = 32 + below(41), at = below(size);
            memcpy((uint8_t *)memset(text, 'x', sizeof text) + at, group, sizeof group);
            if (bt_utf8_is_valid(text, size) != is_utf8(text, size))
                fail_msg("%04zx at %zu", pair, at);
            if (group[0] >= 0x80) assert_int_equal(bt_utf8_ascii_prefix(text, size), at);
        }
    }
}

enum { LEVEL_COUNT = 9000 };

/* Mixes repeated and bit-packed runs, as a writer is free to. */
static void encode_levels(const uint8_t *levels, unsigned width, bt_vec *out) {
    for (size_t i = 0, count; i < LEVEL_COUNT; i += count) {
        for (count = 1; i + count < LEVEL_COUNT && levels[i + count] == levels[i];) count++;
        if (count > 40 || below(2)) {
            count = BT_MIN(count, 8000);
            uint8_t run[] = {(uint8_t)(count << 1 | 0x80), (uint8_t)(count >> 6), levels[i]};
            bt_vec_append(out, run, sizeof run);
            continue;
        }
        size_t groups = 1 + below(9);
        count = BT_MIN(8 * groups, LEVEL_COUNT - i);
        bt_vec_append_byte(out, (uint8_t)(groups << 1 | 1));
        uint8_t *packed = memset(bt_vec_extend(out, groups * width), 0, groups * width);
        for (size_t bit = 0; bit < count * width; bit++) {
            bt_bit_set(packed, (int64_t)bit, levels[i + bit / width] >> bit % width & 1);
        }
    }
    out->data = bt_realloc(out->data, out->size);
}

/* For nullable lists of nullable lists of nullable numbers: definitions 2 and 4 open a list. */
static void invent_levels(uint8_t *repetitions, uint8_t *definitions) {
    for (size_t i = 0; i < LEVEL_COUNT;) {
        size_t repetition = i == 0 ? 0 : below(1 + definitions[i - 1] / 2U);
        size_t definition = below(4) ? 5 : 2 * repetition + below(6 - 2 * repetition);
        for (size_t left = below(40) ? 1 : below(400); left > 0 && i < LEVEL_COUNT; left--, i++) {
            repetitions[i] = (uint8_t)repetition;
            definitions[i] = (uint8_t)definition;
        }
    }
}

static void check_layers(const bt_pq_decoded *decoded, const uint8_t *repetitions,
                         const uint8_t *definitions) {
    int64_t slots[3] = {0};
    for (size_t i = 0; i < LEVEL_COUNT; i++) {
        for (size_t depth = repetitions[i]; depth < 3 && definitions[i] >= 2 * depth; depth++) {
            const bt_pq_nesting *nesting = &decoded->nesting[depth];
            int64_t slot = slots[depth]++;
            assert_int_equal(bt_bit(nesting->validity.data, slot), definitions[i] > 2 * depth);
            if (depth < 2) assert_int_equal(bt_pq_offset_at(nesting, slot), slots[depth + 1]);
        }
    }
    for (size_t depth = 0; depth < 3; depth++) {
        assert_int_equal(decoded->nesting[depth].length, slots[depth]);
    }
}

static void levels_match_a_walk_one_by_one(void **state) {
    (void)state;
    batten_schema types[] = {{.type = BATTEN_TYPE_LIST, .nullable = true},
                             {.type = BATTEN_TYPE_LARGE_LIST, .nullable = true},
                             {.type = BATTEN_TYPE_INT32, .nullable = true}};
    bt_pq_field fields[4] = {0};
    for (uint8_t depth = 0; depth < 3; depth++) {
        fields[depth + 1] = (bt_pq_field){&types[depth],
                                          .parent = &fields[depth],
                                          .child_count = depth < 2,
                                          .list_depth = depth,
                                          .slot_level = (uint8_t)(2 * depth),
                                          .valid_level = (uint8_t)(2 * depth + 1)};
    }
    for (size_t round = 0; round < 30; round++) {
        uint8_t repetitions[LEVEL_COUNT], definitions[LEVEL_COUNT];
        invent_levels(repetitions, definitions);
        bt_vec first = {0}, second = {0};
        encode_levels(repetitions, 2, &first);
        encode_levels(definitions, 3, &second);
        bt_pq_level_decoder decoder = {.budget = &(bt_pq_budget){BT_GIB}};
        assert_ok(bt_pq_decoded_new(&fields[3], LEVEL_COUNT, &decoder.decoded, &test_error));
        bt_pq_levels levels = {bt_vec_bytes(&first), bt_vec_bytes(&second), LEVEL_COUNT};
        size_t present, wanted = 0;
        assert_ok(bt_pq_levels_decode(&decoder, levels, &present, &test_error));
        assert_ok(bt_pq_levels_finish(&decoder, &test_error));
        check_layers(decoder.decoded, repetitions, definitions);
        for (size_t i = 0; i < LEVEL_COUNT; i++) wanted += definitions[i] == 5;
        assert_int_equal(present, wanted);
        bt_release(decoder.decoded);
        bt_vec_free(&first);
        bt_vec_free(&second);
    }
}

/* Noise, and repeats of every short period. */
static uint8_t *compressible_bytes(size_t size) {
    uint8_t *bytes = random_bytes(size);
    for (size_t i = 1; i < size; i += below(below(8) ? 6 : 300)) {
        size_t offset = 1 + below(BT_MIN(i, (size_t)1 << i % 14));
        for (size_t left = below(90); left > 0 && i < size; left--, i++)
            bytes[i] = bytes[i - offset];
    }
    return bytes;
}

static void snappy_matches_its_library(void **state) {
    (void)state;
    for (size_t round = 0; round < 600; round++) {
        size_t size = 2 + below(round % 8 ? 600 : 70000), packed_size;
        uint8_t *plain = compressible_bytes(size), *out = malloc(size);
        uint8_t *packed = malloc(bt_compress_bound(BT_CODEC_SNAPPY, size));
        assert_ok(bt_compress(BT_CODEC_SNAPPY, 0, (batten_bytes){plain, size}, packed, &packed_size,
                              &test_error));
        batten_bytes stored = {packed = bt_realloc(packed, packed_size), packed_size};
        assert_ok(bt_decompress(BT_CODEC_SNAPPY, stored, out, size, &test_error));
        assert_memory_equal(out, plain, size);
        size_t start = 1 + below(size - 1);
        assert_true(bt_decompress_start(BT_CODEC_SNAPPY, stored, out + size - start, start));
        assert_memory_equal(out + size - start, plain, start);

        packed[below(packed_size)] = (uint8_t)test_random(&seed);
        size_t got = size;
        bool is_valid =
            snappy_uncompress((char *)packed, packed_size, (char *)plain, &got) == SNAPPY_OK;
        is_valid &= got == size;
        assert_int_equal(bt_decompress(BT_CODEC_SNAPPY, stored, out, size, NULL) == BATTEN_OK,
                         is_valid);
        if (is_valid) assert_memory_equal(out, plain, size);
        free(packed);
        free(out);
        free(plain);
    }
}

static void freed_blocks_are_reused_where_they_fit(void **state) {
    (void)state;
    bt_buffer first, second;
    const void *address = bt_buffer_new(5 * BT_MIB, &first);
    bt_buffer_release(&first);
    assert_ptr_equal(memset(bt_buffer_new(5 * BT_MIB - 999, &first), 1, 5 * BT_MIB - 999), address);
    assert_ptr_not_equal(bt_buffer_new(5 * BT_MIB - 999, &second), address);
    bt_buffer_release(&first);
    bt_buffer_release(&second);
}

static void parts_hash_as_their_concatenation(void **state) {
    (void)state;
    for (int round = 0; round < 200; round++) {
        size_t size = below(round % 2 ? 300 : 20000), cut = below(size + 1);
        uint8_t *bytes = random_bytes(size);
        batten_bytes parts[] = {{bytes, cut}, {bytes + cut, size - cut}};
        assert_int_equal(bt_hash_parts(parts, 2, cut % 3), bt_hash(bytes, size, cut % 3));
        free(bytes);
    }
}

static void copying_past_the_cache_takes_any_alignment_and_size(void **state) {
    (void)state;
    for (size_t round = 0; round < 2000; round++) {
        size_t size = below(round % 2 ? 300 : 3000), lead = below(64);
        uint8_t *bytes = random_bytes(size), *out = random_bytes(lead + size);
        bt_cpu_kernels()->copy_past_cache(out + lead, (batten_bytes){bytes, size});
        assert_memory_equal(out + lead, bytes, size);
        free(bytes);
        free(out);
    }
}

/* A NaN has every bit of its exponent, and any bit of its mantissa. */
static void nans_are_counted_in_each_width(void **state) {
    (void)state;
    for (size_t round = 0; round < 600; round++) {
        size_t width = (size_t)2 << round % 3, count = below(200), wanted = 0;
        unsigned mantissa_bits = width == 2 ? 10 : width == 4 ? 23 : 52;
        uint64_t sign = UINT64_C(1) << (8 * width - 1), unit = UINT64_C(1) << mantissa_bits;
        uint8_t *floats = random_bytes(count * width);
        for (size_t i = 0; i < count; i++) {
            uint64_t lacking = below(2) * unit, mantissa = below(2) << below(mantissa_bits);
            uint64_t bits = below(2) * sign | (sign - unit - lacking) | mantissa;
            memcpy(floats + i * width, &bits, width);
            wanted += lacking == 0 && mantissa != 0;
        }
        batten_bytes all = {floats, count * width};
        assert_int_equal(bt_cpu_kernels()->count_nans(all, width), wanted);
        free(floats);
    }
}

int main(void) {
    const struct CMUnitTest kernels[] = {
        cmocka_unit_test(unpacking_matches_single_bits),
        cmocka_unit_test(gathering_and_unsplitting_match_single_bytes),
        cmocka_unit_test(utf8_checks_match_decoding),
        cmocka_unit_test(levels_match_a_walk_one_by_one),
        cmocka_unit_test(parts_hash_as_their_concatenation),
        cmocka_unit_test(copying_past_the_cache_takes_any_alignment_and_size),
        cmocka_unit_test(nans_are_counted_in_each_width),
    };
    const struct CMUnitTest others[] = {
        cmocka_unit_test(snappy_matches_its_library),
        cmocka_unit_test(freed_blocks_are_reused_where_they_fit),
    };
    int failures = cmocka_run_group_tests_name("this processor's", kernels, NULL, NULL);
    bt_cpu_force_portable(true);
    failures += cmocka_run_group_tests_name("portable", kernels, NULL, NULL);
    return failures + cmocka_run_group_tests(others, NULL, NULL);
}
