/* Parses JSON text into records as it arrives. Each record is an object, which the parser reads.
 * This file handles what lies between them: line breaks, commas, byte-order marks, and the brackets
 * of an array that holds them all.
 *
 * A large chunk is parsed on every core. It is cut into pieces where a line starts with a brace,
 * and each piece is parsed on the guess that a record starts there. The pieces are then checked in
 * order. One whose guess was wrong, or that has a fault, is parsed again where the text before it
 * left off. So the records, their lines and the faults are those of parsing from start to end. */
#ifndef BT_JSON_RECORDS_H
#define BT_JSON_RECORDS_H

#include "codec/json_parser.h"
#include "json/transcode.h"

typedef struct bt_json_record {
    const uint8_t *tape; /* A sealed one, or NULL for the parser's. */
    size_t start, size;  /* On that tape. */
    int64_t first_line, last_line;
} bt_json_record;

/* Starts as {0}. */
typedef struct bt_json_records {
    bt_transcoder transcoder;
    bt_json_parser parser;
    /* Two lists of tapes: those of earlier pieces, which no longer move, and empty ones. */
    bt_vec sealed, spare;
    bt_vec whole;       /* A bt_json_record for each that has ended. */
    size_t taken;       /* How many of those the reader is done with. */
    batten_error fault; /* Unless its status is BATTEN_OK, what follows the last of them. */

    bt_json_record open; /* The one in progress, while the parser's depth is not 0. */
    size_t open_size;    /* Of its text so far. */
    int64_t array_line;  /* Where a top-level array that is still open began, or 0. */
    size_t mark_size;    /* How much of a byte-order mark has been seen. */
} bt_json_records;

/* Drops the records that were taken, and parses the chunk. Bad text goes to `fault`, so this fails
 * only for lack of memory. */
batten_status bt_json_records_feed(bt_json_records *records, batten_bytes chunk, bool is_last,
                                   batten_error *err);
void bt_json_records_free(bt_json_records *records);

static inline size_t bt_json_records_waiting(const bt_json_records *records) {
    return BT_VEC_COUNT(&records->whole, bt_json_record) - records->taken;
}

/* These count among the waiting records, and lend until the next feed. */
static inline const bt_json_record *bt_json_records_at(const bt_json_records *records,
                                                       size_t index) {
    BT_ASSERT(index < bt_json_records_waiting(records));
    return BT_VEC_ITEMS(&records->whole, bt_json_record) + records->taken + index;
}

static inline const bt_json *bt_json_records_value(const bt_json_records *records, size_t index) {
    const bt_json_record *record = bt_json_records_at(records, index);
    return (const void *)((record->tape ? record->tape : records->parser.tape.data) +
                          record->start);
}

#endif
