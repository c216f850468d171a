#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "batten/json.h"
#include "console.h"

static int print_json(void *context, const void *bytes, size_t size) {
    (void)context;
    print_bytes(bytes, size);
    return 0;
}

void print_json_rows(const batten_table *rows, int64_t start, int64_t stop) {
    while (start < stop) {
        int64_t index;
        const batten_array *chunk = batten_table_locate(rows, start, &index);
        int64_t count = SMALLER(batten_array_length(chunk) - index, stop - start);
        batten_array *part;
        check(batten_array_slice(chunk, index, count, &part, &last_error));
        check(batten_json_write_rows(part, print_json, NULL, &last_error));
        batten_array_release(part);
        start += count;
    }
}

void print_file(const char *path) {
    static char bytes[1 << 16];
    FILE *file = fopen(path, "rb");
    while (file && !feof(file) && !ferror(file))
        print_bytes(bytes, fread(bytes, 1, sizeof bytes, file));
    if (!file || ferror(file) || fclose(file) != 0) fail("%s: %s", path, strerror(errno));
}

/* The filesystem. A pipe has no names, locks or syncs, so those operations have nothing to do. */

static uint64_t bytes_piped;
static text pipe_path; /* What the library calls the file that it has made. */

static int open_pipe(void *context, const char *path, batten_open_mode mode, void **file) {
    if (mode != BATTEN_OPEN_CREATE) return ENOENT;
    if (pipe_path.size > 0) return ESPIPE;
    text_add(&pipe_path, path);
    *file = context;
    return 0;
}

static int write_pipe(void *context, void *file, uint64_t offset, const batten_bytes *parts,
                      size_t count, size_t *done) {
    (void)context, (void)file;
    if (offset != bytes_piped) return ESPIPE;
    *done = 0;
    for (size_t i = 0; i < count; *done += parts[i++].size)
        if (parts[i].size > 0) print_bytes(parts[i].data, parts[i].size);
    flush_output();
    bytes_piped += *done;
    return 0;
}

static int describe_pipe(void *context, void *file, batten_file_info *out) {
    (void)context, (void)file;
    *out = (batten_file_info){.size = bytes_piped};
    return 0;
}

static int find_pipe(void *context, const char *path, batten_file_info *out) {
    return strcmp(path, string_of(&pipe_path)) == 0 ? describe_pipe(context, NULL, out) : ENOENT;
}

static int pass_file(void *context, void *file) {
    (void)context, (void)file;
    return 0;
}

static int pass_path(void *context, const char *path) {
    (void)context, (void)path;
    return 0;
}

static int pass_rename(void *context, const char *from, const char *to, bool replace) {
    (void)context, (void)from, (void)to, (void)replace;
    return 0;
}

const batten_filesystem *output_filesystem(void) {
    static const batten_filesystem filesystem = {.struct_size = sizeof filesystem,
                                                 .context = &bytes_piped,
                                                 .open = open_pipe,
                                                 .close = pass_file,
                                                 .file_info = describe_pipe,
                                                 .write = write_pipe,
                                                 .sync = pass_file,
                                                 .lock = pass_file,
                                                 .path_info = find_pipe,
                                                 .rename = pass_rename,
                                                 .remove = pass_path,
                                                 .sync_folder = pass_path};
    return &filesystem;
}

/* Diverting. */

static const char *diverted_name;
static text final_path, folder, temporary;

static void remove_temporary(void) {
    if (temporary.size > 0) (void)unlink(temporary.data);
}

static void check_system(int failure) {
    if (failure == EEXIST) fail("%s exists; --force replaces it", diverted_name);
    if (failure) fail("%s: %s", diverted_name, strerror(failure));
}

void divert_output(const char *path) {
    if (!diverted_name) (void)atexit(remove_temporary);
    diverted_name = path;
    text_cut(&final_path, 0);
    text_cut(&folder, 0);
    char *resolved = realpath(path, NULL); /* A link stays, and its target is replaced. */
    text_add(&final_path, resolved ? resolved : path);
    free(resolved);
    const char *slash = strrchr(final_path.data, '/');
    text_add_bytes(&folder, slash ? final_path.data : "./",
                   slash ? (size_t)(slash + 1 - final_path.data) : 2);

    struct stat old;
    bool replaces = stat(path, &old) == 0;
    text_format(&temporary, "%s_%ld-%lld.tmp", folder.data, (long)getpid(),
                (long long)now_milliseconds());
    int descriptor = open(temporary.data, O_WRONLY | O_CREAT | O_EXCL, replaces ? 0600 : 0666);
    if (descriptor < 0) check_system(errno);
    if (replaces) (void)fchmod(descriptor, old.st_mode & 0777);
    if (dup2(descriptor, STDOUT_FILENO) < 0) check_system(errno);
    if (descriptor != STDOUT_FILENO) (void)close(descriptor);
    name_output(path);
}

void publish_output(bool replace, bool sync) {
    const batten_filesystem *local = batten_local_filesystem();
    flush_output();
    if (sync && fsync(STDOUT_FILENO) != 0) check_system(errno);
    check_system(local->rename(local->context, temporary.data, final_path.data, replace));
    text_cut(&temporary, 0);
    if (sync) check_system(local->sync_folder(local->context, folder.data));
}
