/* A column chunk's dictionary page, decoded. */
#ifndef BT_PARQUET_READ_DICTIONARY_H
#define BT_PARQUET_READ_DICTIONARY_H

#include "parquet/read/encodings.h"
#include "parquet/read/page_index.h"

/* A new reference to the dictionary if the memo or the cache has it, or else NULL. */
bt_pq_dictionary *bt_pq_dictionary_at_hand(const bt_pq_chunk_source *chunk,
                                           bt_pq_page_index *index);
/* Takes the dictionary that is at hand, or decodes it. `*out` stays NULL if the chunk has none. */
batten_status bt_pq_dictionary_get(const bt_pq_chunk_source *chunk, bt_pq_page_index *index,
                                   bt_pq_dictionary **out, batten_error *err);
void bt_pq_dictionary_cache(bt_pq_page_index *index, const bt_pq_dictionary *dictionary,
                            bool is_wanted_next);

#endif
