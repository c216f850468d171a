#include "parquet/salvage/edits.h"

#include "base/interrupt.h"

enum { SIGNPOST_HEAD_SIZE = 8 };

static bool began_at(batten_bytes content, const bt_pq_edit_signpost *signpost) {
    batten_bytes nonce;
    bt_bytes_take(&content, signpost->begin_offset);
    return bt_pq_signpost_take(&content, BT_PQ_BEGIN_EDIT_SIGNPOST, &nonce) &&
           nonce.size == sizeof signpost->nonce && bt_load_u64(nonce.data) == signpost->nonce;
}

/* Reads the signpost at `offset`, of an edit that must have begun at `from` or later. */
static bool read_edit(batten_bytes content, uint64_t from, uint64_t offset, bt_pq_found_edit *out) {
    bt_pq_edit_signpost *signpost = &out->signpost;
    batten_bytes rest = {content.data + offset, content.size - offset}, body;
    if (!bt_pq_signpost_take(&rest, BT_PQ_END_EDIT_SIGNPOST, &body) || body.size < sizeof *signpost)
        return false;
    memcpy(signpost, bt_bytes_take(&body, sizeof *signpost), sizeof *signpost);
    out->footer =
        (batten_bytes){bt_bytes_take(&body, signpost->footer_size), signpost->footer_size};
    out->entries = body;
    out->end = content.size - rest.size;
    return out->footer.data && signpost->begin_offset >= from && signpost->begin_offset < offset &&
           signpost->kept_groups >= 0 && signpost->kept_rows >= 0 && began_at(content, signpost);
}

batten_status bt_pq_find_edits(batten_bytes content, bt_vec *out, batten_error *err) {
    batten_bytes tag = bt_text(BT_PQ_END_EDIT_SIGNPOST);
    for (uint64_t from = 0, at = 0;;) {
        BT_TRY(bt_check_interrupt(err));
        const uint8_t *found = memmem(content.data + at, content.size - at, tag.data, tag.size);
        if (!found) return bt_vec_check(out, err);
        uint64_t offset = (uint64_t)(found - content.data);
        at = offset + tag.size;
        if (!bt_fits(offset + SIGNPOST_HEAD_SIZE, sizeof offset, content.size) ||
            bt_load_u64(found + SIGNPOST_HEAD_SIZE) != offset) {
            continue;
        }
        /* No byte is checksummed twice, however many signposts claim it. */
        uint64_t size = bt_load_u32(found + tag.size);
        if (bt_fits(at, size, content.size)) at += size;
        bt_pq_found_edit edit;
        if (!read_edit(content, from, offset, &edit)) continue;
        bt_vec_append(out, &edit, sizeof edit);
        from = edit.end;
    }
}
