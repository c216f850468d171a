/* The `append` command. */
#include <stdlib.h>
#include <unistd.h>

#include "console.h"
#include "feed.h"

/* Says exactly how far the input got, so that the user can go on from there. */
static void report_committed(const feed *source, const char *path, int64_t before, int64_t after) {
    text message = {0};
    if (source->rows == 0) {
        text_add(&message, "nothing was committed");
    } else {
        text_add(&message, "committed the input's first ");
        const char *noun = feed_is_json(source) ? "record" : "row";
        if (source->rows == 1) text_add(&message, noun);
        if (source->rows > 1) text_add_count(&message, source->rows, noun);
        if (feed_is_json(source) && source->line > 0)
            text_format(&message, " (through line %lld)", (long long)source->line);
        /* In a folder, other writers' rows may lie between them. */
        if (after - before == source->rows && source->rows == 1)
            text_format(&message, " as row %lld", (long long)before);
        if (after - before == source->rows && source->rows > 1)
            text_format(&message, " as rows %lld to %lld", (long long)before, (long long)after - 1);
        text_add(&message, ", and nothing after that");
    }
    text_format(&message, "; %s has ", path);
    text_add_count(&message, after, "row");
    note("%s", message.data);
    text_free(&message);
}

static void report_appended(const feed *source, const char *path, int64_t after) {
    text added = {0}, total = {0};
    text_add_count(&added, source->rows, "row");
    text_add_count(&total, after, "row");
    note_success("appended %s; %s has %s", added.data, path, total.data);
    text_free(&added);
    text_free(&total);
}

/* What arrives over time is committed as it comes. A whole file is one commit, and so is
 * anything with a key. */
static batten_status commit_all(feed *source, batten_writer *writer, const char *key) {
    if (!key && source->from && source->from->type <= BATTEN_FILE_JSON)
        return feed_into(source, writer);
    batten_status status = key ? batten_writer_begin_with_key(writer, bytes_of(key), &last_error)
                               : batten_writer_begin(writer, &last_error);
    if (status == BATTEN_OK) status = feed_into(source, writer);
    if (status == BATTEN_OK) status = batten_writer_commit(writer, &last_error);
    if (status != BATTEN_OK) {
        batten_writer_rollback(writer);
        source->rows = 0;
    }
    return status;
}

/* Under --flush-every, makes the rows that wait durable, and no longer counts any that are not. */
static batten_status flush(feed *source, batten_writer *writer, batten_status status) {
    batten_status flushed = batten_writer_stop_thread(writer, &last_error);
    if (flushed == BATTEN_OK) return status;
    source->rows -= batten_writer_num_rows(writer) - batten_writer_durable_rows(writer);
    source->line = 0;
    return flushed;
}

int run_append(const arguments *given) {
    const char *path = given->operands[0];
    const char *operand = given->operand_count > 1 ? given->operands[1] : "-";
    if (is_standard_stream(path)) usage_error("name the file to append to; its input comes second");
    batten_writer_options options = writing_options(given, path);
    batten_schema *model = model_schema(given);
    options.schema = model;
    options.partition_by = given->flags[FLAG_PARTITION_BY].values;
    options.partition_count = given->flags[FLAG_PARTITION_BY].count;
    if (has_flag(given, FLAG_MERGE)) options.merge = BATTEN_MERGE_ALWAYS;
    options.flush_every = flag_seconds(given, FLAG_FLUSH_EVERY) - feed_delay(given);
    const char *key = flag_text(given, FLAG_KEY);
    /* An unset variable of the shell would make every later run add nothing. */
    if (key && !*key) usage_error("--key is empty");

    /* A pipe may stay silent for long, so the writer is opened first, to fail early if it must. */
    input from;
    feed source;
    bool is_piped = is_standard_stream(operand);
    if (!is_piped) {
        input_open(operand, &from);
        feed_open(given, &from, "appending", &source);
    }
    batten_writer *writer = open_writer(path, &options, false);
    catch_signals();
    if (is_piped) {
        if (isatty(STDIN_FILENO)) note("reading JSON Lines from the terminal; Ctrl-D ends them");
        input_open(operand, &from);
        feed_open(given, &from, "appending", &source);
    }

    int64_t before = batten_writer_num_rows(writer);
    batten_status status = flush(&source, writer, commit_all(&source, writer, key));
    bool is_repeat = key && source.rows > 0 && !batten_writer_key_was_new(writer);
    int64_t after = batten_writer_durable_rows(writer);
    if (status != BATTEN_OK) report_error();
    /* A writer refuses to begin again only after a failed sync, when the commit may or may not be
     * durable. */
    bool is_in_doubt = status == BATTEN_IO && batten_writer_begin(writer, NULL) != BATTEN_OK;
    bool has_lost_rows = batten_writer_num_rows(writer) > after;
    /* Closing repeats a failure of the writer's thread. */
    if (close_writer() != BATTEN_OK && !has_lost_rows) {
        report_error();
        status = last_error.status;
    }
    if (status == BATTEN_OK && is_repeat) {
        note_success("appended nothing, since %s has seen this key", path);
    } else if (status == BATTEN_OK) {
        report_appended(&source, path, after);
    } else {
        report_committed(&source, path, before, after);
        if (is_in_doubt)
            note("yet the commit that failed may be there: see 'batten info %s' before you retry",
                 path);
    }
    feed_end(&source);
    batten_schema_release(model);
    return status == BATTEN_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
