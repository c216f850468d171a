/* An input is a whole directory: a folder with its log objects or its manifest, and its checkpoint;
 * a Delta, Iceberg, Hudi or Hugging Face table; or plain partitions. Files are separated by form
 * feeds. Each is its path, a line feed and its content, or `=name` for a data file on the shelf.
 * The lines of a `.jsonl` file are given their checksums. */
#include "batten/maintain.h"
#include "io/file.h"
#include "support/exercise.h"
#include "support/shelf.h"

#define ROOT "/fuzz"

enum { MAX_FILES = 40 };

typedef struct placed_file {
    char *path;
    bt_vec sealed;
} placed_file;

/* No real directory lists such a name. */
static bool is_impossible(const char *path) {
    return strstr(path, "//") || strstr(path, "/./") || strstr(path, "/../") ||
           strspn(bt_path_name(path), ".") == strlen(bt_path_name(path));
}

static void place(batten_bytes text, placed_file *out) {
    batten_bytes name = take_until(&text, '\n');
    bt_vec path = {0};
    bt_vec_printf(&path, ROOT "/%.*s", (int)name.size, (const char *)name.data);
    REQUIRE(!bt_vec_to_text(&path, &out->path, NULL));
    bt_vec_free(&path);
    if (bt_bytes_start_with(text, bt_text("="))) {
        char *stocked = copy_text(text);
        text = shelf_content(stocked + 1);
        bt_free(stocked);
    } else if (strstr(out->path, ".jsonl")) {
        seal_lines(text, &out->sealed);
        text = bt_vec_bytes(&out->sealed);
    }
    if (!is_impossible(out->path)) shelf_put(out->path, text);
}

static void use_directory(size_t size) {
    batten_dataset_options options = fuzz_options(size);
    batten_maintain_options checking = {sizeof checking, 1, options.filesystem};
    batten_dataset *dataset;
    batten_table *history;
    const char *path = size % 8 == 3 ? ROOT "/**/*" : ROOT;
    int64_t version = (int64_t)(size / 4 % 20);
    if (succeeds_on(
            ROOT, size % 4 == 0
                      ? batten_dataset_open_version(ROOT, version, &options, &dataset, &fuzz_error)
                      : batten_dataset_open(path, &options, &dataset, &fuzz_error))) {
        exercise_dataset(dataset);
        batten_dataset_release(dataset);
    }
    if (size % 4 == 1 && succeeds(batten_history(ROOT, &checking, &history, &fuzz_error)))
        exercise_table(history);
    if (size % 4 == 2) (void)succeeds(batten_verify(ROOT, &checking, NULL, &fuzz_error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    placed_file files[MAX_FILES] = {0};
    size_t count = 0;
    shelf_stock("parts");
    shelf_confine(ROOT);
    for (batten_bytes rest = {data, size}; rest.size > 0 && count < MAX_FILES; count++)
        place(take_until(&rest, '\f'), &files[count]);
    use_directory(size);
    batten_clear_file_cache();
    for (size_t i = 0; i < count; i++) {
        shelf_remove(files[i].path);
        bt_free(files[i].path);
        bt_vec_free(&files[i].sealed);
    }
    return 0;
}
