#include "format_api/encoder.h"

void bt_encoder_end(bt_encoder *encoder) {
    bt_release(encoder->recoded);
    bt_release(encoder->schema);
    bt_vec_free(&encoder->entries);
    bt_vec_free(&encoder->closing);
}

batten_status bt_encoder_print_terms(const bt_encoder *encoder, int64_t rows, bt_vec *out,
                                     batten_error *err) {
    if (encoder->commits == 0) return BATTEN_OK;
    bt_batch_terms_print(encoder->terms, (bt_span){encoder->row_count, rows}, encoder->commits,
                         out);
    return bt_vec_check(out, err);
}
