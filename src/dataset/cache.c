#include "dataset/cache.h"

#include "base/cache.h"
#include "batten/piece.h"

/* Each holds a descriptor, so their number is bounded as well as their size. */
enum { CACHED_FILES = 8 };

static bt_cache_slot open_files;

static bool same_options(const bt_read_options *a, const bt_read_options *b) {
    return a->checksums == b->checksums && a->threads == b->threads &&
           a->int96_unit == b->int96_unit && a->max_footer_bytes == b->max_footer_bytes &&
           a->max_decoded_bytes == b->max_decoded_bytes;
}

typedef struct file_key {
    const bt_file *file;
    const bt_read_options *options;
} file_key;

static bool is_entry_for(const void *entry, const void *key) {
    const bt_reader *reader = ((const bt_snapshot *)entry)->reader;
    const file_key *wanted = key;
    const bt_file *cached = reader->source->file, *file = wanted->file;
    return cached->filesystem->open == file->filesystem->open &&
           cached->filesystem->map == file->filesystem->map &&
           cached->filesystem->context == file->filesystem->context &&
           strcmp(cached->path, file->path) == 0 && same_options(&reader->options, wanted->options);
}

/* A file that is overwritten in place can keep its inode, its size and even its time. */
static batten_status has_same_footer(const bt_snapshot *entry, const bt_file *file, bool *out,
                                     batten_error *err) {
    const bt_buffer *footer = &entry->reader->footer;
    uint64_t tail = footer->size + bt_trailer_size(bt_framing_of(entry->reader->format));
    *out = false;
    if (tail > entry->info.size) return BATTEN_OK;
    uint8_t *stored = bt_alloc(footer->size);
    if (!stored) return bt_no_memory(err);
    size_t size = 0;
    batten_status status =
        bt_file_read_some(file, entry->info.size - tail, stored, footer->size, &size, err);
    *out = status == BATTEN_OK &&
           bt_bytes_equal((batten_bytes){stored, size}, bt_buffer_bytes(footer));
    bt_free(stored);
    return status;
}

/* Sets `*out` to the entry, or to a later state of it, if either stands for `file`. */
static batten_status reuse(bt_snapshot *entry, const bt_file *file, bt_snapshot **out,
                           batten_error *err) {
    batten_file_info now;
    BT_TRY(bt_file_info(file, &now, err));
    bool is_current = bt_same_state(&now, &entry->info);
    bool has_footer = bt_framing_of(entry->reader->format)->has_footer;
    bool may_change = !bt_file_is_immutable(file);
    /* A commit can leave the size unchanged, and the time too if it comes within one tick of the
     * clock. So the file itself must be looked at. */
    if (is_current && may_change && (entry->is_live || !has_footer)) {
        return bt_snapshot_refresh(entry, file, out, err);
    }
    if (is_current && may_change) BT_TRY(has_same_footer(entry, file, &is_current, err));
    if (is_current) *out = bt_retain(entry);
    return BATTEN_OK;
}

batten_status bt_snapshot_open_shared(const bt_file *file, const bt_read_options *options,
                                      bt_snapshot **out, batten_error *err) {
    /* A filesystem's context that cannot be retained might be freed while the cache still refers to
     * it, so its files are not cached. */
    if (file->filesystem->context && !file->filesystem->retain) {
        return bt_snapshot_open(file, options, out, err);
    }
    *out = NULL;
    file_key key = {file, options};
    bt_snapshot *entry = bt_cache_find(&open_files, is_entry_for, &key);
    batten_status status = entry ? reuse(entry, file, out, err) : BATTEN_OK;
    if (status == BATTEN_OK && !*out) status = bt_snapshot_open(file, options, out, err);
    if (status == BATTEN_OK && *out != entry) {
        bt_release(bt_cache_remove(&open_files, is_entry_for, &key));
        bt_cache_add(&open_files, *out, (*out)->reader->footer.size, CACHED_FILES);
    }
    bt_release(entry);
    return status;
}

void batten_clear_file_cache(void) {
    bt_cache_drop(&open_files);
}
