/* A column chunk's dictionary page, decoded. */
#ifndef BT_PARQUET_READ_DICTIONARY_H
#define BT_PARQUET_READ_DICTIONARY_H

#include "parquet/read/encodings.h"
#include "parquet/read/page_index.h"

/* Takes the dictionary from the cache, or decodes it. `*out` stays NULL if the chunk has none. */
batten_status bt_pq_dictionary_get(const bt_pq_chunk_source *chunk, bt_pq_page_index *index,
                                   bt_pq_dictionary **out, batten_error *err);
void bt_pq_dictionary_cache(bt_pq_page_index *index, const bt_pq_dictionary *dictionary,
                            bool is_wanted_next);

#endif
