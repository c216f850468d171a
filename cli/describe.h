/* What info, schema and meta have in common. */
#ifndef CLI_DESCRIBE_H
#define CLI_DESCRIBE_H

#include "batten/dataset.h"
#include "batten/value.h"
#include "commands.h"
#include "text.h"

int64_t count_batches(const batten_dataset *dataset);

/* Prints the dataset's name, format, rows, batches, size and state. */
void print_totals(const arguments *given, const batten_dataset *dataset);
/* Opens a JSON object, and adds the same and the metadata as its first members. */
void add_json_totals(text *json, const batten_dataset *dataset);

/* Prints the schema's metadata, if it has any, after an empty line. */
void print_metadata(const batten_schema *schema);

/* Adds the members `name`, `type`, `stored_type` and `nullable`. */
void add_json_field(text *json, const char *name, const batten_schema *field);

static inline batten_value row_at(const batten_table *rows, int64_t row) {
    batten_value value;
    value.array = batten_table_locate(rows, row, &value.index);
    return value;
}

#endif
