/* The wiring of a network, which a rank may know only in part. A description refuses edges without
 * ends, so the wiring travels as further keys of the parts' objects. */
#pragma once

#include "modules/mpi/team.h"

/* A network without edges or nodes that has all else of `network`. */
tnio_status graph_new_frame(const tnio_network *network, tnio_network **out, tnio_error **err);

/* These put the keys into the map `out`. */
tnio_status graph_describe_edges(const tnio_network *network, tnio_value *out, tnio_error **err);
tnio_status graph_describe_node(const tnio_network *network, int64_t node, tnio_value *out,
                                tnio_error **err);
tnio_status graph_describe_weights(const tnio_network *network, int64_t edge, tnio_value *out,
                                   tnio_error **err);

/* These add what such keys stand for. */
tnio_status graph_add_edges(tnio_network *network, const tnio_value *keys, tnio_error **err);
tnio_status graph_add_node(tnio_network *network, const tnio_value *keys, tnio_tensor *tensor,
                           tnio_error **err);
tnio_status graph_add_weights(tnio_network *network, int64_t edge, const tnio_value *keys,
                              tnio_tensor *weights, tnio_error **err);

/* TNIO_ERR_MISMATCH unless this end of an edge fits another of its ends. */
tnio_status graph_check_end(const tnio_network *network, tnio_end end, const char *path,
                            tnio_error **err);
