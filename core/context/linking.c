/* The loader looks for a name in the program first, even under RTLD_LOCAL. So if the program has
 * another version of a library that a plugin needs, the plugin would call that rival. RTLD_DEEPBIND
 * prevents it, but also passes by whatever the program replaces on purpose, so it is kept for when
 * there is a rival. */
#include "core/context/linking.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>

#include "core/bytes/input.h"

enum { FLAGS = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE };

/* ---- What a library asks for, read from its file --------------------------------------------- */

typedef struct imports {
    buffer symbols;  /* of ElfW(Sym) */
    buffer versions; /* of ElfW(Versym), one for each symbol; may be empty */
    buffer entries;  /* of ElfW(Dyn) */
    buffer names;
    buffer loaded; /* handles of those libraries that it needs and that the process has already */
    bool needs_more;
} imports;

static void imports_clear(imports *self) {
    for (int64_t i = 0; i < BUFFER_COUNT(&self->loaded, void *); i++) {
        dlclose(((void **)self->loaded.data)[i]);
    }
    buffer_clear(&self->symbols);
    buffer_clear(&self->versions);
    buffer_clear(&self->entries);
    buffer_clear(&self->names);
    buffer_clear(&self->loaded);
}

static bool lies_in(const tnio_input *file, uint64_t offset, uint64_t size) {
    uint64_t total = (uint64_t)tnio_input_size(file);
    return offset <= total && size <= total - offset;
}

/* The loader needs no sections, so one that lies outside the file counts as empty. */
static tnio_status read_range(tnio_input *file, uint64_t offset, uint64_t size, buffer *out,
                              tnio_error **err) {
    buffer_clear(out);
    if (!lies_in(file, offset, size)) {
        return TNIO_OK;
    }
    void *room = buffer_extend(out, (int64_t)size);
    return room ? tnio_input_read(file, (int64_t)offset, room, (int64_t)size, err)
                : FAIL_MEMORY(err);
}

/* The loader maps segments without looking at the file's size, and dies of SIGBUS if a copy was
 * cut short. Whatever else is wrong with the file, it reports by itself. */
static tnio_status check_not_truncated(tnio_input *file, const ElfW(Ehdr) * header,
                                       tnio_error **err) {
    for (size_t i = 0; i < header->e_phnum; i++) {
        ElfW(Phdr) segment;
        int64_t offset = (int64_t)(header->e_phoff + i * sizeof segment);
        if (tnio_input_read(file, offset, &segment, sizeof segment, NULL) != TNIO_OK ||
            !lies_in(file, segment.p_offset, segment.p_filesz)) {
            return FAIL(err, TNIO_ERR_PLUGIN, "the library is truncated");
        }
    }
    return TNIO_OK;
}

static tnio_status read_imports(const char *path, imports *out, tnio_error **err) {
    SCOPED(input, file);
    SCOPED_BUFFER(table);
    TRY(input_open_regular(path, &file, err));
    ElfW(Ehdr) header;
    if (tnio_input_read(file, 0, &header, sizeof header, NULL) != TNIO_OK ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof(ElfW(Phdr))) {
        return TNIO_OK;
    }
    TRY(check_not_truncated(file, &header, err));
    TRY(read_range(file, header.e_shoff, header.e_shnum * sizeof(ElfW(Shdr)), &table, err));
    const ElfW(Shdr) *sections = table.data;
    int64_t count = BUFFER_COUNT(&table, ElfW(Shdr));
    for (int64_t i = 0; i < count; i++) {
        const ElfW(Shdr) *section = &sections[i];
        if (section->sh_type == SHT_DYNSYM && section->sh_link < count) {
            const ElfW(Shdr) *names = &sections[section->sh_link];
            TRY(read_range(file, section->sh_offset, section->sh_size, &out->symbols, err));
            TRY(read_range(file, names->sh_offset, names->sh_size, &out->names, err));
        } else if (section->sh_type == SHT_GNU_versym) {
            TRY(read_range(file, section->sh_offset, section->sh_size, &out->versions, err));
        } else if (section->sh_type == SHT_DYNAMIC) {
            TRY(read_range(file, section->sh_offset, section->sh_size, &out->entries, err));
        }
    }
    return TNIO_OK;
}

static const char *name_at(const imports *self, uint64_t offset) {
    return offset < (uint64_t)self->names.size ? buffer_text(&self->names) + offset : "";
}

static tnio_status find_loaded(imports *self, tnio_error **err) {
    const ElfW(Dyn) *entries = self->entries.data;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->entries, ElfW(Dyn)); i++) {
        if (entries[i].d_tag != DT_NEEDED) {
            continue;
        }
        void *handle = dlopen(name_at(self, entries[i].d_un.d_val), RTLD_LAZY | RTLD_NOLOAD);
        if (!handle) {
            self->needs_more = true;
        } else if (!buffer_append(&self->loaded, &handle, sizeof handle)) {
            dlclose(handle);
            return FAIL_MEMORY(err);
        }
    }
    return TNIO_OK;
}

/* ---- Rivals ---------------------------------------------------------------------------------- */

typedef const struct link_map *object;

/* NULL for a stub, by which a program only refers to a function of some library. */
static object defined_in(const void *address) {
    Dl_info info;
    void *symbol = NULL;
    void *found = NULL;
    if (!address || !dladdr1(address, &info, &symbol, RTLD_DL_SYMENT) ||
        (symbol && ((const ElfW(Sym) *)symbol)->st_shndx == SHN_UNDEF)) {
        return NULL;
    }
    return dladdr1(address, &info, &found, RTLD_DL_LINKMAP) ? found : NULL;
}

static bool is_program(object self) {
    return !*self->l_name;
}

static const char *name_of(object self) {
    return is_program(self) ? "the program itself" : self->l_name;
}

static bool has_versions(object self) {
    const ElfW(Dyn) *entry = self->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != DT_VERDEF) {
        entry++;
    }
    return entry->d_tag == DT_VERDEF;
}

static int stop_at_either(struct dl_phdr_info *info, size_t size, void *pair) {
    (void)size;
    const object *objects = pair;
    return info->dlpi_name == objects[0]->l_name ? 1 : -(info->dlpi_name == objects[1]->l_name);
}

static bool was_loaded_before(object first, object second) {
    return dl_iterate_phdr(stop_at_either, (object[]){first, second}) > 0;
}

typedef struct conflict {
    const char *name;
    bool is_variable;
    object rival;
    object misled; /* a needed library that was loaded after the rival, and so is bound to it */
} conflict;

static conflict conflict_over(const imports *self, int64_t index) {
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)self->symbols.data + index;
    const char *name = name_at(self, symbol->st_name);
    /* Names with an underscore belong to runtimes and sanitizers, which are shared on purpose.
     * check_plugin finds a second libtnio. */
    if (symbol->st_shndx != SHN_UNDEF || *name == '_' || strncmp(name, "tnio_", 5) == 0) {
        return (conflict){0};
    }
    void *first = dlsym(RTLD_DEFAULT, name);
    void *own = NULL;
    for (int64_t i = 0; first && !own && i < BUFFER_COUNT(&self->loaded, void *); i++) {
        own = dlsym(((void **)self->loaded.data)[i], name);
    }
    object rival = first != own && (own || self->needs_more) ? defined_in(first) : NULL;
    bool asks_version = index < BUFFER_COUNT(&self->versions, ElfW(Versym)) &&
                        ((const ElfW(Versym) *)self->versions.data)[index] > VER_NDX_GLOBAL;
    if (!rival || (asks_version && has_versions(rival))) {
        return (conflict){0};
    }
    bool is_variable = ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT;
    object owner = defined_in(own);
    if (!own || (owner && was_loaded_before(owner, rival))) {
        return (conflict){name, is_variable, rival, NULL};
    }
    /* A profiler or allocator replaces only functions, so a variable proves a second copy of the
     * library. The program is no proof: it holds a copy of each variable that it uses. */
    return is_variable && !is_program(rival) ? (conflict){name, true, rival, owner} : (conflict){0};
}

/* The library that replaces malloc, if any. A deeply bound plugin would bypass it, and give its
 * memory to libc's free. */
static object other_allocator(void) {
    static const char *const names[] = {"malloc", "calloc", "realloc", "free", "aligned_alloc"};
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    object found = NULL;
    for (int64_t i = 0; libc && !found && i < COUNT_OF(names); i++) {
        void *first = dlsym(RTLD_DEFAULT, names[i]);
        found = first == dlsym(libc, names[i]) ? NULL : defined_in(first);
    }
    if (libc) {
        dlclose(libc);
    }
    return found;
}

static tnio_status choose_flags(const imports *self, int *flags, tnio_error **err) {
    for (int64_t i = 1; i < BUFFER_COUNT(&self->symbols, ElfW(Sym)); i++) {
        conflict found = conflict_over(self, i);
        if (found.misled) {
            return FAIL(err, TNIO_ERR_PLUGIN,
                        "it needs %s, which this program has mixed with %s: both define %s. Load "
                        "only one of them, or build the plugin against the latter",
                        name_of(found.misled), name_of(found.rival), found.name);
        }
        if (!found.rival || (*flags & RTLD_DEEPBIND)) {
            continue;
        }
        object allocator = other_allocator();
        /* A rival without the variables is left to serve: it is a library of plain functions, such
         * as the copies of a compressor or hash that many programs carry. */
        if (allocator && found.is_variable) {
            return FAIL(err, TNIO_ERR_PLUGIN,
                        "it would get %s from %s, not from the library that it was built with, and "
                        "cannot be kept apart while %s replaces malloc. Build the plugin and the "
                        "program against the same library",
                        found.name, name_of(found.rival), name_of(allocator));
        }
        *flags |= allocator ? 0 : RTLD_DEEPBIND;
    }
    return TNIO_OK;
}

tnio_status link_library(const char *path, void **handle, tnio_error **err) {
    __attribute__((cleanup(imports_clear))) imports wanted = {0};
    TRY(read_imports(path, &wanted, err));
    TRY(find_loaded(&wanted, err));
    *handle = dlopen(path, FLAGS | RTLD_NOLOAD);
    if (*handle) {
        return TNIO_OK;
    }
    int flags = FLAGS;
    TRY(choose_flags(&wanted, &flags, err));
    limit_fork_waits();
    errno = 0;
    *handle = dlopen(path, flags);
    if (!*handle && errno == ENOMEM) {
        return FAIL_MEMORY(err);
    }
    return *handle ? TNIO_OK : FAIL(err, TNIO_ERR_PLUGIN, "it cannot be loaded: %s", dlerror());
}
