/* Decides what a format can take of each object: what is refused, dropped, reshaped or cast. */
#include "core/convert/fit.h"

#include "core/convert/derived.h"
#include "core/convert/steps.h"
#include "core/model/scalar.h"
#include "support/private.h"

enum { ORDERS = TNIO_NEEDS_ROW_MAJOR | TNIO_NEEDS_COLUMN_MAJOR };

typedef struct fitting {
    tnio_job *job;
    tnio_capabilities can;
    const char *target;
    bool is_foreign;
    int64_t num_states;
    bool took_member, has_imposed;
    const tnio_scalar_type *scalar; /* that the user asks for, or NULL */
} fitting;

/* A format without a list takes any. */
static bool is_listed(const char *const *list, const char *text) {
    return !list || is_one_of(text, list);
}

static tnio_status check_kind(const fitting *self, const tnio_symmetry *kind, tnio_error **err) {
    SCOPED_BUFFER(spelling);
    buffer_append_text(&spelling, kind->id);
    for (int64_t i = 0; i < kind->num_params; i++) {
        buffer_printf(&spelling, "%s%" PRId64 "%s", i ? "," : "(", kind->params[i],
                      i + 1 < kind->num_params ? "" : ")");
    }
    TRY_MEMORY(!spelling.failed, err);
    const char *reason = NULL;
    if (!kind->is_abelian && !(self->can.holds & TNIO_HOLDS_NON_ABELIAN)) {
        reason = ", which is not Abelian";
    } else if (kind->is_fermionic && !(self->can.holds & TNIO_HOLDS_FERMIONIC)) {
        reason = ", which is fermionic";
    } else if (!is_listed(self->can.kinds, kind->id) &&
               !is_listed(self->can.kinds, spelling.data)) {
        reason = "";
    }
    return reason ? FAIL(err, TNIO_ERR_UNSUPPORTED, "%s cannot hold the symmetry %s%s",
                         self->target, kind->name, reason)
                  : TNIO_OK;
}

static tnio_status check_symmetry(const fitting *self, const tnio_symmetry *symmetry,
                                  tnio_error **err) {
    for (int64_t i = 0; i < symmetry->num_kinds; i++) {
        TRY(check_kind(self, symmetry->kinds[i], err));
    }
    return TNIO_OK;
}

static tnio_status check_holdable(const fitting *self, object *checked, tnio_error **err) {
    if (!(self->can.holds & object_kinds[object_kind(checked)].holds)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s cannot hold %s", self->target,
                    object_phrase(checked));
    }
    if ((tnio_chain_boundary(checked->chain) == TNIO_INFINITE ||
         tnio_network_num_translations(checked->network) > 0) &&
        !(self->can.holds & TNIO_HOLDS_INFINITE)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s cannot hold an infinite %s", self->target,
                    checked->chain ? "chain" : "network");
    }
    return TNIO_OK;
}

/* A copy, or the chain that a network is if the format holds only those. */
static tnio_status copy_holdable(const fitting *self, const shaping *step, const object *source,
                                 object *out, tnio_error **err) {
    uint32_t kinds = self->can.holds & (TNIO_HOLDS_MPS | TNIO_HOLDS_MPO | TNIO_HOLDS_NETWORKS);
    if (source->network && kinds && !(kinds & TNIO_HOLDS_NETWORKS)) {
        *out = (object){.path = source->path, .class = OBJECT_CHAIN};
        TRY_AT(network_to_chain(step, source->network, 0, &out->chain, err), err,
               "%s holds no networks", self->target);
    } else {
        TRY(object_copy(source, out, err));
    }
    return check_holdable(self, out, err);
}

/* The TNIO_HOLDS_ bits of the names and attributes that it has. */
static uint32_t symmetry_extras(const tnio_symmetry *self) {
    uint32_t found = (self->properties[TNIO_PROPERTY_DISPLAY_NAME] ? TNIO_HOLDS_DISPLAY_NAMES : 0) |
                     (self->properties[TNIO_PROPERTY_CHARGE_NAME] ? TNIO_HOLDS_CHARGE_NAMES : 0) |
                     (self->counts_fermions ? TNIO_HOLDS_FERMION_COUNTS : 0);
    for (int64_t i = 0; i < self->num_factors; i++) {
        found |= symmetry_extras(self->factors[i]);
    }
    return found;
}

/* `routine` gets those of them that no one would miss. */
static uint32_t object_extras(object *self, uint32_t *routine) {
    tnio_context *ctx = object_symmetry(self)->ctx;
    uint32_t found =
        symmetry_extras(object_symmetry(self)) | (self->path[1] ? TNIO_HOLDS_PATHS : 0);
    int64_t attributes = tnio_value_count(object_attributes(self));
    bool matter = tnio_attributes_matter(ctx, object_attributes(self), NULL);
    for (int64_t i = 0; i < object_num_sites(self); i++) {
        const tnio_tensor *tensor = *object_part(self, i);
        attributes += tnio_value_count(&tensor->attributes);
        matter = matter || tnio_attributes_matter(ctx, &tensor->attributes, NULL);
        for (int64_t axis = 0; axis < tensor->pattern->rank; axis++) {
            const tnio_leg *leg = tensor->pattern->legs[axis];
            attributes += tnio_value_count(&leg->attributes);
            matter = matter || tnio_attributes_matter(ctx, &leg->attributes, NULL);
            found |= leg->name.type != TNIO_NULL ? TNIO_HOLDS_LEG_NAMES : 0;
        }
    }
    /* A state without a path gets this one back from the formats that need one. */
    bool has_usual_path = object_kind(self) == TNIO_MPS && strcmp(self->path, "/psi") == 0;
    /* On a lone tensor, ITensor's tags and primes are all that tells its legs apart. */
    matter |= !self->chain;
    *routine = (matter ? 0 : TNIO_HOLDS_ATTRIBUTES) | (has_usual_path ? TNIO_HOLDS_PATHS : 0) |
               (self->chain && !has_telling_names(self->chain) ? TNIO_HOLDS_LEG_NAMES : 0);
    return found | (attributes ? TNIO_HOLDS_ATTRIBUTES : 0);
}

/* Whether a leg that is not a chain's physical one has a basis. Other libraries have none there. */
static bool has_stray_basis(object *self) {
    bool found = false;
    for (int64_t i = 0; i < object_num_sites(self); i++) {
        const pattern *structure = (*object_part(self, i))->pattern;
        for (int64_t axis = 0; axis < structure->rank; axis++) {
            found |= structure->legs[axis]->basis &&
                     !(self->chain && is_physical(chain_site(self->chain, i)->roles[axis]));
        }
    }
    return found;
}

static tnio_status note_dropped(shaping *step, object *fitted, uint32_t dropped, tnio_error **err) {
    static const struct {
        uint32_t bit;
        const char *name;
    } extras[] = {{TNIO_HOLDS_PATHS, "the object's path"},
                  {TNIO_HOLDS_ATTRIBUTES, "attributes"},
                  {TNIO_HOLDS_LEG_NAMES, "the names of legs"},
                  {TNIO_HOLDS_DISPLAY_NAMES, "the display names of symmetries"},
                  {TNIO_HOLDS_CHARGE_NAMES, "the names of charges"},
                  {TNIO_HOLDS_FERMION_COUNTS, "which charges count fermions"},
                  {TNIO_HOLDS_BASES, "the bases of legs that are no sites"}};
    SCOPED_BUFFER(list);
    SCOPED_BUFFER(basis);
    const tnio_chain *chain = fitted->chain;
    bool are_sites_implied = false;
    if (step->holds != UINT32_MAX && !(step->needs & TNIO_NEEDS_DENSE) && has_stray_basis(fitted)) {
        dropped |= TNIO_HOLDS_BASES;
    }
    if (chain && !(step->holds & TNIO_HOLDS_BASES) && !(step->needs & TNIO_NEEDS_DENSE)) {
        TRY(find_lost_basis(step, chain, &basis, &are_sites_implied, err));
    }
    /* The values of such charges say what they count. */
    if (are_sites_implied) {
        dropped &= ~(uint32_t)(TNIO_HOLDS_CHARGE_NAMES | TNIO_HOLDS_FERMION_COUNTS);
    }
    for (int64_t i = 0; i < COUNT_OF(extras); i++) {
        if (dropped & extras[i].bit) {
            buffer_printf(&list, "%s%s", list.size ? ", " : "", extras[i].name);
        }
    }
    buffer_printf(&list, "%s%s", list.size && basis.size ? ", " : "", buffer_text(&basis));
    return dropped || basis.size ? shaping_note(step, err, "dropped, as %s cannot hold them: %s",
                                                step->target, buffer_text(&list))
                                 : TNIO_OK;
}

static tnio_status reshape(shaping *step, const object *source, object *out, tnio_error **err) {
    TRY(object_copy(source, out, err));
    switch (out->class) {
    case OBJECT_CHAIN:
        return shape_chain(step, out->chain, err);
    case OBJECT_NETWORK:
        return shape_network(step, out->network, err);
    case OBJECT_TENSOR:
        break;
    }
    return shape_tensor(step, &out->tensor, err);
}

/* The first of the format's types that holds `from`, else the most precise one of its class. */
static tnio_status choose_scalar(const fitting *self, const tnio_scalar_type *from,
                                 const tnio_scalar_type **out, tnio_error **err) {
    *out = is_listed(self->can.scalars, from->id) ? from : NULL;
    const tnio_scalar_type *nearest = NULL;
    for (const char *const *id = self->can.scalars; !*out && id && *id; id++) {
        const tnio_scalar_type *candidate = NULL;
        TRY(registry_find_id(self->job->ctx, TNIO_SCALAR_INTERFACE, *id, (const void **)&candidate,
                             err));
        *out = scalar_holds(candidate, from) ? candidate : NULL;
        if (candidate->number_class >= from->number_class &&
            (!nearest || candidate->precision > nearest->precision)) {
            nearest = candidate;
        }
    }
    *out = *out ? *out : nearest;
    return *out ? TNIO_OK
                : FAIL(err, TNIO_ERR_UNSUPPORTED, "%s cannot hold %s numbers", self->target,
                       from->id);
}

static tnio_status check_cast(const fitting *self, shaping *step, const tnio_scalar_type *from,
                              const tnio_scalar_type *to, tnio_error **err) {
    if (!scalar_holds(to, from) && !job_flag(self->job, "lossy")) {
        return FAIL(err, TNIO_ERR_LOSSY,
                    "%s cannot hold every %s number exactly; allow the cast with --lossy (the "
                    "option lossy=true)",
                    to->id, from->id);
    }
    if (from->number_class == TNIO_COMPLEX && to->number_class != TNIO_COMPLEX) {
        return shaping_note(step, err, "imaginary parts are dropped");
    }
    bool is_unasked = !self->scalar && !(step->needs & TNIO_NEEDS_DENSE);
    return is_unasked ? shaping_note(step, err, "%s numbers are written as %s", from->id, to->id)
                      : TNIO_OK;
}

/* `checked` holds the casts that were noted already. */
static tnio_status fit_scalar(const fitting *self, shaping *step, const tnio_scalar_type *wanted,
                              tnio_value *checked, tnio_tensor **slot, tnio_error **err) {
    const tnio_scalar_type *from = (*slot)->scalar;
    const tnio_scalar_type *to = NULL;
    TRY(choose_scalar(self, wanted ? wanted : from, &to, err));
    if (strcmp(to->id, from->id) == 0) {
        return TNIO_OK;
    }
    if (!same_text(text_member(checked, from->id), to->id)) {
        TRY(put_text(checked, from->id, to->id, err));
        TRY(check_cast(self, step, from, to, err));
    }
    tnio_tensor *cast = NULL;
    TRY(cast_tensor(*slot, to, &cast, err));
    shaping_replace(step, slot, cast);
    return TNIO_OK;
}

static tnio_status fit_scalars(const fitting *self, shaping *step, object *fitted,
                               tnio_error **err) {
    const tnio_scalar_type *common = self->scalar;
    if (!common && fitted->chain && (step->needs & TNIO_NEEDS_ONE_SCALAR)) {
        TRY(chain_scalar(fitted->chain, &common, err));
    }
    SCOPED(value, checked);
    TRY(tnio_value_new(&checked, err));
    for (int64_t i = 0; i < object_num_parts(fitted); i++) {
        /* Weights keep their own type, usually a real one, if the format has it. */
        const tnio_scalar_type *wanted = i < object_num_sites(fitted) ? common : NULL;
        if (*object_part(fitted, i)) {
            TRY(fit_scalar(self, step, wanted, checked, object_part(fitted, i), err));
        }
    }
    return TNIO_OK;
}

/* Sets `*why` if the format needs the symmetry restricted. */
static tnio_status explain_restriction(const fitting *self, const tnio_symmetry *symmetry,
                                       tnio_error **why, tnio_error **err) {
    if (!has_plain_charges(symmetry) && check_symmetry(self, symmetry, why) == TNIO_OK &&
        (self->can.needs & TNIO_NEEDS_DENSE)) {
        tnio_error_set(why, TNIO_ERR_UNSUPPORTED, "it needs full arrays");
    }
    TRY_MEMORY(tnio_error_status(*why) != TNIO_ERR_MEMORY, err);
    return TNIO_OK;
}

/* The object as the user's options describe it, with a symmetry that the format holds. */
static tnio_status prepare(const fitting *self, shaping *step, object *source, object *out,
                           tnio_error **err) {
    const tnio_symmetry *symmetry = object_symmetry(source);
    TRY(object_check_plugins(source, err));
    TRY(copy_holdable(self, step, source, out, err));
    SCOPED(error, refusal);
    TRY(explain_restriction(self, symmetry, &refusal, err));
    bool is_asked = job_yielding_option(self->job, "symmetry");
    tnio_status status = apply_options(step, refusal && !is_asked, out, err);
    if (status == TNIO_OK && is_asked) {
        /* The user may ask for more symmetry than the format holds. */
        error_clear(&refusal);
        TRY(explain_restriction(self, object_symmetry(out), &refusal, err));
        status = refusal ? restrict_object(step, NULL, out, err) : TNIO_OK;
    }
    if (status != TNIO_OK) {
        bool tells_why = refusal && !is_asked && status != TNIO_ERR_LOSSY &&
                         status != TNIO_ERR_OPTION && !(self->can.needs & TNIO_NEEDS_DENSE);
        return tnio_error_prefix(err, tells_why ? tnio_error_message(refusal) : NULL);
    }
    return check_symmetry(self, object_symmetry(out), err);
}

static bool has_all_weights(const tnio_chain *chain) {
    bool has_all = chain_length(chain) > 1;
    for (int64_t bond = 1; bond < chain_length(chain); bond++) {
        has_all &= tnio_chain_weights(chain, bond) != NULL;
    }
    return has_all;
}

static tnio_status take_plugin_steps(shaping *step, object *fitted, tnio_error **err) {
    for (const char *const *id = step->steps; fitted->chain && id && *id; id++) {
        if (*id == step->early_step && has_all_weights(fitted->chain)) {
            continue;
        }
        SCOPED(chain, result);
        TRY(shaping_call(step, *id, fitted->chain, &result, err));
        if (result != fitted->chain) {
            TRY(reshape(step, &(object){fitted->path, OBJECT_CHAIN, .chain = result}, fitted, err));
        }
    }
    return TNIO_OK;
}

/* States without names are read in the standard order, so they are written in it. Spins that keep
 * their charges, or had none, stay: the reverse order is in use for them too. */
static void choose_unnamed_order(shaping *step, const object *original, const object *source) {
    if ((step->holds & TNIO_HOLDS_BASES) || (step->needs & TNIO_NEEDS_DENSE) || step->order_basis ||
        step->order_states || tnio_job_option(step->job, "basis")) {
        return;
    }
    bool has_lost_charges =
        object_symmetry(original)->num_kinds > 0 && object_symmetry(source)->num_kinds == 0;
    step->order_states = has_lost_charges ? order_dense_states : order_tied_fermions;
}

static tnio_status fit_object(fitting *self, object *original, tnio_document *target,
                              tnio_error **err) {
    shaping step = {
        .job = self->job,
        .path = original->path,
        .target = self->target,
        .holds = self->can.holds,
        .needs = self->can.needs,
        .scalar = self->scalar,
        .named_sites =
            self->can.named_sites && self->job->format ? self->can.named_sites(self->job) : NULL,
        .can_name_sites = self->can.named_sites != NULL,
        .steps = self->can.steps,
        .has_company = self->num_states > 1,
        .order_basis = tnio_job_option(self->job, "basis") ? NULL : self->can.order_basis,
        .order_states = self->can.order_states};
    SCOPED_OBJECT(relabelled);
    object *source = &relabelled;
    TRY(note_weights_apart(self->job, object_attributes(original), err));
    TRY(prepare(self, &step, original, source, err));
    choose_unnamed_order(&step, original, source);
    self->took_member |= step.took_member;
    self->has_imposed |= step.has_imposed;
    uint32_t routine = 0;
    uint32_t extras = object_extras(source, &routine);
    if (tnio_value_count(&target->attributes) > 0) {
        extras |= TNIO_HOLDS_ATTRIBUTES;
        routine &= ~(uint32_t)TNIO_HOLDS_ATTRIBUTES;
    }
    /* Numbers without any of these are what a dense export is for. */
    uint32_t dropped = self->can.needs & TNIO_NEEDS_DENSE ? 0 : extras & ~self->can.holds;
    SCOPED_OBJECT(fitted);
    if (self->can.prefers && !self->is_foreign && !dropped) {
        step.is_trial = true;
        TRY(reshape(&step, source, &fitted, err));
        step.is_trial = false;
    }
    if (self->is_foreign || dropped || step.changed) {
        step.preferred = self->can.prefers & ~(step.needs | (step.needs & ORDERS ? ORDERS : 0U));
        step.needs |= step.preferred;
    }
    TRY(reshape(&step, source, &fitted, err));
    TRY(take_plugin_steps(&step, &fitted, err));
    TRY(fit_scalars(self, &step, &fitted, err));
    if (fitted.chain && (step.needs & TNIO_NEEDS_TRUE_FORM)) {
        TRY(test_form(&step, fitted.chain, err));
    }
    TRY(note_dropped(&step, &fitted, dropped & ~routine, err));
    return document_add(target, fitted, err);
}

static tnio_status read_requests(fitting *self, tnio_error **err) {
    const char *order = tnio_job_option(self->job, "order");
    const char *scalar = tnio_job_option(self->job, "scalar");
    uint32_t wanted = !order                      ? 0
                      : strcmp(order, "row") == 0 ? TNIO_NEEDS_ROW_MAJOR
                                                  : TNIO_NEEDS_COLUMN_MAJOR;
    REQUIRE((self->can.needs & ORDERS) != ORDERS, err, "%s needs both memory orders", self->target);
    self->can.needs |= wanted;
    if ((self->can.needs & ORDERS) == ORDERS) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s cannot hold %s-major blocks", self->target,
                    order);
    }
    if (scalar) {
        TRY(registry_find_option(self->job->ctx, TNIO_SCALAR_INTERFACE, scalar,
                                 (const void **)&self->scalar, err));
        if (!is_listed(self->can.scalars, self->scalar->id)) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s cannot hold %s numbers", self->target,
                        self->scalar->id);
        }
    }
    return TNIO_OK;
}

/* One that is given and does nothing without the option "symmetry", or NULL. */
static const char *find_dependent_option(const tnio_job *job) {
    return job_yielding_option(job, "multiplets")            ? "multiplets"
           : job_yielding_option(job, "site_kinds")          ? "site_kinds"
           : tnio_value_get(&job->settings, "option_gauges") ? GAUGE_PREFIX "KIND"
                                                             : NULL;
}

bool asks_to_reshape(const tnio_job *job) {
    return find_dependent_option(job) || tnio_job_option(job, "order") ||
           tnio_job_option(job, "scalar") || tnio_job_option(job, "basis") ||
           job_yielding_option(job, "symmetry") || job_yielding_option(job, "member") ||
           changes_charges(job);
}

/* For a format that holds one object. */
static tnio_status select_main(const fitting *self, const tnio_document *whole, tnio_document **out,
                               tnio_error **err) {
    const object *chosen = NULL;
    TRY_AT(document_find(whole, NULL, &chosen, err), err, "%s holds one object", self->target);
    int64_t others = document_length(whole) - 1;
    if (others > 0) {
        const object *first = document_object(whole, chosen == document_object(whole, 0));
        TRY(job_note(self->job, err, "%s holds one object, so all but %s are dropped: %s%s",
                     self->target, chosen->path, first->path, others > 1 ? " and more" : ""));
    }
    return document_select(whole, others > 0 ? chosen->path : NULL, out, err);
}

/* A mask of all bits was written before the later ones had a meaning, so it declares none of them.
 */
static uint32_t declared_holds(uint32_t holds) {
    return holds >> 31 ? holds & (2 * TNIO_HOLDS_FERMION_COUNTS - 1) : holds;
}

tnio_status check_native_kinds(const tnio_format *format, const tnio_document *document,
                               tnio_error **err) {
    for (int64_t i = 0; i < document_length(document); i++) {
        const object *one = document_object(document, i);
        if (one->network && !(format->flags & TNIO_FORMAT_HOLDS_NETWORKS)) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s%s%s cannot hold %s",
                        one->path[1] ? one->path : "", one->path[1] ? ": " : "", format->id,
                        object_phrase(one));
        }
    }
    return TNIO_OK;
}

tnio_status document_fit(tnio_job *job, const tnio_document *self,
                         const tnio_capabilities *capabilities, bool is_foreign,
                         tnio_document **out, tnio_error **err) {
    fitting state = {.job = job,
                     .can = {.holds = UINT32_MAX},
                     .target = job->format ? job->format->id : "the target",
                     .is_foreign = is_foreign};
    if (capabilities) {
        memcpy(&state.can, capabilities,
               (size_t)min_i64(capabilities->struct_size, sizeof state.can));
    }
    if (job->format && capabilities) {
        state.can.holds = declared_holds(state.can.holds);
    } else if (job->format) {
        TRY(check_native_kinds(job->format, self, err));
    }
    TRY(read_requests(&state, err));
    if (find_dependent_option(job) && !job_yielding_option(job, "symmetry")) {
        return FAIL(err, TNIO_ERR_OPTION, "in a save, the option %s needs the option symmetry",
                    find_dependent_option(job));
    }
    if (!capabilities && !asks_to_reshape(job)) {
        return document_select(self, NULL, out, err);
    }
    SCOPED(document, selected);
    if (!(state.can.holds & TNIO_HOLDS_MANY_OBJECTS)) {
        TRY(select_main(&state, self, &selected, err));
        self = selected;
    }
    if ((state.can.holds & TNIO_HOLDS_MPS) && capabilities) {
        tnio_job_advise(job, tnio_private_suggest_chain(self));
    }
    SCOPED(document, fitted);
    TRY(document_new_like(self, &fitted, err));
    for (int64_t i = 0; i < document_length(self); i++) {
        state.num_states += object_kind(document_object(self, i)) == TNIO_MPS;
    }
    for (int64_t i = 0; i < document_length(self); i++) {
        if ((state.can.holds & TNIO_HOLDS_ARRAYS) && tnio_document_is_array(self, i) &&
            (capabilities || document_length(self) > 1)) {
            TRY(document_add(fitted, *document_object(self, i), err));
        } else if (fit_object(&state, document_object(self, i), fitted, err) != TNIO_OK) {
            const char *path = document_object(self, i)->path;
            return tnio_error_prefix(
                err, path[1] && tnio_error_status(*err) != TNIO_ERR_LOSSY ? path : NULL);
        }
    }
    if ((job_yielding_option(job, "multiplets") || job_yielding_option(job, "site_kinds")) &&
        !state.has_imposed) {
        return FAIL(err, TNIO_ERR_OPTION, "%s: no state is given a symmetry that it lacks",
                    find_dependent_option(job));
    }
    if (job_yielding_option(job, "member") && !state.took_member) {
        return FAIL(err, TNIO_ERR_OPTION, "member: there is no state that is a multiplet");
    }
    *out = TAKE(fitted);
    return TNIO_OK;
}

bool comes_from_afar(const tnio_document *self, const tnio_format *target) {
    return self->format && self->format->capabilities && strcmp(self->format->id, target->id) != 0;
}
