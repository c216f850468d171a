#include "codec/deferred.h"

#include <inttypes.h>
#include <search.h>
#include <stdatomic.h>

#include "base/lock.h"

typedef struct check {
    bt_extent extent;
    bt_checker checker;
    uint64_t checksum;
    bool has_passed;
} check;

/* Takes the place of a mapping's owner, so that it lives exactly as long as the mapping's views. */
typedef struct checked_mapping {
    bt_buffer bytes;
    /* These three, and the checks themselves, are guarded by the lock of `mappings`. */
    void *checks; /* A tsearch() tree, by extent. */
    struct checked_mapping *next, **link;
    char path[];
} checked_mapping;

/* The mappings that have any checks. Their count may be read without the lock. */
static checked_mapping *mappings;
static atomic_size_t mapping_count;

/* Extents that overlap are equal. */
static int compare_checks(const void *a, const void *b) {
    bt_extent first = ((const check *)a)->extent, second = ((const check *)b)->extent;
    if (first.offset + first.size <= second.offset) return -1;
    return second.offset + second.size <= first.offset;
}

static void end_mapping(void *object) {
    checked_mapping *mapping = object;
    if (mapping->checks) {
        bt_lock(&mappings);
        *mapping->link = mapping->next;
        if (mapping->next) mapping->next->link = mapping->link;
        mapping_count--;
        bt_unlock(&mappings);
    }
    while (mapping->checks) {
        check *root = *(check **)mapping->checks;
        tdelete(root, &mapping->checks, compare_checks);
        bt_free(root);
    }
    bt_buffer_release(&mapping->bytes);
}

batten_status bt_deferred_attach(bt_source *source, batten_error *err) {
    if (!source->mapping.data) return BATTEN_OK;
    size_t path_size = strlen(source->file->path) + 1;
    checked_mapping *mapping = bt_shared_new(sizeof *mapping + path_size, end_mapping);
    if (!mapping) return bt_no_memory(err);
    memcpy(mapping->path, source->file->path, path_size);
    mapping->bytes = source->mapping;
    source->mapping.owner = mapping;
    return BATTEN_OK;
}

static checked_mapping *mapping_of(const bt_source *source) {
    BT_ASSERT(source->mapping.data);
    return (checked_mapping *)source->mapping.owner;
}

batten_status bt_deferred_add(const bt_source *source, bt_extent extent, bt_checker checker,
                              uint64_t checksum, batten_error *err) {
    BT_ASSERT(extent.size > 0 && bt_fits(extent.offset, extent.size, source->size));
    checked_mapping *mapping = mapping_of(source);
    check *added = bt_alloc(sizeof *added);
    if (!added) return bt_no_memory(err);
    *added = (check){extent, checker, checksum, false};
    bt_lock(&mappings);
    check *const *node = (check *const *)tsearch(added, &mapping->checks, compare_checks);
    const check *kept = node ? *node : NULL;
    if (kept && !mapping->link) {
        mapping->next = mappings;
        if (mappings) mappings->link = &mapping->next;
        mapping->link = &mappings;
        mappings = mapping;
        mapping_count++;
    }
    bt_unlock(&mappings);
    if (kept != added) bt_free(added);
    if (!kept) return bt_no_memory(err);
    if (kept->extent.offset == extent.offset && kept->extent.size == extent.size &&
        kept->checksum == checksum) {
        return BATTEN_OK;
    }
    /* The file's pages overlap, so one address cannot stand for one check. */
    return checker((batten_bytes){mapping->bytes.data + extent.offset, extent.size}, checksum, err);
}

/* Needs the lock. */
static check *find_pending(const checked_mapping *mapping, bt_extent extent) {
    check *const *node = (check *const *)tfind(&(check){extent}, &mapping->checks, compare_checks);
    return node && !(*node)->has_passed ? *node : NULL;
}

batten_status bt_deferred_check_extent(const bt_source *source, bt_extent extent,
                                       batten_error *err) {
    const checked_mapping *mapping = mapping_of(source);
    bt_lock(&mappings);
    check *pending = find_pending(mapping, extent);
    bt_unlock(&mappings);
    if (!pending) return BATTEN_OK;
    batten_bytes bytes = {mapping->bytes.data + pending->extent.offset, pending->extent.size};
    BT_TRY(pending->checker(bytes, pending->checksum, err));
    bt_lock(&mappings);
    pending->has_passed = true;
    bt_unlock(&mappings);
    return BATTEN_OK;
}

/* Needs the lock. Several mappings have the same address if the same memory was opened twice. */
static check *find_by_address(batten_bytes bytes, const checked_mapping **mapping) {
    for (*mapping = mappings; *mapping; *mapping = (*mapping)->next) {
        uintptr_t offset = (uintptr_t)bytes.data - (uintptr_t)(*mapping)->bytes.data;
        if (offset >= (*mapping)->bytes.size) continue;
        check *pending = find_pending(*mapping, (bt_extent){offset, bytes.size});
        if (pending) return pending;
    }
    return NULL;
}

/* The caller keeps the bytes alive, but another thread may end the mapping that has their check.
 * So this works on a copy of the check, and then looks for the original again. */
batten_status bt_deferred_check(batten_bytes bytes, batten_error *err) {
    if (mapping_count == 0 || bytes.size == 0) return BATTEN_OK;
    const checked_mapping *mapping;
    bt_lock(&mappings);
    check *pending = find_by_address(bytes, &mapping);
    check copy = pending ? *pending : (check){0};
    batten_bytes covered = {pending ? mapping->bytes.data + copy.extent.offset : NULL,
                            copy.extent.size};
    bt_unlock(&mappings);
    if (!pending) return BATTEN_OK;

    batten_status status = copy.checker(covered, copy.checksum, err);
    if (status != BATTEN_OK) bt_error_prefix(err, "the array at byte %" PRIu64, copy.extent.offset);
    bt_lock(&mappings);
    pending = find_by_address(bytes, &mapping);
    if (pending) {
        pending->has_passed = status == BATTEN_OK;
        status = bt_in_file(status, mapping->path, err);
    }
    bt_unlock(&mappings);
    return status;
}
