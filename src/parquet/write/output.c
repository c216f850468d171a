#include "parquet/write/output.h"

#include "io/staged_write.h"
#include "parquet/write/thrift_writer.h"

#define LARGEST_COPIED_PAGE (64 * BT_KIB)
#define MOST_COPIED (256 * BT_KIB)
#define MOST_BORROWED (4 * BT_MIB)

enum { MAPPED_ALIGNMENT = 64 };

typedef struct borrowed_range {
    size_t copied_before;
    bt_buffer bytes;
} borrowed_range;

static void add_borrowed(bt_pqw_output *output, const bt_buffer *bytes) {
    borrowed_range range = {output->copied.size, *bytes};
    uint8_t *place = bt_vec_extend(&output->borrowed, sizeof range);
    if (!place) return;
    memcpy(place, &range, sizeof range);
    bt_retain(bytes->owner);
    output->borrowed_size += bytes->size;
}

static void release_borrowed(bt_pqw_output *output) {
    for (size_t i = 0; i < BT_VEC_COUNT(&output->borrowed, borrowed_range); i++) {
        bt_buffer_release(&BT_VEC_ITEMS(&output->borrowed, borrowed_range)[i].bytes);
    }
    output->borrowed.size = output->borrowed_size = 0;
}

static void add_range(bt_pqw_output *output, batten_bytes bytes) {
    if (bytes.size > 0) bt_vec_append(&output->ranges, &bytes, sizeof bytes);
}

batten_status bt_pqw_output_flush(bt_pqw_output *output, batten_error *err) {
    BT_TRY(bt_vec_check(&output->copied, err));
    BT_TRY(bt_vec_check(&output->borrowed, err));
    if (output->copied.size == 0) return BATTEN_OK; /* A borrowed range always follows a header. */
    size_t done = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(&output->borrowed, borrowed_range); i++) {
        const borrowed_range *next = &BT_VEC_ITEMS(&output->borrowed, borrowed_range)[i];
        add_range(output, (batten_bytes){output->copied.data + done, next->copied_before - done});
        add_range(output, bt_buffer_bytes(&next->bytes));
        done = next->copied_before;
    }
    add_range(output, (batten_bytes){output->copied.data + done, output->copied.size - done});
    BT_TRY(bt_vec_check(&output->ranges, err));
    size_t count = BT_VEC_COUNT(&output->ranges, batten_bytes);
    batten_status status =
        bt_sink_write(output->sink, BT_VEC_ITEMS(&output->ranges, batten_bytes), count, err);
    output->copied.size = output->ranges.size = 0;
    release_borrowed(output);
    return status;
}

/* Wherever a page's values are a C array, a reader can use them where they lie. */
static size_t alignment_of(const bt_pqw_chunk *chunk) {
    if (chunk->is_mappable) return MAPPED_ALIGNMENT;
    bool is_plain = chunk->codec == BT_PQ_UNCOMPRESSED && chunk->encoding == BT_PQ_PLAIN;
    return is_plain && bt_pqw_is_c_array(chunk->column) ? chunk->column->width : 1;
}

/* Readers find each page right after the one before, so the padding goes inside the header, as a
 * field that they skip. It has a short-form header, as fastparquet misreads the long form. */
static void put_padding(bt_thrift_writer *header, uint64_t values_offset, size_t alignment) {
    enum { EMPTY_FIELD_SIZE = 2 };
    size_t size = (size_t)(bt_align_up(values_offset, alignment) - values_offset);
    if (size == 0) return;
    if (size < EMPTY_FIELD_SIZE) size += alignment;
    bt_thrift_put_field(header, header->last_id + BT_THRIFT_MAX_ID_DELTA, BT_THRIFT_BINARY);
    bt_thrift_put_varint(header->out, size - EMPTY_FIELD_SIZE);
    bt_vec_append_zeros(header->out, size - EMPTY_FIELD_SIZE);
}

/* Pads the CRC's varint to the full five bytes, so that another CRC can take its place. */
static void put_fixed_size_crc(bt_thrift_writer *header, uint32_t crc) {
    uint32_t zigzag = crc << 1 ^ (0 - (crc >> 31));
    bt_thrift_put_field(header, 4, BT_THRIFT_I32);
    for (int i = 0; i < 4; i++, zigzag >>= 7)
        bt_vec_append_byte(header->out, (uint8_t)(zigzag | 0x80));
    bt_vec_append_byte(header->out, (uint8_t)zigzag);
}

static void put_header(const bt_pqw_chunk *chunk, const bt_pqw_page *page, bool has_fixed_size_crc,
                       bt_vec *out) {
    size_t start = out->size;
    bool is_dictionary = page->slice_count == 0;
    bt_thrift_writer header = bt_thrift_begin(out);
    bt_thrift_put_i32(&header, 1, is_dictionary ? BT_PQ_DICTIONARY_PAGE : BT_PQ_DATA_PAGE);
    bt_thrift_put_i32(&header, 2, (int32_t)page->uncompressed_size);
    bt_thrift_put_i32(&header, 3, (int32_t)page->compressed_size);
    if (has_fixed_size_crc) {
        put_fixed_size_crc(&header, page->crc);
    } else {
        bt_thrift_put_i32(&header, 4, (int32_t)page->crc);
    }
    bt_thrift_writer details = bt_thrift_begin_field(&header, is_dictionary ? 7 : 5);
    bt_thrift_put_i32(&details, 1, (int32_t)page->count);
    bt_thrift_put_i32(&details, 2, is_dictionary ? BT_PQ_PLAIN : (int32_t)chunk->encoding);
    if (!is_dictionary) {
        bt_thrift_put_i32(&details, 3, BT_PQ_RLE);
        bt_thrift_put_i32(&details, 4, BT_PQ_RLE);
    }
    bt_thrift_end(&details);
    uint64_t body_offset = page->offset + (out->size - start) + 1; /* After the stop byte. */
    put_padding(&header, body_offset + page->levels_size, alignment_of(chunk));
    bt_thrift_end(&header);
}

/* Adds a page whose `values` follow the payload's bytes. */
static batten_status add_page(bt_pqw_output *output, const bt_pqw_chunk *chunk, bt_pqw_page *page,
                              const bt_pqw_payload *payload, const bt_buffer *values,
                              batten_error *err) {
    page->offset = bt_pqw_output_position(output);
    put_header(chunk, page, payload->large_size > 0, &output->copied);
    page->header_size = (size_t)(bt_pqw_output_position(output) - page->offset);
    bool is_small = payload->bytes.size <= LARGEST_COPIED_PAGE;
    if (is_small) {
        bt_vec_append(&output->copied, payload->bytes.data, payload->bytes.size);
    } else {
        add_borrowed(output, &(bt_buffer){payload->bytes.data, payload->bytes.size});
    }
    if (values->size > 0) add_borrowed(output, values);
    return is_small && payload->large_size == 0 ? BATTEN_OK : bt_pqw_output_flush(output, err);
}

/* Writes a page of uncopied values, as io/staged_write.h describes. */
static batten_status write_staged(bt_pqw_output *output, const bt_pqw_chunk *chunk,
                                  bt_pqw_page *page, const bt_pqw_payload *payload,
                                  batten_error *err) {
    bt_sink *sink = output->sink;
    BT_TRY(add_page(output, chunk, page, payload, &(bt_buffer){0}, err));
    BT_TRY(bt_pqw_output_flush(output, err));
    BT_TRY(bt_sink_write_staged(sink, BT_VEC_ITEMS(&payload->uncopied_values, batten_bytes),
                                BT_VEC_COUNT(&payload->uncopied_values, batten_bytes),
                                output->threads, bt_pqw_observe_values,
                                &(bt_pqw_value_observer){chunk->column, page}, err));
    bt_vec header = {0};
    put_header(chunk, page, true, &header);
    BT_ASSERT(header.failed || header.size == page->header_size);
    batten_status status = bt_vec_check(&header, err);
    if (status == BATTEN_OK)
        status = sink->overwrite(sink, page->offset, bt_vec_bytes(&header), err);
    bt_vec_free(&header);
    return status;
}

batten_status bt_pqw_output_page(bt_pqw_output *output, const bt_pqw_chunk *chunk,
                                 bt_pqw_page *page, bt_pqw_payload *payload, batten_error *err) {
    if (output->copied.size >= MOST_COPIED || output->borrowed_size >= MOST_BORROWED) {
        BT_TRY(bt_pqw_output_flush(output, err));
    }
    if (payload->uncopied_values.size > 0) {
        if (output->sink->overwrite) return write_staged(output, chunk, page, payload, err);
        BT_TRY(bt_pqw_payload_copy(chunk, page, payload, err));
    }
    return add_page(output, chunk, page, payload, &payload->copied_values, err);
}

void bt_pqw_output_free(bt_pqw_output *output) {
    release_borrowed(output);
    bt_vec_free(&output->copied);
    bt_vec_free(&output->borrowed);
    bt_vec_free(&output->ranges);
}
