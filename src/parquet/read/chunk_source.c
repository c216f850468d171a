#include "parquet/read/chunk_source.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct prefetched_bytes {
    uint64_t offset;
    bt_buffer bytes;
} prefetched_bytes;

batten_status bt_pq_in_chunk(batten_status status, const bt_pq_chunk_source *chunk,
                             batten_error *err) {
    if (status == BATTEN_OK || status == BATTEN_IO || status == BATTEN_STALE) return status;
    bt_error_prefix(err, "row group %zu", chunk->row_group);
    return bt_pq_in_column(status, chunk->column, err);
}

batten_status bt_pq_chunk_open(const bt_pq_reader *reader, size_t row_group, size_t column,
                               bt_pq_budget *budget, bt_pq_chunk_source *out, batten_error *err) {
    const bt_pq_metadata *metadata = &reader->metadata;
    *out = (bt_pq_chunk_source){reader, row_group, &metadata->columns[column],
                                metadata->row_groups[row_group].row_count, .budget = budget};
    BT_TRY(bt_pq_chunk_parse(metadata, row_group, column, &out->footer, err));
    batten_status status = bt_pq_codec_find(out->footer.codec, &out->codec, err);
    if (out->footer.is_elsewhere && reader->base.source->size <= sizeof "PAR1") {
        status = bt_fail(err, BATTEN_UNSUPPORTED,
                         "this is a summary of other files, so open their folder instead");
    }
    return bt_pq_in_chunk(status, out, err);
}

static void drop_prefetched(bt_pq_chunk_source *chunk) {
    for (size_t i = 0; i < BT_VEC_COUNT(&chunk->prefetched, prefetched_bytes); i++) {
        bt_buffer_release(&BT_VEC_ITEMS(&chunk->prefetched, prefetched_bytes)[i].bytes);
    }
    chunk->prefetched.size = 0;
}

void bt_pq_chunk_close(bt_pq_chunk_source *chunk) {
    drop_prefetched(chunk);
    bt_vec_free(&chunk->prefetched);
}

bt_extent bt_pq_chunk_extent(const bt_pq_chunk_source *chunk) {
    uint64_t file_size = chunk->reader->base.source->size;
    uint64_t offset = BT_MIN(chunk->footer.pages.offset, file_size);
    return (bt_extent){offset, BT_MIN(chunk->footer.pages.size, file_size - offset)};
}

bt_buffer bt_pq_bytes_at_hand(const bt_pq_chunk_source *chunk, uint64_t offset) {
    prefetched_bytes found = {0, chunk->reader->base.source->mapping};
    const prefetched_bytes *held = BT_VEC_ITEMS(&chunk->prefetched, prefetched_bytes);
    for (size_t low = 0, high = BT_VEC_COUNT(&chunk->prefetched, prefetched_bytes); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (held[middle].offset <= offset) {
            found = held[middle];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    uint64_t skipped = offset - found.offset;
    if (skipped >= found.bytes.size) return (bt_buffer){0};
    return (bt_buffer){found.bytes.data + skipped, found.bytes.size - skipped, found.bytes.owner};
}

batten_status bt_pq_fetch(const bt_pq_chunk_source *chunk, bt_extent extent, bt_buffer *out,
                          batten_error *err) {
    bt_buffer bytes = bt_pq_bytes_at_hand(chunk, extent.offset);
    if (bytes.size < extent.size)
        return bt_source_get(chunk->reader->base.source, extent, out, err);
    *out = bt_buffer_slice(&bytes, 0, extent.size);
    return BATTEN_OK;
}

void bt_pq_advise_needed(const bt_pq_chunk_source *chunk, bt_extent extent) {
    const uint8_t *mapping = chunk->reader->base.source->mapping.data;
    if (!mapping) return;
    size_t lead = (uintptr_t)(mapping + extent.offset) % (size_t)sysconf(_SC_PAGESIZE);
    if (lead > extent.offset) return;
    (void)posix_madvise((void *)(mapping + extent.offset - lead), lead + extent.size,
                        POSIX_MADV_WILLNEED);
}

void bt_pq_prefetch_add(bt_pq_prefetch *prefetch, bt_pq_chunk_source *chunk, bt_extent extent) {
    if (!bt_fits(extent.offset, extent.size, chunk->reader->base.source->size)) return;
    drop_prefetched(chunk);
    bt_vec_append(&prefetch->extents, &extent, sizeof extent);
    bt_vec_append(&prefetch->chunks, (const void *)&chunk, sizeof chunk);
}

batten_status bt_pq_prefetch_run(bt_pq_prefetch *prefetch, const bt_source *source,
                                 batten_error *err) {
    const bt_extent *extents = BT_VEC_ITEMS(&prefetch->extents, bt_extent);
    size_t count = BT_VEC_COUNT(&prefetch->extents, bt_extent);
    bt_buffer *fetched = bt_alloc_zeroed(count, sizeof *fetched);
    batten_status status;
    BT_TRY_OR_DONE(fetched && !prefetch->extents.failed && !prefetch->chunks.failed
                       ? BATTEN_OK
                       : bt_no_memory(err));
    if (count > 0) BT_TRY_OR_DONE(bt_source_get_many(source, extents, count, fetched, err));
    for (size_t i = 0; i < count; i++) {
        bt_vec *held = &BT_VEC_ITEMS(&prefetch->chunks, bt_pq_chunk_source *)[i]->prefetched;
        uint8_t *place = bt_vec_extend(held, sizeof(prefetched_bytes));
        if (place) {
            memcpy(place, &(prefetched_bytes){extents[i].offset, fetched[i]},
                   sizeof(prefetched_bytes));
        } else {
            bt_buffer_release(&fetched[i]);
            status = bt_no_memory(err);
        }
    }
done:
    bt_free(fetched);
    bt_vec_free(&prefetch->extents);
    bt_vec_free(&prefetch->chunks);
    return status;
}
