#include "grid.h"

#include <stdlib.h>

#include "console.h"
#include "preview.h"
#include "select.h"

enum { PAGE_ROWS = 1000, GAP = 2, LEAST_FLEXIBLE_WIDTH = 14, MOST_WIDTH = 200 };

typedef struct grid_column {
    const leaf *source;
    char *type;
    bool is_number, is_flexible;
    /* The widest cell so far. Numbers line up at the decimal point, so each side is measured. */
    int before_point, from_point;
    int width;
} grid_column;

struct grid {
    batten_schema *schema;
    leaf *leaves;
    grid_column *columns;
    size_t count, shown_count;
    int number_width; /* 0 for no row numbers. */
    bool has_heading;
    text line, cell;
};

static bool is_flexible(const batten_schema *field) {
    batten_type type = batten_schema_type(field);
    return type >= BATTEN_TYPE_INTERVAL_MONTHS && !holds_numbers(field);
}

static void end_columns(grid *table) {
    for (size_t i = 0; i < table->count; i++) free(table->columns[i].type);
    free(table->columns);
    leaves_free(table->leaves, table->count);
    batten_schema_release(table->schema);
}

static void set_schema(grid *table, const batten_schema *schema) {
    end_columns(table);
    table->schema = batten_schema_retain(schema);
    table->leaves = list_leaves(schema, &table->count);
    table->columns = allocate(table->count, sizeof *table->columns);
    table->shown_count = 0;
    for (size_t i = 0; i < table->count; i++) {
        const batten_schema *field = table->leaves[i].field;
        text type = {0};
        text_add_type(&type, field, false);
        table->columns[i] =
            (grid_column){&table->leaves[i], type.data, holds_numbers(field), is_flexible(field)};
    }
}

static int digits_of(int64_t number) {
    return number < 10 ? 1 : 1 + digits_of(number / 10);
}

grid *grid_new(const batten_schema *schema, int64_t last_row) {
    grid *table = allocate(1, sizeof *table);
    table->number_width = last_row < 0 ? 0 : digits_of(last_row);
    set_schema(table, schema);
    return table;
}

/* Layout. */

static batten_value cell_at(const grid_column *column, const batten_table *rows, int64_t row) {
    batten_value value;
    value.array = batten_table_locate(rows, row, &value.index);
    for (size_t i = 0; i < column->source->depth; i++)
        value = batten_value_field_at(value, column->source->indices[i]);
    return value;
}

/* The width of a number from its decimal point or exponent onwards. It is -1 for a word such as
 * null, which is aligned to the column's right edge. */
static int width_from_point(const grid_column *column, const char *cell) {
    if (!column->is_number) return 0;
    return strpbrk(cell, "0123456789") ? (int)strlen(cell + strcspn(cell, ".eE")) : -1;
}

static void measure(grid *table, grid_column *column, batten_value value) {
    preview(&table->cell, value, MOST_WIDTH);
    int width = width_of(string_of(&table->cell));
    int from_point = width_from_point(column, string_of(&table->cell));
    if (from_point < 0) from_point = column->from_point;
    column->before_point = LARGER(column->before_point, width - from_point);
    column->from_point = LARGER(column->from_point, from_point);
}

/* The column's width if text, arrays and headings may take `limit` columns. */
static int width_under(const grid_column *column, int limit) {
    int values = column->before_point + column->from_point;
    int title = width_of(column->source->title), type = width_of(column->type);
    if (column->is_flexible) values = SMALLER(values, limit);
    int heading = LARGER(SMALLER(title, limit + LEAST_FLEXIBLE_WIDTH), SMALLER(type, limit));
    return LARGER(values, heading);
}

static size_t columns_that_fit(const grid *table, int limit, int room) {
    size_t count = 0;
    while (count < table->count && (room -= width_under(&table->columns[count], limit) + GAP) >= 0)
        count++;
    return count;
}

/* Returns whether anything moved. */
static bool lay_out(grid *table) {
    int room = output_width() + (table->number_width > 0 ? -table->number_width : GAP);
    size_t count = columns_that_fit(table, LEAST_FLEXIBLE_WIDTH, room);
    int limit = LEAST_FLEXIBLE_WIDTH;
    if (count < table->count) room -= GAP + 1; /* For the mark that more follow. */
    count = LARGER(columns_that_fit(table, limit, room), SMALLER(table->count, 1));
    while (limit < MOST_WIDTH && columns_that_fit(table, limit + 1, room) >= count) limit++;

    bool has_moved = count != table->shown_count;
    table->shown_count = count;
    for (grid_column *column = table->columns; column < table->columns + count; column++) {
        int width = SMALLER(width_under(column, limit), LARGER(room - GAP, 1));
        has_moved = has_moved || width != column->width;
        column->width = width;
    }
    return has_moved;
}

/* Printing. */

static void add_cell(grid *table, const grid_column *column, style look, int space_after) {
    text_clip(&table->cell, column->width);
    int space = column->width - width_of(string_of(&table->cell));
    space_after = column->is_number ? SMALLER(space_after, space) : space;
    text_repeat(&table->line, " ", space - space_after);
    text_add_styled(&table->line, look, string_of(&table->cell));
    text_repeat(&table->line, " ", space_after + GAP);
}

static void end_line(grid *table) {
    if (table->shown_count < table->count) text_add_styled(&table->line, DIM, "…");
    print_line(&table->line);
}

static void print_heading(grid *table) {
    if (table->has_heading) print("\n");
    table->has_heading = true;
    for (int part = 0; part < 3; part++) {
        if (table->number_width > 0) text_repeat(&table->line, " ", table->number_width + GAP);
        for (size_t i = 0; i < table->shown_count; i++) {
            const grid_column *column = &table->columns[i];
            text_cut(&table->cell, 0);
            if (part < 2) text_add(&table->cell, part == 0 ? column->source->title : column->type);
            if (part == 2) text_repeat(&table->cell, "─", column->width);
            add_cell(table, column, part == 0 ? BOLD : DIM, 0);
        }
        end_line(table);
    }
}

static void print_row(grid *table, const batten_table *rows, int64_t row, int64_t number) {
    if (table->number_width > 0) {
        text_cut(&table->cell, 0);
        text_format(&table->cell, "%*lld%*s", table->number_width, (long long)number, GAP, "");
        text_add_styled(&table->line, DIM, table->cell.data);
    }
    for (size_t i = 0; i < table->shown_count; i++) {
        const grid_column *column = &table->columns[i];
        batten_value value = cell_at(column, rows, row);
        preview(&table->cell, value, column->width);
        int from_point = width_from_point(column, string_of(&table->cell));
        add_cell(table, column, batten_value_is_null(value) ? DIM : PLAIN,
                 from_point < 0 ? 0 : column->from_point - from_point);
    }
    end_line(table);
}

void grid_print(grid *table, const batten_table *rows, int64_t start, int64_t stop,
                int64_t first_number) {
    if (!batten_schema_equals(table->schema, batten_table_schema(rows)))
        set_schema(table, batten_table_schema(rows));
    /* No more columns than this can fit, so those of a very wide table are never looked at. */
    size_t count = SMALLER(table->count, (size_t)output_width() / (GAP + 1) + 1);
    for (int64_t page = start; page < stop; page += PAGE_ROWS) {
        int64_t end = SMALLER(page + PAGE_ROWS, stop);
        for (grid_column *column = table->columns; column < table->columns + count; column++)
            for (int64_t row = page; row < end; row++)
                measure(table, column, cell_at(column, rows, row));
        int digits = digits_of(first_number + end - 1 - start);
        bool has_grown = table->number_width > 0 && digits > table->number_width;
        if (has_grown) table->number_width = digits;
        if (lay_out(table) || has_grown) print_heading(table);
        for (int64_t row = page; row < end; row++)
            print_row(table, rows, row, first_number + row - start);
    }
}

void grid_end(grid *table) {
    if (!table) return;
    if (!table->has_heading && lay_out(table)) print_heading(table);
    if (table->shown_count < table->count) {
        text_cut(&table->cell, 0);
        text_add_count(&table->cell, (int64_t)(table->count - table->shown_count), "more column");
        text_add(&table->cell, " (see --columns)");
        for (size_t i = table->shown_count; i < table->count; i++)
            text_format(&table->cell, "%s %s", i > table->shown_count ? "," : ":",
                        table->leaves[i].title);
        text_clip(&table->cell, output_width());
        text_add_styled(&table->line, DIM, table->cell.data);
        print_line(&table->line);
    }
    end_columns(table);
    text_free(&table->line);
    text_free(&table->cell);
    free(table);
}
