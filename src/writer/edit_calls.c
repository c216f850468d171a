/* The public calls that edit. Each checks its arguments and hands the writer one bt_change. */
#include <inttypes.h>

#include "array/stream.h"
#include "filter/filter.h"
#include "writer/writer.h"

static batten_status make_change(batten_writer *writer, bt_change change,
                                 const batten_edit_options *given, int64_t *removed,
                                 batten_error *err) {
    batten_edit_options options;
    BT_TRY(bt_in_file(bt_options_copy(&options, sizeof options, given, err), bt_writer_path(writer),
                      err));
    change.has_if_version = options.has_if_version;
    change.if_version = options.if_version;
    int64_t count;
    return bt_writer_change(writer, &change, removed ? removed : &count, err);
}

batten_status batten_writer_add_columns(batten_writer *writer, struct ArrowArrayStream *columns,
                                        const batten_edit_options *options, batten_error *err) {
    bt_row_feed feed = {0};
    batten_status status =
        bt_in_file(bt_row_feed_open(&feed, columns, err), bt_writer_path(writer), err);
    if (status == BATTEN_OK)
        status = make_change(writer, (bt_change){BT_CHANGE_ADD_COLUMNS, .added = &feed}, options,
                             NULL, err);
    bt_row_feed_free(&feed);
    bt_stream_release(columns);
    return status;
}

batten_status batten_writer_drop_columns(batten_writer *writer, const char *const *names,
                                         size_t count, const batten_edit_options *options,
                                         batten_error *err) {
    if (count == 0) return BATTEN_OK;
    bt_change change = {BT_CHANGE_DROP_COLUMNS, .dropped = names, .count = count};
    return make_change(writer, change, options, NULL, err);
}

batten_status batten_writer_delete(batten_writer *writer, const batten_filter *filter,
                                   const batten_edit_options *options, int64_t *deleted,
                                   batten_error *err) {
    if (deleted) *deleted = 0;
    if (!filter || filter->conditions.size == 0) {
        return bt_fail(
            err, BATTEN_INVALID,
            "%s: a filter with no condition would delete every row; to do that, truncate",
            bt_writer_path(writer));
    }
    return make_change(writer, (bt_change){BT_CHANGE_DELETE, .filter = filter}, options, deleted,
                       err);
}

batten_status batten_writer_keep_last(batten_writer *writer, int64_t count,
                                      const batten_edit_options *options, batten_error *err) {
    if (count < 0) {
        return bt_fail(err, BATTEN_INVALID, "%s: cannot keep the last %" PRId64 " rows",
                       bt_writer_path(writer), count);
    }
    return make_change(writer, (bt_change){BT_CHANGE_KEEP_LAST, .keep = count}, options, NULL, err);
}

batten_status batten_writer_update_metadata(batten_writer *writer, const batten_key_value *pairs,
                                            size_t count, batten_error *err) {
    if (count == 0) return BATTEN_OK;
    bt_change change = {BT_CHANGE_METADATA, .pairs = pairs, .count = count};
    return make_change(writer, change, NULL, NULL, err);
}
