#include "io/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A remote request costs about as much as fetching this many needless bytes. */
#define REMOTE_GAP (256 * BT_KIB)
#define LOCAL_GAP (4 * BT_KIB)
/* Larger requests would leave too few to run at once. */
#define MAX_COALESCED (16 * BT_MIB)

static void end_source(void *object) {
    bt_source *source = object;
    bt_buffer_release(&source->mapping);
    bt_release(source->file);
}

batten_status bt_source_new(const bt_file *file, uint64_t size, bt_source **out,
                            batten_error *err) {
    *out = NULL;
    bt_source *source = bt_shared_new(sizeof *source, end_source);
    if (!source) return bt_no_memory(err);
    source->file = bt_retain(file);
    source->size = size;
    batten_status status = bt_file_map(file, size, &source->mapping, err);
    if (status == BATTEN_OK) {
        *out = source;
    } else {
        bt_release(source);
    }
    return status;
}

static batten_status check_extent(const bt_source *source, bt_extent extent, batten_error *err) {
    if (bt_fits(extent.offset, extent.size, source->size)) return BATTEN_OK;
    return bt_corrupt(err, "%" PRIu64 " bytes at %" PRIu64 " lie beyond the data's end at %" PRIu64,
                      extent.size, extent.offset, source->size);
}

batten_status bt_source_get(const bt_source *source, bt_extent extent, bt_buffer *out,
                            batten_error *err) {
    return bt_source_get_many(source, &extent, 1, out, err);
}

typedef struct wanted {
    bt_extent extent;
    bt_buffer *out;
} wanted;

static int by_offset(const void *a, const void *b) {
    uint64_t first = ((const wanted *)a)->extent.offset,
             second = ((const wanted *)b)->extent.offset;
    return (first > second) - (first < second);
}

/* Makes one request for the first of the sorted extents and its near neighbours. Returns how many
 * it serves, or 0 without memory. */
static size_t coalesce(const wanted *sorted, size_t count, uint64_t gap,
                       batten_read_request *request) {
    /* The buffer starts with `lead` unused bytes, so that values are aligned in memory as in the
     * file. */
    uint64_t start = sorted->extent.offset, end = start + sorted->extent.size;
    size_t served = 1, lead = start % 64;
    for (; served < count; served++) {
        bt_extent next = sorted[served].extent;
        bool overlaps = next.offset < end;
        if (!overlaps && (next.offset > end + gap || end - start >= MAX_COALESCED)) break;
        end = BT_MAX(end, next.offset + next.size);
    }
    bt_buffer whole;
    uint8_t *into = bt_buffer_new(lead + end - start, &whole);
    if (!into) return 0;
    *request = (batten_read_request){start, end - start, into + lead};
    for (size_t i = 0; i < served; i++) {
        bt_extent extent = sorted[i].extent;
        *sorted[i].out = bt_buffer_slice(&whole, lead + extent.offset - start, extent.size);
    }
    bt_buffer_release(&whole);
    return served;
}

static batten_status fetch(const bt_source *source, const bt_extent *extents, size_t count,
                           bt_buffer *out, batten_error *err) {
    wanted *sorted = bt_alloc_zeroed(count, sizeof *sorted);
    batten_read_request *requests = bt_alloc_zeroed(count, sizeof *requests);
    batten_status status;
    BT_TRY_OR_DONE(sorted && requests ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < count; i++) sorted[i] = (wanted){extents[i], &out[i]};
    qsort(sorted, count, sizeof *sorted, by_offset);

    uint64_t gap = bt_file_is_remote(source->file) ? REMOTE_GAP : LOCAL_GAP;
    size_t request_count = 0;
    for (size_t i = 0; i < count;) {
        size_t served = coalesce(sorted + i, count - i, gap, &requests[request_count]);
        BT_TRY_OR_DONE(served > 0 ? BATTEN_OK : bt_no_memory(err));
        request_count += requests[request_count].size > 0;
        i += served;
    }
    status = bt_file_read_many(source->file, requests, request_count, err);
done:
    for (size_t i = 0; i < count && status != BATTEN_OK; i++) bt_buffer_release(&out[i]);
    bt_free(requests);
    bt_free(sorted);
    return status;
}

batten_status bt_source_get_many(const bt_source *source, const bt_extent *extents, size_t count,
                                 bt_buffer *out, batten_error *err) {
    for (size_t i = 0; i < count; i++) out[i] = (bt_buffer){0};
    for (size_t i = 0; i < count; i++) BT_TRY(check_extent(source, extents[i], err));
    if (!source->mapping.data) return fetch(source, extents, count, out, err);
    for (size_t i = 0; i < count; i++) {
        out[i] = bt_buffer_slice(&source->mapping, extents[i].offset, extents[i].size);
    }
    return BATTEN_OK;
}

void bt_source_forget(const bt_source *source, bt_extent extent) {
    /* MADV_DONTNEED is safe only for a mapped file, whose pages are read again when touched. Other
     * memory would turn to zeros. */
    if (!source->mapping.data || source->file->filesystem->map != batten_local_filesystem()->map ||
        !bt_fits(extent.offset, extent.size, source->size)) {
        return;
    }
    uint64_t lead = extent.offset % (uint64_t)sysconf(_SC_PAGESIZE);
    (void)madvise((void *)(source->mapping.data + extent.offset - lead), lead + extent.size,
                  MADV_DONTNEED);
}
