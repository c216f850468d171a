/* The envelope of a serialized handle, and the numbers and texts inside it. */
#include "wire/wire.h"

#include "codec/checksum.h"
#include "codec/decompress.h"

#define MAGIC "BTNH"
#define MAX_EXPANDED BT_GIB

enum { CHECKSUM_SIZE = 8, WORTH_COMPRESSING = 200 };
/* Where the header's members lie. */
enum { AT_VERSION = 4, AT_KIND = 5, AT_IS_COMPRESSED = 6, AT_PLAIN_SIZE = 8, HEADER_SIZE = 16 };

bt_vec bt_wire_start(int version) {
    bt_vec bytes = {0};
    bt_vec_append_zeros(&bytes, HEADER_SIZE);
    if (!bytes.failed) bytes.data[AT_VERSION] = (uint8_t)version;
    return bytes;
}

static batten_status compress_body(bt_vec *bytes, batten_error *err) {
    batten_bytes plain = {bytes->data + HEADER_SIZE, bytes->size - HEADER_SIZE};
    if (plain.size < WORTH_COMPRESSING || plain.size > MAX_EXPANDED) return BATTEN_OK;
    size_t size = bt_compress_bound(BT_CODEC_ZSTD, plain.size);
    uint8_t *packed = bt_alloc(size);
    if (!packed) return bt_no_memory(err);
    batten_status status = bt_compress(BT_CODEC_ZSTD, 3, plain, packed, &size, err);
    if (status == BATTEN_OK && size < plain.size) {
        bytes->data[AT_IS_COMPRESSED] = 1;
        bytes->size = HEADER_SIZE;
        bt_vec_append(bytes, packed, size);
    }
    bt_free(packed);
    return status;
}

batten_status bt_wire_seal(batten_status status, bt_vec *bytes, bt_handle_kind kind,
                           bool may_compress, uint8_t **out, size_t *size, batten_error *err) {
    *out = NULL;
    *size = 0;
    BT_TRY_OR_DONE(status);
    BT_TRY_OR_DONE(bt_vec_check(bytes, err));
    bt_copy(bytes->data, MAGIC, AT_VERSION);
    bytes->data[AT_KIND] = (uint8_t)kind;
    bt_store_u64(bytes->data + AT_PLAIN_SIZE, bytes->size - HEADER_SIZE);
    if (may_compress) BT_TRY_OR_DONE(compress_body(bytes, err));
    bt_put_digest(bytes, bt_hash(bytes->data, bytes->size, 0));
    BT_TRY_OR_DONE(bt_vec_check(bytes, err));
    *out = bytes->data;
    *size = bytes->size;
    *bytes = (bt_vec){0};
done:
    bt_vec_free(bytes);
    return status;
}

void bt_put_number(bt_vec *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7) bt_vec_append_byte(out, (uint8_t)(number | 0x80));
    bt_vec_append_byte(out, (uint8_t)number);
}

void bt_put_signed(bt_vec *out, int64_t number) {
    bt_put_number(out, number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1);
}

void bt_put_digest(bt_vec *out, uint64_t digest) {
    bt_vec_append(out, &digest, sizeof digest);
}

void bt_put_bytes(bt_vec *out, batten_bytes bytes) {
    bt_put_number(out, bytes.size);
    bt_vec_append(out, bytes.data, bytes.size);
}

void bt_put_text(bt_vec *out, const char *text) {
    bt_vec_append(out, text, strlen(text) + 1);
}

void bt_put_buffer(bt_vec *out, batten_bytes bytes) {
    bt_put_number(out, bytes.size);
    if (bytes.size == 0) return;
    bt_vec_append_zeros(out, bt_align_up(out->size, 8) - out->size);
    bt_vec_append(out, bytes.data, bytes.size);
}

static batten_status check_envelope(batten_bytes bytes, bt_handle_kind kind, batten_error *err) {
    if (bytes.size < HEADER_SIZE + CHECKSUM_SIZE || !bt_bytes_start_with(bytes, bt_text(MAGIC))) {
        return bt_corrupt(err, "these bytes are not one");
    }
    size_t covered = bytes.size - CHECKSUM_SIZE;
    if (bt_hash(bytes.data, covered, 0) != bt_load_u64(bytes.data + covered)) {
        return bt_corrupt(err, "its checksum is wrong, so it was damaged or cut");
    }
    if (bytes.data[AT_VERSION] < BT_WIRE_FIRST_VERSION ||
        bytes.data[AT_VERSION] > BT_WIRE_VERSION) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "its version %d needs a later Batten than %s",
                       bytes.data[AT_VERSION], BATTEN_VERSION);
    }
    if (bytes.data[AT_KIND] != kind) return bt_fail(err, BATTEN_INVALID, "it is of another kind");
    return BATTEN_OK;
}

batten_status bt_wire_open(const bt_buffer *bytes, bt_handle_kind kind, bt_wire *out,
                           batten_error *err) {
    *out = (bt_wire){0};
    BT_TRY(check_envelope(bt_buffer_bytes(bytes), kind, err));
    out->version = bytes->data[AT_VERSION];
    batten_bytes body = {bytes->data + HEADER_SIZE, bytes->size - HEADER_SIZE - CHECKSUM_SIZE};
    uint64_t size = bt_load_u64(bytes->data + AT_PLAIN_SIZE);
    if (!bytes->data[AT_IS_COMPRESSED]) {
        out->whole = bt_buffer_slice(bytes, HEADER_SIZE, body.size);
        out->is_damaged = size != body.size;
    } else if (size <= MAX_EXPANDED && bt_codec_can_expand(BT_CODEC_ZSTD, body.size, size)) {
        uint8_t *plain = bt_buffer_new(size, &out->whole);
        if (!plain) return bt_no_memory(err);
        BT_TRY(bt_decompress(BT_CODEC_ZSTD, body, plain, size, err));
    } else {
        out->is_damaged = true;
    }
    out->rest = bt_buffer_bytes(&out->whole);
    return bt_wire_check(out, err);
}

batten_status bt_wire_open_copy(batten_bytes bytes, bt_handle_kind kind, bt_wire *out,
                                batten_error *err) {
    *out = (bt_wire){0};
    bt_buffer copy = {0};
    BT_TRY(bt_buffer_copy(bytes, &copy, err));
    batten_status status = bt_wire_open(&copy, kind, out, err);
    bt_buffer_release(&copy);
    return status;
}

batten_status bt_wire_check(const bt_wire *wire, batten_error *err) {
    if (!wire->is_damaged) return BATTEN_OK;
    return bt_corrupt(err, "it makes no sense at byte %zu of its body",
                      wire->whole.size - wire->rest.size);
}

batten_status bt_wire_check_end(bt_wire *wire, batten_error *err) {
    wire->is_damaged |= wire->rest.size > 0;
    return bt_wire_check(wire, err);
}

batten_status bt_wire_close(batten_status status, bt_wire *wire, batten_error *err) {
    bt_buffer_release(&wire->whole);
    if (status != BATTEN_OK) bt_error_prefix(err, "serialized handle");
    return status;
}

static const uint8_t *take(bt_wire *wire, uint64_t count) {
    const uint8_t *taken = wire->is_damaged ? NULL : bt_bytes_take(&wire->rest, count);
    wire->is_damaged = taken == NULL;
    return taken;
}

uint64_t bt_get_number(bt_wire *wire, uint64_t highest) {
    uint64_t number = 0;
    const uint8_t *byte;
    for (int shift = 0; shift < 64 && (byte = take(wire, 1)); shift += 7) {
        number |= (uint64_t)(*byte & 0x7F) << shift;
        if (*byte < 0x80 && number <= highest) return number;
        if (*byte < 0x80) break;
    }
    wire->is_damaged = true;
    return 0;
}

int64_t bt_get_signed(bt_wire *wire) {
    uint64_t number = bt_get_number(wire, UINT64_MAX);
    return (int64_t)(number & 1 ? ~(number >> 1) : number >> 1);
}

size_t bt_get_count(bt_wire *wire) {
    return bt_get_number(wire, wire->rest.size);
}

uint64_t bt_get_digest(bt_wire *wire) {
    const uint8_t *bytes = take(wire, sizeof(uint64_t));
    return bytes ? bt_load_u64(bytes) : 0;
}

batten_bytes bt_get_bytes(bt_wire *wire) {
    size_t size = bt_get_count(wire);
    const uint8_t *data = take(wire, size);
    return (batten_bytes){data, data ? size : 0};
}

const char *bt_get_text(bt_wire *wire) {
    const uint8_t *text = take(wire, strnlen((const char *)wire->rest.data, wire->rest.size) + 1);
    return text ? (const char *)text : "";
}

bt_buffer bt_get_buffer(bt_wire *wire) {
    size_t size = bt_get_count(wire), position = wire->whole.size - wire->rest.size;
    if (size == 0) return (bt_buffer){0};
    size_t start = bt_align_up(position, 8);
    return take(wire, start - position + size) ? bt_buffer_slice(&wire->whole, start, size)
                                               : (bt_buffer){0};
}
