/* From pages to strips. */
#ifndef BT_PARQUET_READ_DECODE_H
#define BT_PARQUET_READ_DECODE_H

#include "parquet/read/directory.h"

/* Consecutive data pages, loaded. */
typedef struct bt_pq_stretch {
    bt_pq_page *pages;
    size_t count;
    bool uses_dictionary;
    bt_pq_page only; /* Spares an allocation for a stretch of one. */
} bt_pq_stretch;

/* End it on failure too. It must stay where it is. */
batten_status bt_pq_stretch_load(const bt_pq_access *access, const bt_pq_directory *directory,
                                 bt_span pages, bt_pq_stretch *out, batten_error *err);
void bt_pq_stretch_end(bt_pq_stretch *stretch);

/* The room that its values take while they are decoded, if they have a fixed width. Where levels
 * are cheap to count, that is just the room that they keep. */
uint64_t bt_pq_stretch_room(const bt_pq_access *access, const bt_pq_stretch *stretch);

typedef struct bt_pq_decode_plan {
    const bt_pq_dictionary *dictionary;
    bt_buffer room; /* Lent, of bt_pq_stretch_room() bytes; or empty, to have it allocated. */
    bool has_begun; /* By bt_pq_decode_begin(). */
    uint64_t expected_rows; /* A guess. */
    bool is_kept;           /* All of the strip will be used, so an unaligned view saves nothing. */
} bt_pq_decode_plan;

/* Optional, and needs no dictionary. Decompresses the first page if it is a large one of indices.
 */
batten_status bt_pq_decode_begin(const bt_pq_access *access, const bt_pq_stretch *stretch,
                                 const bt_buffer *room, bool *has_begun, batten_error *err);
batten_status bt_pq_decode(const bt_pq_access *access, const bt_pq_stretch *stretch,
                           const bt_pq_decode_plan *plan, bt_pq_strip **out, batten_error *err);

/* Decodes one page's levels, and not its values. */
batten_status bt_pq_decode_layers(const bt_pq_access *access, bt_extent extent, bt_pq_strip **out,
                                  batten_error *err);

/* Takes the chunk's dictionary from the cache, or decodes it. It stays NULL if there is none. */
batten_status bt_pq_dictionary_get(const bt_pq_access *access, bt_pq_directory *directory,
                                   bt_pq_dictionary **out, batten_error *err);
void bt_pq_dictionary_keep(bt_pq_directory *directory, const bt_pq_dictionary *dictionary,
                           bool is_wanted_next);

#endif
