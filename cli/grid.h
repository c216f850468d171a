/* Rows as a table that fits the terminal. Records are spread over columns. Text and arrays give way
 * first, and then columns are left out from the right; numbers are never shortened. */
#ifndef CLI_GRID_H
#define CLI_GRID_H

#include "batten/table.h"

typedef struct grid grid;

/* `last_row` is the highest row number that is expected, or -1 for a table with no row numbers. */
grid *grid_new(const batten_schema *schema, int64_t last_row);
/* Prints rows `start` to before `stop`. If they need other widths, or have another schema, than
 * those before them, the heading is printed again. */
void grid_print(grid *table, const batten_table *rows, int64_t start, int64_t stop,
                int64_t first_number);
/* Prints the heading if no row did, and names the columns that were left out. Accepts NULL. */
void grid_end(grid *table);

#endif
