/* Joins the two ends of a bond. A fused leg has only the combinations of charges that its own
 * tensor's parts had, so after a product or a sum one charge can have other indices at the two
 * ends. Their histories say which indices both have, and only those add to the chain. */
#include "plugins/formats/hdf5/yastn/yastn.h"

/* ---- The literal ----------------------------------------------------------------------------- */

enum { TREE, OPERATIONS, SIGNATURES, CHARGES, DIMS };

/* `*out` stays NULL if no leg is fused. Python's literal is JSON but for its brackets, quotes and
 * trailing commas. */
static tnio_status parse_histories(tnio_context *ctx, const yastn_stored *stored, tnio_value **out,
                                   tnio_error **err) {
    static const char python[] = "()'";
    static const char json[] = "[]\"";
    static const char wrapper[] = "np.int64(";
    const char *text = buffer_text(&stored->histories);
    SCOPED_BUFFER(translated);
    SCOPED(error, failure);
    if (!strstr(text, "'p") && !strstr(text, "'s")) {
        return TNIO_OK;
    }
    for (; *text; text++) {
        /* With NumPy 2, YASTN 1.0 spells an integer np.int64(3). */
        if (strncmp(text, wrapper, strlen(wrapper)) == 0) {
            const char *digits = text + strlen(wrapper);
            text = digits + strspn(digits, "-0123456789");
            buffer_append(&translated, digits, text - digits);
            text -= *text != ')';
            continue;
        }
        const char *special = strchr(python, *text);
        bool is_trailing = *text == ',' && text[1] == ')';
        buffer_append(&translated, special ? &json[special - python] : text, !is_trailing);
    }
    TRY_MEMORY(!translated.failed, err);
    tnio_status status =
        tnio_value_parse(ctx, translated.data, translated.size, TNIO_JSON, out, &failure);
    if (status == TNIO_ERR_MEMORY || status == TNIO_ERR_LIMIT) {
        return pass_error(err, &failure);
    }
    return !failure && tnio_value_count(*out) == stored->rank
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "\"hfs\" is not a fusion history for each leg");
}

/* A history is a tuple, or a dictionary. */
static const tnio_value *field(const tnio_value *history, int64_t which) {
    static const char *const names[] = {"tree", "op", "s", "t", "D"};
    return tnio_value_type(history) == TNIO_MAP ? tnio_value_get(history, names[which])
                                                : tnio_value_at(history, which);
}

static int64_t integer_at(const tnio_value *list, int64_t index) {
    return tnio_value_int(tnio_value_at(list, index));
}

static bool is_fused(const tnio_value *history) {
    return integer_at(field(history, TREE), 0) > 1;
}

tnio_status yastn_has_fused_leg(tnio_context *ctx, const yastn_stored *self, bool is_site,
                                bool *out, tnio_error **err) {
    SCOPED(value, histories);
    TRY(parse_histories(ctx, self, &histories, err));
    *out = false;
    for (int64_t axis = 0; axis < self->rank; axis++) {
        bool is_bond = is_site && (axis == YASTN_LEFT || axis == YASTN_RIGHT);
        *out |= !is_bond && is_fused(tnio_value_at(histories, axis));
    }
    return TNIO_OK;
}

/* ---- Marking the indices that both ends have ------------------------------------------------- */

/* A node of one end's history. */
typedef struct node {
    int64_t signature;
    buffer space;
    yastn_buffers marks; /* for each sector, a byte for each index: whether the other end has it */
} node;

typedef struct node_pair {
    node ends[2];
} node_pair;

static void pair_clear(node_pair *self) {
    for (int end = 0; end < 2; end++) {
        buffer_clear(&self->ends[end].space);
        yastn_buffers_clear(&self->ends[end].marks);
    }
}

static void pairs_clear(buffer *pairs) {
    for (int64_t i = 0; i < BUFFER_COUNT(pairs, node_pair); i++) {
        pair_clear((node_pair *)pairs->data + i);
    }
    buffer_clear(pairs);
}

typedef struct marking {
    yastn_reader *reader;
    const yastn_symmetry *symmetry;
    const tnio_value *histories[2];
    const char *operations;
    int64_t count, next; /* nodes, in pre-order */
} marking;

static tnio_status refuse_history(tnio_error **err) {
    return FAIL(err, TNIO_ERR_CORRUPT, "its fusion history in \"hfs\" does not describe it");
}

/* The root's sectors are those of the blocks, and are there already. */
static tnio_status read_node(const marking *self, const tnio_value *history, int64_t index,
                             node *out, tnio_error **err) {
    const tnio_value *charges = tnio_value_at(field(history, CHARGES), index - 1);
    const tnio_value *dims = tnio_value_at(field(history, DIMS), index - 1);
    out->signature = integer_at(field(history, SIGNATURES), index);
    if ((out->signature != 1 && out->signature != -1) || (index > 0 && !charges) ||
        tnio_value_count(charges) != tnio_value_count(dims)) {
        return refuse_history(err);
    }
    for (int64_t i = 0; i < tnio_value_count(charges); i++) {
        int64_t label[YASTN_MAX_CHARGES] = {0};
        if (tnio_value_count(tnio_value_at(charges, i)) != self->symmetry->width) {
            return refuse_history(err);
        }
        for (int64_t k = 0; k < self->symmetry->width; k++) {
            label[k] = integer_at(tnio_value_at(charges, i), k);
        }
        TRY(yastn_add_sector(&out->space, self->symmetry->width, label, integer_at(dims, i), err));
    }
    TRY(yastn_sort_space(&out->space, err));
    return yastn_allocate_buffers(&out->marks, yastn_count(&out->space), err);
}

/* Adds `size` marks, all clear. */
static tnio_status extend_marks(const marking *self, buffer *marks, int64_t size, char **out,
                                tnio_error **err) {
    TRY(yastn_spend(self->reader, size, err));
    TRY_MEMORY(*out = buffer_extend(marks, size), err);
    memset(*out, 0, (size_t)size);
    return TNIO_OK;
}

static tnio_status mark_leaf(const marking *self, node *leaf, tnio_error **err) {
    for (int64_t i = 0; i < leaf->marks.count; i++) {
        char *added = NULL;
        int64_t dim = yastn_sectors(&leaf->space)[i].dim;
        TRY(extend_marks(self, &leaf->marks.items[i], dim, &added, err));
        memset(added, 1, (size_t)dim);
    }
    return TNIO_OK;
}

/* A sum has its parts in turn. */
static tnio_status mark_sum(const marking *self, node *sum, const node *part, tnio_error **err) {
    for (int64_t i = 0; i < part->marks.count; i++) {
        const buffer *marks = &part->marks.items[i];
        int64_t sector = yastn_find_sector(&sum->space, self->symmetry->width,
                                           yastn_sectors(&part->space)[i].label);
        if (sector >= 0) {
            TRY(yastn_spend(self->reader, marks->size, err));
            TRY_MEMORY(buffer_append(&sum->marks.items[sector], marks->data, marks->size), err);
        }
    }
    return TNIO_OK;
}

/* Adds the indices that one choice of a sector for each part gives a product, row-major. */
static tnio_status mark_combination(const marking *self, node *product, const node_pair *parts,
                                    int64_t count, int end, const int64_t *choice,
                                    tnio_error **err) {
    int64_t label[YASTN_MAX_CHARGES] = {0};
    int64_t size = 1;
    for (int64_t i = 0; i < count; i++) {
        const node *part = &parts[i].ends[end];
        for (int64_t k = 0; k < self->symmetry->width; k++) {
            int64_t charge = yastn_sectors(&part->space)[choice[i]].label[k];
            label[k] = yastn_reduce(label[k] + product->signature * part->signature * charge,
                                    self->symmetry->moduli[k]);
        }
        size = checked_mul(size, part->marks.items[choice[i]].size, &size) ? size : INT64_MAX;
    }
    int64_t sector = yastn_find_sector(&product->space, self->symmetry->width, label);
    char *added = NULL;
    if (sector < 0) {
        return TNIO_OK;
    }
    TRY(extend_marks(self, &product->marks.items[sector], size, &added, err));
    TRY(yastn_spend(self->reader, size * count, err));
    for (int64_t index = 0; index < size; index++) {
        bool is_shared = true;
        for (int64_t i = count - 1, rest = index; i >= 0; i--) {
            const buffer *marks = &parts[i].ends[end].marks.items[choice[i]];
            is_shared &= buffer_text(marks)[rest % marks->size] != 0;
            rest /= marks->size;
        }
        added[index] = (char)is_shared;
    }
    return TNIO_OK;
}

/* A product has the combinations of its parts' charges in ascending order. */
static tnio_status mark_product(const marking *self, node *product, const node_pair *parts,
                                int64_t count, int end, tnio_error **err) {
    SCOPED_ARRAY(int64_t, choice);
    TRY_ALLOCATE(choice, count, err);
    for (int64_t i = 0; i < count; i++) {
        if (parts[i].ends[end].marks.count == 0) {
            return TNIO_OK;
        }
    }
    for (int64_t last = 0; last >= 0;) {
        TRY(yastn_spend(self->reader, count, err));
        TRY(mark_combination(self, product, parts, count, end, choice, err));
        for (last = count - 1; last >= 0 && ++choice[last] == parts[last].ends[end].marks.count;) {
            choice[last--] = 0;
        }
    }
    return TNIO_OK;
}

static int64_t count_marked(const buffer *marks) {
    int64_t count = 0;
    for (int64_t i = 0; i < marks->size; i++) {
        count += buffer_text(marks)[i];
    }
    return count;
}

/* Clears the marks of the sectors that only one end has. */
static tnio_status intersect(const marking *self, node_pair *pair, tnio_error **err) {
    for (int end = 0; end < 2; end++) {
        const node *own = &pair->ends[end];
        const node *other = &pair->ends[!end];
        for (int64_t i = 0; i < own->marks.count; i++) {
            buffer *marks = &own->marks.items[i];
            int64_t match = yastn_find_sector(&other->space, self->symmetry->width,
                                              yastn_sectors(&own->space)[i].label);
            if (match >= 0 && count_marked(marks) != count_marked(&other->marks.items[match])) {
                return FAIL(err, TNIO_ERR_CORRUPT, "its ends are fused from legs of other sizes");
            }
            if (match < 0 && marks->size > 0) {
                memset(marks->data, 0, (size_t)marks->size);
            }
        }
    }
    return TNIO_OK;
}

/* Marks the next node, and all below it. */
static tnio_status mark_node(marking *self, int64_t depth, node_pair *pair, tnio_error **err) {
    const tnio_value *tree = field(self->histories[0], TREE);
    int64_t index = self->next++;
    int64_t leaves = integer_at(tree, index);
    __attribute__((cleanup(pairs_clear))) buffer parts = {0};
    if (depth > tnio_context_limit(self->reader->ctx, "max_nesting")) {
        return FAIL(err, TNIO_ERR_LIMIT, "its fusions nest deeper than the limit max_nesting");
    }
    if (index >= self->count || leaves < 1 ||
        (leaves > 1 && !strchr("ps", self->operations[index]))) {
        return refuse_history(err);
    }
    TRY(read_node(self, self->histories[0], index, &pair->ends[0], err));
    TRY(read_node(self, self->histories[1], index, &pair->ends[1], err));
    for (int64_t left = leaves; leaves > 1 && left > 0;) {
        int64_t taken = integer_at(tree, self->next);
        if (taken < 1 || taken > left) {
            return refuse_history(err);
        }
        left -= taken;
        node_pair *part = buffer_extend(&parts, sizeof *part);
        TRY_MEMORY(part, err);
        *part = (node_pair){0};
        TRY(mark_node(self, depth + 1, part, err));
    }
    const node_pair *items = parts.data;
    int64_t count = BUFFER_COUNT(&parts, node_pair);
    for (int end = 0; end < 2; end++) {
        if (leaves == 1) {
            TRY(mark_leaf(self, &pair->ends[end], err));
        } else if (self->operations[index] == 'p') {
            TRY(mark_product(self, &pair->ends[end], items, count, end, err));
        }
        for (int64_t i = 0; self->operations[index] == 's' && i < count; i++) {
            TRY(mark_sum(self, &pair->ends[end], &items[i].ends[end], err));
        }
    }
    return intersect(self, pair, err);
}

static tnio_status keep_marked(const marking *self, const node *root, const yastn_end *end,
                               tnio_error **err) {
    buffer_truncate(end->space, 0);
    for (int64_t i = 0; i < root->marks.count; i++) {
        const yastn_sector *sector = &yastn_sectors(&root->space)[i];
        const buffer *marks = &root->marks.items[i];
        if (marks->size != sector->dim) {
            return refuse_history(err);
        }
        for (int64_t index = 0; index < marks->size; index++) {
            buffer_append(end->kept, &index, buffer_text(marks)[index] ? sizeof index : 0);
        }
        if (count_marked(marks) > 0) {
            TRY(yastn_add_sector(end->space, self->symmetry->width, sector->label,
                                 count_marked(marks), err));
        }
    }
    return TNIO_OK;
}

static tnio_status align(marking *self, const yastn_end ends[2], tnio_error **err) {
    __attribute__((cleanup(pair_clear))) node_pair root = {0};
    self->operations = tnio_value_text(field(self->histories[0], OPERATIONS));
    self->count = self->operations ? (int64_t)strlen(self->operations) : 0;
    for (int end = 0; end < 2; end++) {
        TRY_MEMORY(
            buffer_append(&root.ends[end].space, ends[end].space->data, ends[end].space->size),
            err);
    }
    TRY(mark_node(self, 0, &root, err));
    TRY(keep_marked(self, &root.ends[0], &ends[0], err));
    return keep_marked(self, &root.ends[1], &ends[1], err);
}

static bool agree(const marking *self, int64_t which) {
    return tnio_value_equal(field(self->histories[0], which), field(self->histories[1], which));
}

tnio_status yastn_join_ends(yastn_reader *reader, const yastn_symmetry *symmetry,
                            const yastn_end ends[2], tnio_error **err) {
    SCOPED(value, before);
    SCOPED(value, after);
    TRY(parse_histories(reader->ctx, ends[0].site, &before, err));
    TRY(parse_histories(reader->ctx, ends[1].site, &after, err));
    marking self = {
        .reader = reader,
        .symmetry = symmetry,
        .histories = {tnio_value_at(before, ends[0].axis), tnio_value_at(after, ends[1].axis)}};
    if (ends[0].site->signatures[ends[0].axis] == ends[1].site->signatures[ends[1].axis]) {
        return FAIL(err, TNIO_ERR_CORRUPT, "its two ends have the same signature");
    }
    if (is_fused(self.histories[0]) || is_fused(self.histories[1])) {
        if (!agree(&self, TREE) || !agree(&self, OPERATIONS)) {
            return FAIL(err, TNIO_ERR_CORRUPT, "its two ends are fused in different ways");
        }
        if (!agree(&self, CHARGES) || !agree(&self, DIMS)) {
            return align(&self, ends, err);
        }
    }
    buffer_append(ends[0].space, ends[1].space->data, ends[1].space->size);
    TRY(yastn_sort_space(ends[0].space, err));
    buffer_truncate(ends[1].space, 0);
    TRY_MEMORY(buffer_append(ends[1].space, ends[0].space->data, ends[0].space->size), err);
    return TNIO_OK;
}
