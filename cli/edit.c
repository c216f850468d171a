/* edit. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "console.h"
#include "feed.h"

static batten_status delete_rows(const arguments *given, batten_writer *writer,
                                 const batten_edit_options *options) {
    batten_filter *filter;
    if (batten_filter_parse(given->flags[FLAG_DELETE].values, given->flags[FLAG_DELETE].count,
                            &filter, &last_error) != BATTEN_OK) {
        usage_error("--delete: %s", last_error.message);
    }
    batten_status status = batten_writer_delete(writer, filter, options, NULL, &last_error);
    batten_filter_free(filter);
    return status;
}

static batten_status keep_last(const arguments *given, batten_writer *writer,
                               const batten_edit_options *options) {
    int64_t count = flag_number(given, FLAG_KEEP_LAST, 0, INT64_MAX, 0);
    return batten_writer_keep_last(writer, count, options, &last_error);
}

static batten_status add_columns(const arguments *given, batten_writer *writer,
                                 const batten_edit_options *options) {
    batten_dataset *columns = open_to_copy(given, operand_path(flag_text(given, FLAG_ADD_COLUMNS)));
    batten_scanner *scanner;
    struct ArrowArrayStream stream;
    check(batten_dataset_scan(columns, NULL, &scanner, &last_error));
    check(batten_scanner_export(scanner, &stream, &last_error));
    batten_dataset_release(columns);
    return batten_writer_add_columns(writer, &stream, options, &last_error);
}

static batten_status drop_columns(const arguments *given, batten_writer *writer,
                                  const batten_edit_options *options) {
    return batten_writer_drop_columns(writer, given->flags[FLAG_DROP_COLUMN].values,
                                      given->flags[FLAG_DROP_COLUMN].count, options, &last_error);
}

static batten_status update_metadata(const arguments *given, batten_writer *writer,
                                     const batten_edit_options *options) {
    if (options->has_if_version) usage_error("--metadata does not take --if-version");
    size_t count = given->flags[FLAG_METADATA].count;
    batten_key_value *pairs = allocate(count, sizeof *pairs);
    for (size_t i = 0; i < count; i++) {
        const char *pair = given->flags[FLAG_METADATA].values[i];
        size_t key_size = strcspn(pair, "=");
        pairs[i] = (batten_key_value){{(const uint8_t *)pair, key_size}};
        if (pair[key_size] == '=') pairs[i].value = bytes_of(pair + key_size + 1);
    }
    batten_status status = batten_writer_update_metadata(writer, pairs, count, &last_error);
    free(pairs);
    return status;
}

typedef struct edit {
    flag_id flag;
    batten_status (*make)(const arguments *given, batten_writer *writer,
                          const batten_edit_options *options);
} edit;

static const edit *chosen_edit(const arguments *given) {
    static const edit edits[] = {{FLAG_DELETE, delete_rows},
                                 {FLAG_KEEP_LAST, keep_last},
                                 {FLAG_ADD_COLUMNS, add_columns},
                                 {FLAG_DROP_COLUMN, drop_columns},
                                 {FLAG_METADATA, update_metadata}};
    const edit *chosen = NULL;
    for (size_t i = 0; i < sizeof edits / sizeof *edits; i++) {
        if (!has_flag(given, edits[i].flag)) continue;
        if (chosen) usage_error("each edit is a commit of its own, so give only one kind");
        chosen = &edits[i];
    }
    if (!chosen) usage_error("say what to change, as with --delete or --keep-last");
    return chosen;
}

int run_edit(const arguments *given) {
    const char *path = given->operands[0];
    if (is_standard_stream(path)) usage_error("edit works in place, so name a file or a folder");
    const edit *chosen = chosen_edit(given);
    batten_edit_options options = {sizeof options, has_flag(given, FLAG_IF_VERSION),
                                   flag_number(given, FLAG_IF_VERSION, 0, INT64_MAX, 0)};
    /* A writer would create what is not there. */
    if (access(path, F_OK) != 0) fail("%s: there is no such file or folder", path);
    batten_writer_options writing = writing_options(given, path);
    batten_writer *writer = open_writer(path, &writing, false);
    stop_at_signals();
    check(chosen->make(given, writer, &options));

    text rows = {0};
    text_add_count(&rows, batten_writer_num_rows(writer), "row");
    check(close_writer());
    note_success("edited; %s has %s", path, rows.data);
    text_free(&rows);
    return EXIT_SUCCESS;
}
