#include "parquet/write/output.h"

#include "parquet/write/thrift_writer.h"

#define LARGEST_COPIED_PAGE (64 * BT_KIB)
#define MOST_COPIED (256 * BT_KIB)
#define MOST_LOANED (4 * BT_MIB)

enum { MAPPED_ALIGNMENT = 64 };

typedef struct loan {
    size_t copied_before;
    batten_bytes bytes;
} loan;

static void add_loan(bt_pqw_output *output, batten_bytes bytes) {
    bt_vec_append(&output->loans, &(loan){output->copied.size, bytes}, sizeof(loan));
    output->loaned_size += bytes.size;
}

static void add_part(bt_pqw_output *output, batten_bytes bytes) {
    if (bytes.size > 0) bt_vec_append(&output->parts, &bytes, sizeof bytes);
}

batten_status bt_pqw_output_flush(bt_pqw_output *output, batten_error *err) {
    BT_TRY(bt_vec_check(&output->copied, err));
    BT_TRY(bt_vec_check(&output->loans, err));
    if (output->copied.size == 0) return BATTEN_OK; /* Every loan has a header before it. */
    size_t done = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(&output->loans, loan); i++) {
        const loan *next = &BT_VEC_ITEMS(&output->loans, loan)[i];
        add_part(output, (batten_bytes){output->copied.data + done, next->copied_before - done});
        add_part(output, next->bytes);
        done = next->copied_before;
    }
    add_part(output, (batten_bytes){output->copied.data + done, output->copied.size - done});
    BT_TRY(bt_vec_check(&output->parts, err));
    size_t count = BT_VEC_COUNT(&output->parts, batten_bytes);
    output->copied.size = output->loans.size = output->parts.size = output->loaned_size = 0;
    return bt_sink_write(output->sink, BT_VEC_ITEMS(&output->parts, batten_bytes), count, err);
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
    bt_thrift_put_field(header, header->last_id + BT_THRIFT_LONGEST_STEP, BT_THRIFT_BINARY);
    bt_thrift_put_varint(header->out, size - EMPTY_FIELD_SIZE);
    bt_vec_append_zeros(header->out, size - EMPTY_FIELD_SIZE);
}

static void put_header(bt_pqw_output *output, const bt_pqw_chunk *chunk, const bt_pqw_page *page) {
    bool is_dictionary = page->piece_count == 0;
    bt_thrift_writer header = bt_thrift_begin(&output->copied);
    bt_thrift_put_i32(&header, 1, is_dictionary ? BT_PQ_DICTIONARY_PAGE : BT_PQ_DATA_PAGE);
    bt_thrift_put_i32(&header, 2, (int32_t)page->plain_size);
    bt_thrift_put_i32(&header, 3, (int32_t)page->stored_size);
    bt_thrift_put_i32(&header, 4, (int32_t)page->crc);
    bt_thrift_writer details = bt_thrift_begin_field(&header, is_dictionary ? 7 : 5);
    bt_thrift_put_i32(&details, 1, (int32_t)page->count);
    bt_thrift_put_i32(&details, 2, is_dictionary ? BT_PQ_PLAIN : (int32_t)chunk->encoding);
    if (!is_dictionary) {
        bt_thrift_put_i32(&details, 3, BT_PQ_RLE);
        bt_thrift_put_i32(&details, 4, BT_PQ_RLE);
    }
    bt_thrift_end(&details);
    uint64_t body_offset = bt_pqw_output_position(output) + 1; /* After the stop byte. */
    put_padding(&header, body_offset + page->levels_size, alignment_of(chunk));
    bt_thrift_end(&header);
}

batten_status bt_pqw_output_page(bt_pqw_output *output, const bt_pqw_chunk *chunk,
                                 bt_pqw_page *page, const bt_pqw_packed *packed,
                                 batten_error *err) {
    if (output->copied.size >= MOST_COPIED || output->loaned_size >= MOST_LOANED) {
        BT_TRY(bt_pqw_output_flush(output, err));
    }
    page->offset = bt_pqw_output_position(output);
    put_header(output, chunk, page);
    page->header_size = (size_t)(bt_pqw_output_position(output) - page->offset);
    bool is_copied = packed->bytes.size <= LARGEST_COPIED_PAGE;
    if (is_copied) {
        bt_vec_append(&output->copied, packed->bytes.data, packed->bytes.size);
    } else {
        add_loan(output, bt_vec_bytes(&packed->bytes));
    }
    for (size_t i = 0; i < BT_VEC_COUNT(&packed->borrowed, batten_bytes); i++) {
        add_loan(output, BT_VEC_ITEMS(&packed->borrowed, batten_bytes)[i]);
    }
    return is_copied ? BATTEN_OK : bt_pqw_output_flush(output, err);
}

void bt_pqw_output_free(bt_pqw_output *output) {
    bt_vec_free(&output->copied);
    bt_vec_free(&output->loans);
    bt_vec_free(&output->parts);
}
