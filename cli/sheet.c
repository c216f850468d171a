#include "sheet.h"

#include <stdlib.h>

enum { GAP = 2, LEAST_NAME_WIDTH = 24, LEAST_TEXT_WIDTH = 16 };

text *sheet_cell(sheet *table, style look) {
    table->cells = with_one_more(table->cells, table->count, sizeof *table->cells);
    table->cells[table->count].look = look;
    return &table->cells[table->count++].content;
}

void sheet_heading(sheet *table, const char *titles) {
    for (size_t i = 0; i < strlen(table->alignments); i++) {
        size_t size = strcspn(titles, ",");
        text_add_bytes(sheet_cell(table, DIM), titles, size);
        titles += size + (titles[size] == ',');
    }
}

static bool leave_out(const char *alignments, int *widths, char kind) {
    bool was_shown = false;
    for (size_t i = 0; alignments[i]; i++) {
        if (alignments[i] != kind) continue;
        was_shown = was_shown || widths[i] > 0;
        widths[i] = 0;
    }
    return was_shown;
}

/* Makes the table narrower by one step. It shrinks the widest text column if it can, else drops an
 * optional column, and else drops the last one. */
static void give_way(const char *alignments, int *widths) {
    int *widest = NULL, *last = widths, most_spare = 0;
    for (size_t i = 0; alignments[i]; i++) {
        int spare = widths[i] - (i == 0 ? LEAST_NAME_WIDTH : LEAST_TEXT_WIDTH);
        if (widths[i] > 0) last = &widths[i];
        if (alignments[i] == '<' && spare > most_spare) widest = last, most_spare = spare;
    }
    if (widest) {
        --*widest;
    } else if (!leave_out(alignments, widths, '?')) {
        *last = last == widths ? *last - 1 : 0;
    }
}

static int *lay_out(const sheet *table, size_t columns) {
    int *widths = allocate(columns, sizeof *widths), room = output_width();
    for (size_t i = table->count; i-- > 0;) {
        int width = SMALLER(width_of(string_of(&table->cells[i].content)), room);
        if (i >= columns || widths[i] > 0) widths[i % columns] = LARGER(widths[i % columns], width);
    }
    for (;; give_way(table->alignments, widths)) {
        int total = -GAP;
        for (size_t i = 0; i < columns; i++) total += widths[i] > 0 ? widths[i] + GAP : 0;
        if (total <= room) return widths;
    }
}

void sheet_print(sheet *table) {
    size_t columns = strlen(table->alignments);
    int *widths = lay_out(table, columns);
    text line = {0};
    for (size_t i = 0; i < table->count; i++) {
        text *content = &table->cells[i].content;
        int width = widths[i % columns];
        if (width > 0) {
            text_clip(content, width);
            int space = width - width_of(string_of(content));
            int before = strchr(">?", table->alignments[i % columns]) ? space : 0;
            text_repeat(&line, " ", before);
            text_add_styled(&line, table->cells[i].look, string_of(content));
            text_repeat(&line, " ", space - before + GAP);
        }
        if (i % columns == columns - 1 && table->count > columns) print_line(&line);
        text_free(content);
    }
    text_free(&line);
    free(widths);
    free(table->cells);
    *table = (sheet){table->alignments};
}

void print_fitted(text *words, style look) {
    text line = {0};
    text_clip(words, output_width());
    text_add_styled(&line, look, string_of(words));
    print_line(&line);
    text_free(&line);
    text_free(words);
}
