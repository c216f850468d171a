#include "dataset/names.h"

#include <stdlib.h>
#include <strings.h>

#include "base/utf8.h"
#include "commit/folder/manifest.h"

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Compares the numbers that both texts start with, and moves past them. */
static int compare_numbers(const char **a, const char **b) {
    *a += strspn(*a, "0");
    *b += strspn(*b, "0");
    size_t a_size = strspn(*a, "0123456789"), b_size = strspn(*b, "0123456789");
    int order = a_size == b_size ? memcmp(*a, *b, a_size) : a_size < b_size ? -1 : 1;
    *a += a_size;
    *b += b_size;
    return order;
}

/* A folder's files stay together. */
static int rank_of(char c) {
    return c == '/' ? 1 : c == '\0' ? 0 : (unsigned char)c + 1;
}

int bt_natural_order(const char *a, const char *b) {
    for (const char *x = a, *y = b; *x || *y;) {
        int order =
            is_digit(*x) && is_digit(*y) ? compare_numbers(&x, &y) : rank_of(*x++) - rank_of(*y++);
        if (order != 0) return order;
    }
    return strcmp(a, b);
}

bool bt_is_glob(const char *path) {
    return strpbrk(path, "*?[") != NULL;
}

static int by_path(const void *a, const void *b) {
    return bt_natural_order(*(const char *const *)a, *(const char *const *)b);
}

void bt_sort_paths(bt_vec *paths) {
    size_t count = BT_VEC_COUNT(paths, const char *);
    if (count > 1) qsort(paths->data, count, sizeof(const char *), by_path);
}

bool bt_sorted_paths_have(const bt_vec *paths, const char *path) {
    size_t count = BT_VEC_COUNT(paths, const char *);
    return count > 0 && bsearch(&path, paths->data, count, sizeof path, by_path) != NULL;
}

bool bt_is_hidden(const char *name, bool is_folder) {
    return name[0] == '.' || (name[0] == '_' && !(is_folder && strchr(name, '=')));
}

bool bt_ends_with(const char *name, const char *ending) {
    size_t size = strlen(name), ending_size = strlen(ending);
    return size >= ending_size && strcasecmp(name + size - ending_size, ending) == 0;
}

bool bt_is_side_file(const char *name) {
    static const char *const endings[] = {".crc",    ".md5",      ".sha1",    ".sha256", ".sha512",
                                          ".tmp",    ".lock",     ".log",     ".md",     ".txt",
                                          ".json",   ".yaml",     ".yml",     "SUMS",    "README",
                                          "LICENSE", "_$folder$", "Thumbs.db"};
    for (size_t i = 0; i < BT_COUNT_OF(endings); i++) {
        if (bt_ends_with(name, endings[i])) return true;
    }
    return strcmp(name, BT_PLAIN_MANIFEST_NAME) == 0;
}

const char *bt_path_join_in(bt_arena *arena, const char *folder, const char *name) {
    char *joined = bt_path_join(folder, name);
    const char *kept = joined ? bt_arena_text(arena, bt_text(joined)) : NULL;
    bt_free(joined);
    return kept;
}

void bt_unescape_name(batten_bytes escaped, bt_vec *out) {
    const uint8_t *text = escaped.data;
    size_t size = escaped.size;
    out->size = 0;
    for (size_t i = 0; i < size; i++) {
        bool is_escape = text[i] == '%' && i + 2 < size && bt_hex_value(text[i + 1]) >= 0 &&
                         bt_hex_value(text[i + 2]) >= 0;
        int byte = is_escape ? bt_hex_value(text[i + 1]) * 16 + bt_hex_value(text[i + 2]) : text[i];
        bt_vec_append_byte(out, (uint8_t)byte);
        i += is_escape ? 2 : 0;
    }
    if (!bt_utf8_is_valid(out->data, out->size)) {
        out->size = 0;
        bt_vec_append(out, text, size);
    }
    bt_vec_append_byte(out, 0);
    out->size -= !out->failed;
}
