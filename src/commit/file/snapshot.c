#include "commit/file/snapshot.h"

static void end_snapshot(void *object) {
    bt_snapshot *snapshot = object;
    bt_release(snapshot->reader);
    bt_buffer_release(&snapshot->tail.footer);
}

static bool is_same_state(const bt_tail *now, const bt_snapshot *previous) {
    const bt_tail *before = &previous->tail;
    if (now->continues) return now->data_end == before->data_end;
    bool is_untouched =
        now->info.size == before->info.size && now->info.modified_ns == before->info.modified_ns;
    if (now->format == BATTEN_FORMAT_ARROW_STREAM) {
        /* If there are bytes behind the end-of-stream marker, a commit can add rows without
         * changing the file's size. */
        return is_untouched && now->info.size <= previous->reader->source->size + BT_MARKER_SIZE;
    }
    return is_untouched &&
           bt_bytes_equal(bt_buffer_bytes(&now->footer), bt_buffer_bytes(&before->footer));
}

static bool continues(const bt_tail *now, const bt_snapshot *previous) {
    return now->continues ||
           (now->format == BATTEN_FORMAT_ARROW_STREAM && now->format == previous->tail.format &&
            now->info.size >= previous->reader->source->size);
}

static batten_status open_snapshot(const bt_file *file, const bt_read_options *options,
                                   const bt_snapshot *previous, bt_snapshot **out,
                                   batten_error *err) {
    *out = NULL;
    bt_snapshot *snapshot = bt_shared_new(sizeof *snapshot, end_snapshot);
    if (!snapshot) return bt_in_file(bt_no_memory(err), file->path, err);
    bt_tail *tail = &snapshot->tail;
    batten_status status;
    BT_TRY_OR_DONE(bt_tail_read(file, options->max_footer_bytes, previous ? &previous->tail : NULL,
                                tail, err));
    if (previous && is_same_state(tail, previous)) {
        *out = bt_retain(previous);
        goto done;
    }
    bt_reader_input input = {file, tail->footer, tail->data_end, *options};
    if (previous && continues(tail, previous)) input.previous = previous->reader;
    input.added_entries = tail->added_entries;
    BT_TRY_OR_DONE(bt_reader_open(tail->format, &input, &snapshot->reader, err));
    snapshot->info = tail->info;
    snapshot->is_live = bt_tail_is_live(tail);
    *out = bt_retain(snapshot);
done:
    bt_release(snapshot);
    return bt_in_file(status, file->path, err);
}

batten_status bt_snapshot_open(const bt_file *file, const bt_read_options *options,
                               bt_snapshot **out, batten_error *err) {
    return open_snapshot(file, options, NULL, out, err);
}

batten_status bt_snapshot_refresh(const bt_snapshot *previous, const bt_file *file,
                                  bt_snapshot **out, batten_error *err) {
    return open_snapshot(file, &previous->reader->options, previous, out, err);
}
