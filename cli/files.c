#include "cli/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/cli.h"

tnio_status scratch_create(scratch *self, const char *parent, tnio_error **err) {
    SCOPED_ARRAY(char, root);
    TRY(join_path(parent, SCRATCH_PREFIX "XXXXXX", &root, err));
    defer_interrupts();
    if (!mkdtemp(root)) {
        TRY_AT(FAIL_ERRNO(err, "cannot create a directory in it"), err, "%s", parent);
    }
    self->root = TAKE(root);
    return join_path(self->root, "files", &self->files, err);
}

void scratch_remove(scratch *self) {
    if (self->root) {
        remove_tree(self->root);
    }
    free(TAKE(self->root));
    free(TAKE(self->files));
}

tnio_status read_file(const char *path, buffer *out, tnio_error **err) {
    SCOPED(input, input);
    TRY(tnio_input_from_path(path, &input, err));
    void *room = buffer_extend(out, tnio_input_size(input));
    return room ? tnio_input_read(input, 0, room, out->size, err) : FAIL_MEMORY(err);
}

tnio_status write_file(const char *path, const void *data, int64_t size, tnio_error **err) {
    FILE *file = fopen(path, "wbe");
    bool is_written = file && fwrite(data, 1, (size_t)size, file) == (size_t)size;
    return file && fclose(file) == 0 && is_written ? TNIO_OK : FAIL_ERRNO(err, path);
}

tnio_status renew_directory(const char *path, tnio_error **err) {
    remove_tree(path);
    if (mkdir(path, 0700)) {
        TRY_AT(FAIL_ERRNO(err, "cannot create"), err, "%s", path);
    }
    return TNIO_OK;
}

void sync_file_system(const char *directory) {
    int fd = open(directory, O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        syncfs(fd);
        close(fd);
    }
}

/* Returns how many of the file's bytes stay cached. What cannot be looked at counts as cached. */
static int64_t evict_file(const char *path, int64_t size) {
    int64_t page = getpagesize();
    int64_t pages = (size + page - 1) / page;
    SCOPED_FD(fd);
    SCOPED_ARRAY(unsigned char, resident);
    fd = open(path, O_RDONLY | O_CLOEXEC);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    resident = allocate_array(pages, 1);
    void *mapping = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, fd, 0);
    if (mapping == MAP_FAILED) {
        return size;
    }
    int64_t cached = resident && mincore(mapping, (size_t)size, resident) == 0 ? 0 : size;
    for (int64_t i = 0; i < pages && cached < size; i++) {
        cached += resident[i] & 1 ? page : 0;
    }
    munmap(mapping, (size_t)size);
    return cached;
}

bool evict_tree(const char *path) {
    return measure_tree(path, evict_file) <= tree_size(path) / 20;
}

void touch_pages(const void *data, int64_t size) {
    for (int64_t at = 0, page = getpagesize(); at < size; at += page) {
        (void)((const volatile char *)data)[at];
    }
}
