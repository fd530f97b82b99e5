#include "core/operations/foreign.h"

#include "core/bytes/input.h"

enum { HEAD_SIZE = 1024 };

/* The first bytes of an input, followed by enough zeros that no test needs to check its size. */
typedef struct head {
    unsigned char bytes[2 * HEAD_SIZE];
    int64_t size;
    const char *name;
} head;

static bool starts_with(const head *self, const char *text) {
    return memcmp(self->bytes, text, strlen(text)) == 0;
}

static bool is_among(unsigned char byte, const char *bytes) {
    return byte && strchr(bytes, byte);
}

static int64_t after_line(const head *self, int64_t at) {
    return at + (int64_t)strcspn((const char *)self->bytes + at, "\n") + 1;
}

/* Where the next opcode is, after one that can come before a pickle's first memo; or else -1. */
static int64_t after_opcode(const head *self, int64_t at) {
    unsigned char code = self->bytes[at++];
    switch (code) {
    case 'c':
        return after_line(self, after_line(self, at));
    case 'K':
        return at + 1;
    case 'M':
        return at + 2;
    case 'J':
        return at + 4;
    case 'G':
        return at + 8;
    case 'U':
        return at + 1 + self->bytes[at];
    case 'X':
        return at + 4 + (int64_t)(load_le(self->bytes + at, 4) & INT32_MAX);
    default:
        return is_among(code, "FILSV")      ? after_line(self, at)
               : is_among(code, "(N)]}dlt") ? at
                                            : -1;
    }
}

/* Protocols 0 and 1 have no header, but put their first container or text into the memo, under the
 * number 0, or 1 in Python 2. */
static bool is_old_pickle(const head *self) {
    int64_t at = is_among(self->bytes[0], "(]}cSUVX") ? 0 : -1;
    while (in_range(at, self->size) && !is_among(self->bytes[at], "pq")) {
        at = after_opcode(self, at);
    }
    if (!in_range(at, self->size - 2)) {
        return false;
    }
    const unsigned char *memo = self->bytes + at;
    return memo[0] == 'q' ? memo[1] <= 1 : is_among(memo[1], "01") && memo[2] == '\n';
}

static bool is_pickle(const head *self) {
    const unsigned char *bytes = self->bytes;
    return (bytes[0] == 0x80 && bytes[1] >= 2 && bytes[1] <= 5 &&
            is_among(bytes[2], "\x95\x88\x89\x8a\x8c\x8f(N)]}BCGJKMTUXc")) ||
           is_old_pickle(self);
}

static bool is_gzip(const head *self) {
    return starts_with(self, "\x1f\x8b\x08");
}

/* The core cannot inflate, so it goes by the file's name and by the one that gzip has recorded. */
static bool is_gzipped_pickle(const head *self) {
    enum { FLAGS = 3, HAS_EXTRA = 4, HAS_NAME = 8, NAME = 10 };
    bool has_name = (self->bytes[FLAGS] & (HAS_EXTRA | HAS_NAME)) == HAS_NAME;
    const char *names[] = {self->name, has_name ? (const char *)self->bytes + NAME : ""};
    bool is_named = false;
    for (int64_t i = 0; i < COUNT_OF(names); i++) {
        const char *slash = strrchr(names[i], '/');
        const char *base = slash ? slash : names[i];
        is_named |= strcasestr(base, ".pkl") || strcasestr(base, ".pickle");
    }
    return is_gzip(self) && is_named;
}

/* A ZIP archive that starts with its pickle, or before 1.6 a pickle of PyTorch's magic number. */
static bool is_pytorch(const head *self) {
    enum { NAME_SIZE = 26, NAME = 30, MAGIC_WITHIN = 32 };
    static const char member[] = "/data.pkl";
    static const char magic[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    if (!starts_with(self, "PK\x03\x04")) {
        return is_pickle(self) && memmem(self->bytes, MAGIC_WITHIN, magic, strlen(magic));
    }
    int64_t folder = (int64_t)load_le(self->bytes + NAME_SIZE, 2) - (int64_t)strlen(member);
    return in_range(folder, self->size) &&
           memcmp(self->bytes + NAME + folder, member, strlen(member)) == 0;
}

static bool is_matlab_5(const head *self) {
    return starts_with(self, "MATLAB 5.0 MAT-file");
}

static bool is_matlab_7_3(const head *self) {
    return starts_with(self, "MATLAB 7.3 MAT-file");
}

static bool is_jld(const head *self) {
    return starts_with(self, "HDF5-based Julia Data Format") ||
           starts_with(self, "Julia data file (HDF5)");
}

#define IN_PYTHON                                                                                  \
    "in Python, tnio.convert(old, new) and tnio.restore(old) read it without running it"
#define FOR_AS_MPS " as an npz file, which loads with -i as=mps"

/* The first that matches names an input. */
static const struct {
    const char *name, *suffixes;
    bool (*matches)(const head *self);
    const char *way_out;
} kinds[] = {
    {"a PyTorch file", ".pt .pth", is_pytorch,
     "in Python, numpy.savez(new, *[t.numpy(force=True) for t in torch.load(old, \"cpu\", "
     "weights_only=True)]) saves a list of sites" FOR_AS_MPS},
    {"a Python pickle", ".pkl .pickle", is_pickle, IN_PYTHON},
    {"a gzipped Python pickle", ".pklz", is_gzipped_pickle, IN_PYTHON},
    {"a gzip file", NULL, is_gzip, "unpack it with gunzip. If it holds a pickle: " IN_PYTHON},
    {"a MATLAB file", ".mat", is_matlab_5,
     "in Python, numpy.savez(new, *scipy.io.loadmat(old)[name].flat) saves a cell array of "
     "sites" FOR_AS_MPS},
    {"a MATLAB 7.3 file", NULL, is_matlab_7_3,
     "in Python, numpy.savez(new, *hdf5storage.loadmat(old)[name].flat) saves a cell array of "
     "sites" FOR_AS_MPS},
    {"a Julia JLD2 or JLD file", ".jld2 .jld", is_jld,
     "in Julia, write ITensor's objects with HDF5.jl; NPZ.npzwrite(new, load(old, name)...) saves "
     "a vector of plain sites" FOR_AS_MPS}};

tnio_status refuse_foreign_input(tnio_input *input, tnio_error **err) {
    if (tnio_input_is_directory(input)) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(start);
    TRY(input_peek(input, HEAD_SIZE, &start, err));
    head self = {.size = start.size, .name = input_name(input)};
    memcpy(self.bytes, buffer_text(&start), (size_t)start.size);
    for (int64_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].matches(&self)) {
            return FAIL(err, TNIO_ERR_FORMAT, "it is %s; %s", kinds[i].name, kinds[i].way_out);
        }
    }
    return TNIO_OK;
}

tnio_status refuse_foreign_suffix(const tnio_format *format, const char *suffix, tnio_error **err) {
    for (int64_t i = 0; suffix && i < COUNT_OF(kinds); i++) {
        if (alias_matches(kinds[i].suffixes, suffix) && !alias_matches(format->alias, suffix)) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "%s is the suffix of %s, which tnio does not write; give it another, such "
                        "as .tnio, .npz or .h5",
                        suffix, kinds[i].name);
        }
    }
    return TNIO_OK;
}
