/* Finding chosen rows: the pages that hold them, and their levels and values within a page.
 *
 * For example, a page of five rows has the definition levels 1 0 1 1 0, and so stores three values.
 * If rows 1 and 3 are chosen, their levels are 0 1, and their one value has position 2. Decoding
 * then goes on as if the page held nothing but those levels and that value. */
#ifndef BT_PARQUET_READ_CHOICE_H
#define BT_PARQUET_READ_CHOICE_H

#include "parquet/read/page_index.h"

/* The wanted rows of one page. Rows have their numbers in the file. */
typedef struct bt_pq_choice {
    size_t page;
    bt_span page_rows; /* All that start in the page. */
    bool starts_inside_row;
    /* The first may have started in an earlier page. NULL if the range wants all of its rows. */
    const int64_t *rows;
    size_t count;
    size_t rank; /* How many of the range's wanted rows start before the page. */
} bt_pq_choice;

/* Appends a choice for each page that holds some of the range's wanted rows. */
batten_status bt_pq_list_choices(const bt_pq_chunk_source *chunk, bt_pq_page_index *index,
                                 const bt_row_range *range, bt_vec *out, batten_error *err);

/* What a page holds of its chosen rows. Starts as {0}, and may serve one page after another. */
typedef struct bt_pq_chosen {
    bt_pq_levels levels;
    const uint32_t *positions; /* Of their values among the page's, in ascending order. */
    size_t count;
    size_t stored_count; /* Of all the page's values. */
    bt_buffer room;      /* The caller releases it. */
} bt_pq_chosen;

/* `levels` are those of the whole page, and are checked against the page index. */
batten_status bt_pq_choose(const bt_pq_chunk_source *chunk, const bt_pq_choice *choice,
                           bt_pq_levels levels, bt_pq_chosen *out, batten_error *err);

#endif
