/* Hadoop's framing of LZ4, made here as its BlockCompressorStream makes it. */
#include "support/check.h"

#include <lz4.h>

#include "base/vec.h"
#include "codec/decompress.h"

enum { SIZE = 3000 };

static void append_length(bt_vec *out, size_t length) {
    uint32_t big_endian = __builtin_bswap32((uint32_t)length);
    bt_vec_append(out, &big_endian, sizeof big_endian);
}

static void append_block(bt_vec *out, const char *plain, size_t size, size_t segment_size) {
    append_length(out, size);
    for (size_t at = 0; at < size; at += segment_size) {
        char segment[LZ4_COMPRESSBOUND(SIZE)];
        int length = LZ4_compress_default(plain + at, segment, (int)BT_MIN(segment_size, size - at),
                                          sizeof segment);
        append_length(out, (size_t)length);
        bt_vec_append(out, segment, (size_t)length);
    }
}

static void a_block_may_have_any_number_of_segments(void **state) {
    (void)state;
    uint64_t seed = 3;
    char plain[SIZE];
    uint8_t out[SIZE];
    for (size_t i = 0; i < SIZE; i++) plain[i] = (char)('a' + test_random(&seed) % 3);
    for (size_t segment_size = 1; segment_size < 2 * (size_t)SIZE; segment_size *= 3) {
        size_t first = test_random(&seed) % SIZE;
        bt_vec packed = {0};
        append_block(&packed, plain, first, segment_size);
        append_block(&packed, plain + first, SIZE - first, segment_size);
        size_t end_of_data = packed.size;
        append_block(&packed, plain, 0, segment_size); /* Hadoop ends so after a large write. */
        assert_ok(
            bt_decompress(BT_CODEC_LZ4_HADOOP, bt_vec_bytes(&packed), out, SIZE, &test_error));
        assert_memory_equal(out, plain, SIZE);

        assert_fails(
            bt_decompress(BT_CODEC_LZ4_HADOOP, bt_vec_bytes(&packed), out, SIZE - 1, &test_error),
            BATTEN_CORRUPT, "do not decompress");
        batten_bytes cut = {packed.data, end_of_data - 1};
        assert_fails(bt_decompress(BT_CODEC_LZ4_HADOOP, cut, out, SIZE, &test_error),
                     BATTEN_CORRUPT, "do not decompress");
        bt_vec_free(&packed);
    }
}

static void an_empty_page_reads_as_either_library_frames_it(void **state) {
    (void)state;
    static const uint8_t packed[] = {0, 0, 0, 0, 0, 0, 0, 1, 0};
    assert_ok(bt_decompress(BT_CODEC_LZ4_HADOOP, (batten_bytes){packed, 4}, NULL, 0, &test_error));
    assert_ok(bt_decompress(BT_CODEC_LZ4_HADOOP, (batten_bytes){packed, 9}, NULL, 0, &test_error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_may_have_any_number_of_segments),
        cmocka_unit_test(an_empty_page_reads_as_either_library_frames_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
