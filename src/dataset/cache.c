#include "dataset/cache.h"

#include "base/parallel.h"
#include "batten/piece.h"

enum { CACHED_FILES = 8 };

static bt_snapshot *recent[CACHED_FILES]; /* Newest first. Guarded by bt_cache_lock(). */

static bool same_options(const bt_read_options *a, const bt_read_options *b) {
    return a->checksums == b->checksums && a->threads == b->threads &&
           a->int96_unit == b->int96_unit && a->max_footer_bytes == b->max_footer_bytes &&
           a->max_decoded_bytes == b->max_decoded_bytes;
}

static bool is_entry_for(const bt_snapshot *entry, const bt_file *file,
                         const bt_read_options *options) {
    const bt_file *cached = entry->reader->source->file;
    return cached->filesystem->open == file->filesystem->open &&
           cached->filesystem->context == file->filesystem->context &&
           strcmp(cached->path, file->path) == 0 && same_options(&entry->reader->options, options);
}

static bt_snapshot *find(const bt_file *file, const bt_read_options *options) {
    bt_snapshot *found = NULL;
    bt_cache_lock();
    for (size_t i = 0; i < CACHED_FILES && recent[i] && !found; i++) {
        if (is_entry_for(recent[i], file, options)) found = bt_retain(recent[i]);
    }
    bt_cache_unlock();
    return found;
}

static void remember(bt_snapshot *snapshot) {
    const bt_reader *reader = snapshot->reader;
    bt_cache_lock();
    size_t at = 0;
    while (at < CACHED_FILES - 1 && recent[at] &&
           !is_entry_for(recent[at], reader->source->file, &reader->options)) {
        at++;
    }
    bt_snapshot *evicted = recent[at];
    memmove(recent + 1, recent, at * sizeof *recent);
    recent[0] = bt_retain(snapshot);
    bt_cache_unlock();
    bt_release(evicted);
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
    bool is_local = now.inode != 0 && !bt_file_is_remote(file);
    /* A commit need change neither the size nor, within one tick of the clock, the time. */
    if (is_current && is_local && (entry->is_live || !has_footer)) {
        return bt_snapshot_refresh(entry, out, err);
    }
    if (is_current && is_local) BT_TRY(has_same_footer(entry, file, &is_current, err));
    if (is_current) *out = bt_retain(entry);
    return BATTEN_OK;
}

batten_status bt_snapshot_open_shared(const bt_file *file, const bt_read_options *options,
                                      bt_snapshot **out, batten_error *err) {
    /* A context that cannot be retained might end before its entry does. */
    if (file->filesystem->context && !file->filesystem->retain) {
        return bt_snapshot_open(file, options, out, err);
    }
    *out = NULL;
    bt_snapshot *entry = find(file, options);
    batten_status status = entry ? reuse(entry, file, out, err) : BATTEN_OK;
    bt_release(entry);
    if (status == BATTEN_OK && !*out) status = bt_snapshot_open(file, options, out, err);
    if (status == BATTEN_OK) remember(*out);
    return status;
}

void batten_clear_file_cache(void) {
    bt_snapshot *evicted[CACHED_FILES];
    bt_cache_lock();
    memcpy(evicted, recent, sizeof recent);
    memset(recent, 0, sizeof recent);
    bt_cache_unlock();
    for (size_t i = 0; i < CACHED_FILES; i++) bt_release(evicted[i]);
}
