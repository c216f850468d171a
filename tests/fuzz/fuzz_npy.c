/* An input is a .npy or an .npz file. After a first byte of 'Z' it is a .npy file that gets stored
 * in an archive twice, so that the archive's checksums are right. */
#include <zip.h>

#include "batten/npy.h"
#include "support/exercise.h"
#include "support/shelf.h"

static void read_file(batten_bytes content) {
    const char *path = "/fuzz/input.npy";
    batten_npy_options options = {sizeof options, shelf_filesystem(content.size)};
    struct ArrowArrayStream stream;
    shelf_put("input.npy", content);
    if (succeeds_on(path, batten_npy_read(path, &options, &stream, &fuzz_error))) {
        exercise_stream(&stream);
    }
    shelf_remove("input.npy");
}

static void store(zip_t *archive, const char *name, batten_bytes content) {
    zip_source_t *source = zip_source_buffer(archive, content.data, content.size, 0);
    zip_int64_t index = zip_file_add(archive, name, source, 0);
    REQUIRE(index >= 0 &&
            zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0);
    REQUIRE(zip_file_set_dostime(archive, (zip_uint64_t)index, 0, 0, 0) == 0);
}

static void read_in_archive(batten_bytes content) {
    static uint8_t whole[1 << 16];
    zip_source_t *memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *archive = zip_open_from_source(memory, ZIP_TRUNCATE, NULL);
    REQUIRE(archive);
    zip_source_keep(memory);
    store(archive, "a.npy", content);
    store(archive, "b.npy", content);
    REQUIRE(zip_close(archive) == 0 && zip_source_open(memory) == 0);
    zip_int64_t size = zip_source_read(memory, whole, sizeof whole);
    REQUIRE(size > 0 && zip_source_close(memory) == 0);
    zip_source_free(memory);
    read_file((batten_bytes){whole, (size_t)size});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size > 0 && data[0] == 'Z') {
        read_in_archive((batten_bytes){data + 1, size - 1});
    } else {
        read_file((batten_bytes){data, size});
    }
    return 0;
}
