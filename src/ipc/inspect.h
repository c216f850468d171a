/* What verify and recover need of IPC beyond a reader. */
#ifndef BT_IPC_INSPECT_H
#define BT_IPC_INSPECT_H

#include "format_api/fault.h"
#include "format_api/reader.h"

/* Checks a footer that Batten wrote against the stream inside the file; passes any other. */
batten_status bt_ipc_check_footer(const bt_reader *reader, bool is_live, batten_error *err);

typedef struct bt_ipc_ending {
    bool is_battens; /* Batten wrote the last whole message, and so a marker after it. */
    bool has_marker;
    bt_extent rest;   /* What follows the marker, or else that message. */
    bool is_followed; /* The rest begins with a schema: it is another stream. */
} bt_ipc_ending;

/* How a stream ends. If a writer has gone on since it was opened, it counts as having a marker. */
batten_status bt_ipc_stream_ending(const bt_reader *reader, bt_ipc_ending *out, batten_error *err);

#endif
