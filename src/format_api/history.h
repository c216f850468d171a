/* The latest edits of a file or a folder, by which a handle or a follower finds its rows again.
 *
 * Removing rows, adding columns and dropping columns each give a new term (terms.h) to every row
 * from the first one affected. The history notes which terms those rows had, and what was removed.
 * It is text, one JSON object a line and oldest first. docs/on-disk.md gives the format.
 *
 * Only the latest edits are kept, and a very long one only in part. Whoever needs more finds no
 * matching term. Running totals then still say how much has happened.
 * Truncation is not noted, since it renumbers no row that survives it. */
#ifndef BT_FORMAT_API_HISTORY_H
#define BT_FORMAT_API_HISTORY_H

#include "format_api/terms.h"

/* The key under which a file stores its history, in either format. */
#define BT_HISTORY_KEY "batten:history"

typedef struct bt_history_entry {
    uint64_t term; /* The new term. Rows that are appended later must not have an old one. */
    const bt_terms *terms; /* Of the rows before the edit. */
    int64_t rows;          /* Before the edit. */
    const bt_span
        *removed; /* Ascending, and numbered as before the edit. None if columns change. */
    size_t removed_count;
    const char *const *dropped; /* The names of dropped columns. */
    size_t dropped_count;
} bt_history_entry;

/* The first row that gets the new term. */
static inline int64_t bt_history_first_row(const bt_history_entry *entry) {
    return entry->removed_count > 0 ? entry->removed[0].start : 0;
}

/* Appends the entry's line to `history`, and drops the oldest lines if it has grown too long. */
batten_status bt_history_add(bt_vec *history, const bt_history_entry *entry, batten_error *err);

/* What all edits so far add up to, including those whose lines are gone. */
typedef struct bt_history_totals {
    int64_t edits;
    int64_t partial_edits; /* Those that had too many runs or ranges to be noted in full. */
    int64_t column_edits;
    int64_t leading_rows; /* Removed rows that had no surviving row before them. */
    int64_t other_rows;   /* All other removed rows. */
    int64_t lost_edits;   /* The oldest edits, whose lines are gone. */
    uint64_t last_term;   /* Of the latest edit. */
} bt_history_totals;

/* All are 0 for a history that is empty or malformed. */
batten_status bt_history_sum(batten_bytes history, bt_history_totals *out, batten_error *err);

/* A place between two rows: after the first `rows`, of which the last has `term`. */
typedef struct bt_position {
    int64_t rows;
    uint64_t term;
} bt_position;

/* Moves a position of an earlier snapshot through the edits that came after it. If its term is then
 * that of the later snapshot at that place, the rows before it are the earlier ones less those that
 * were removed; a position of 0 rows needs no such check. `dropped`, unless NULL, receives the
 * names of the columns that those edits dropped, each with a NUL after it. */
batten_status bt_history_follow(batten_bytes history, bt_position *position, bt_vec *dropped,
                                batten_error *err);

#endif
