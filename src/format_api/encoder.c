#include "format_api/encoder.h"

void bt_encoder_end(bt_encoder *encoder) {
    bt_release(encoder->schema);
    bt_vec_free(&encoder->entries);
    bt_vec_free(&encoder->closing);
}
