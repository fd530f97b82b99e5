/* The contracts of the vtables that the core defines. */
#include "core/context/library.h"

/* These sizes and offsets are the ABI. */
#if UINTPTR_MAX == UINT64_MAX
_Static_assert(sizeof(tnio_vtable) == 40 && offsetof(tnio_plugin, core) == 32, "");
_Static_assert(offsetof(tnio_sector_kind, parse) == 136, "");
_Static_assert(offsetof(tnio_scalar_type, from_integers) == 88, "");
_Static_assert(offsetof(tnio_format, around_fork) == 96, "");
_Static_assert(offsetof(tnio_capabilities, kinds) == 24 && offsetof(tnio_option, help) == 32, "");
_Static_assert(offsetof(tnio_reader, release) == 32, "");
#endif

static const char *check_sector_kind(const void *vtable) {
    const tnio_sector_kind *kind = vtable;
    if (!kind->dual) {
        return "it lacks the required callback \"dual\"";
    }
    if (!kind->add == !kind->fuse) {
        return "it needs exactly one of the callbacks \"add\" and \"fuse\"";
    }
    if (kind->gauges && !kind->gauges[0]) {
        return "its list of gauges is empty; use NULL if it has none";
    }
    return in_range(kind->num_params, 65) ? NULL : "num_params must be from 0 to 64";
}

static const char *check_coupling(const void *vtable) {
    const tnio_coupling *coupling = vtable;
    if (!coupling->alias) {
        return "its alias must be the id of the sector kind that it serves";
    }
    if (coupling->gauges && !coupling->gauges[0]) {
        return "its list of gauges is empty; use NULL if its kind has none";
    }
    return !coupling->charge == !coupling->weights
               ? NULL
               : "it needs both of the callbacks \"charge\" and \"weights\", or neither";
}

static const char *check_scalar_type(const void *vtable) {
    const tnio_scalar_type *type = vtable;
    if (!type->to_pairs || !type->from_pairs) {
        return "it lacks the required callback \"to_pairs\" or \"from_pairs\"";
    }
    if (type->size < 1 || type->size > 1024 || type->swap_unit < 1 ||
        type->size % type->swap_unit != 0) {
        return "its size must be from 1 to 1024, and a multiple of swap_unit";
    }
    bool has_class = type->number_class >= TNIO_SIGNED && type->number_class <= TNIO_COMPLEX;
    return has_class && type->precision > 0 ? NULL : "it lacks a number_class or a precision";
}

static const char *check_declared(const tnio_capabilities *capabilities,
                                  const tnio_option *const *options) {
    if (capabilities && !HAS_MEMBER(capabilities, tnio_capabilities, kinds)) {
        return "its capabilities lack their struct_size";
    }
    for (const tnio_option *const *option = options; option && *option; option++) {
        if (!HAS_MEMBER(*option, tnio_option, help) || !(*option)->name || !(*option)->values) {
            return "one of its options lacks its struct_size, name or values";
        }
    }
    return NULL;
}

static const char *check_format(const void *vtable) {
    const tnio_format *format = vtable;
    if (!format->open && !format->save) {
        return "it has neither of the callbacks \"open\" and \"save\"";
    }
    if (format->open && !format->probe && !format->signatures) {
        return "it needs signatures or the callback \"probe\" to recognise its files";
    }
    if (format->save_share && (!format->save || format->capabilities)) {
        return "only a native format that has \"save\" may have \"save_share\"";
    }
    return check_declared(format->capabilities, format->options);
}

static const char *check_peer(const void *vtable) {
    const tnio_peer *peer = vtable;
    return peer->capabilities && peer->export_object && peer->import_object
               ? check_declared(peer->capabilities, peer->options)
               : "it needs capabilities, and the callbacks \"export_object\" and \"import_object\"";
}

static const char *check_step(const void *vtable) {
    return ((const tnio_step *)vtable)->apply ? NULL : "it lacks the required callback \"apply\"";
}

static const char *check_attribute(const void *vtable) {
    const tnio_attribute *attribute = vtable;
    return attribute->is_routine ? NULL : "it lacks is_routine";
}

tnio_status vtable_adopt(const tnio_vtable *vtable, tnio_vtable **copy, tnio_error **err) {
    static const struct {
        const char *interface;
        size_t size;
        const char *(*check)(const void *vtable);
    } known[] = {{TNIO_SECTOR_INTERFACE, sizeof(tnio_sector_kind), check_sector_kind},
                 {TNIO_COUPLING_INTERFACE, sizeof(tnio_coupling), check_coupling},
                 {TNIO_SCALAR_INTERFACE, sizeof(tnio_scalar_type), check_scalar_type},
                 {TNIO_FORMAT_INTERFACE, sizeof(tnio_format), check_format},
                 {TNIO_STEP_INTERFACE, sizeof(tnio_step), check_step},
                 {TNIO_PEER_INTERFACE, sizeof(tnio_peer), check_peer},
                 {TNIO_ATTRIBUTE_INTERFACE, sizeof(tnio_attribute), check_attribute}};
    *copy = NULL;
    for (int64_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(vtable->interface, known[i].interface) != 0) {
            continue;
        }
        SCOPED_ARRAY(tnio_vtable, adopted);
        adopted = allocate_array(1, (int64_t)known[i].size);
        TRY_MEMORY(adopted, err);
        memcpy(adopted, vtable, (size_t)min_i64(vtable->struct_size, (int64_t)known[i].size));
        const char *reason = known[i].check(adopted);
        if (reason) {
            return FAIL(err, TNIO_ERR_PLUGIN, "\"%s\" is broken: %s", vtable->id, reason);
        }
        *copy = TAKE(adopted);
    }
    return TNIO_OK;
}
