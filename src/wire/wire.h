/* The bytes of serialized handles. docs/handles.md gives the format. */
#ifndef BT_WIRE_WIRE_H
#define BT_WIRE_WIRE_H

#include "array/array.h"

typedef enum bt_handle_kind {
    BT_HANDLE_SCHEMA = 'S',
    BT_HANDLE_TABLE = 'T',
    BT_HANDLE_DATASET = 'D',
    BT_HANDLE_COLUMN = 'C',
    BT_HANDLE_PIECE = 'P'
} bt_handle_kind;

/* Version 2 added terms to the handles of files. Schemas and tables are still written as version 1,
 * which earlier releases read. */
enum { BT_WIRE_FIRST_VERSION = 1, BT_WIRE_VERSION = 2 };

/* Writing. A vec remembers a failed allocation, which shows when it is sealed. */

/* Leaves room for the header. */
bt_vec bt_wire_start(int version);
/* Completes the handle if `status` is BATTEN_OK, and frees the vec in any case. */
batten_status bt_wire_seal(batten_status status, bt_vec *bytes, bt_handle_kind kind,
                           bool may_compress, uint8_t **out, size_t *size, batten_error *err);

void bt_put_number(bt_vec *out, uint64_t number);
void bt_put_signed(bt_vec *out, int64_t number);
void bt_put_digest(bt_vec *out, uint64_t digest);
void bt_put_bytes(bt_vec *out, batten_bytes bytes);
/* With its NUL, so that it can be read in place. */
void bt_put_text(bt_vec *out, const char *text);
/* Aligned to 8 within the vec. */
void bt_put_buffer(bt_vec *out, batten_bytes bytes);

/* Reading. After the first fault everything reads as zero or empty, so a series of reads needs one
 * check before its results are trusted. */
typedef struct bt_wire {
    bt_buffer whole;
    batten_bytes rest;
    bool is_damaged;
    int version;
} bt_wire;

/* Checks the header and the checksum. End `*out` with bt_wire_close(), on failure too. */
batten_status bt_wire_open(const bt_buffer *bytes, bt_handle_kind kind, bt_wire *out,
                           batten_error *err);
/* The same for bytes that the caller only lends. */
batten_status bt_wire_open_copy(batten_bytes bytes, bt_handle_kind kind, bt_wire *out,
                                batten_error *err);
batten_status bt_wire_check(const bt_wire *wire, batten_error *err);
/* As bt_wire_check(), when nothing should be left. */
batten_status bt_wire_check_end(bt_wire *wire, batten_error *err);
/* Passes `status` on, and adds to a failure's message that it concerns a serialized handle. */
batten_status bt_wire_close(batten_status status, bt_wire *wire, batten_error *err);

uint64_t bt_get_number(bt_wire *wire, uint64_t highest);
int64_t bt_get_signed(bt_wire *wire);
/* How many things follow, each of at least one byte. */
size_t bt_get_count(bt_wire *wire);
uint64_t bt_get_digest(bt_wire *wire);
/* These two lend from the wire. */
batten_bytes bt_get_bytes(bt_wire *wire);
const char *bt_get_text(bt_wire *wire);
bt_buffer bt_get_buffer(bt_wire *wire);

#endif
