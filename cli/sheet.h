/* A small table of words, for info, schema and meta. Each column is as wide as its widest cell, and
 * the widest columns of text give way if the terminal is too narrow. */
#ifndef CLI_SHEET_H
#define CLI_SHEET_H

#include "console.h"

/* Starts with only `alignments` set. */
typedef struct sheet {
    /* For each column: '<' for text, '|' for a drawing, '>' for numbers, and '?' for numbers that
     * are the first to be left out. A column with nothing below its heading is always left out. */
    const char *alignments;
    struct sheet_cell {
        text content;
        style look;
    } *cells; /* Row after row. */
    size_t count;
} sheet;

/* Adds the next cell, and lends its text, to be filled with escaped words, until the next call. */
text *sheet_cell(sheet *table, style look);
/* Adds the heading: a row of cells, with commas between them. */
void sheet_heading(sheet *table, const char *titles);
/* Prints the sheet and empties it. */
void sheet_print(sheet *table);

/* Prints a line that is cut to the terminal's width. It takes `words` over. */
void print_fitted(text *words, style look);

#endif
