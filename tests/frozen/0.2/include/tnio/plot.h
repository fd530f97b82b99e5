/* The module `plot`: pictures of tensors, chains and networks, as SVG (docs/guides/plot.md). Link
 * libtnio_plot.
 *
 * A picture has no scripts, style sheets or ids, so it can be put inside a web page. Its size is
 * bounded, whatever the object's. `title` is any text, or NULL. tnio_free `*out`.
 *
 * The rules of tnio.h apply. Objects are only read. `options` gives callbacks. */
#ifndef TNIO_PLOT_H
#define TNIO_PLOT_H

#include <tnio/tnio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The tensor as a matrix, its blocks grouped by sector and shaded by norm. */
TNIO_API tnio_status tnio_plot_tensor(const tnio_tensor *self, const char *title,
                                      const tnio_options *options, char **out, tnio_error **err);
/* Bond dimensions by sector, and the entanglement entropy or the reason why there is none. */
TNIO_API tnio_status tnio_plot_chain(const tnio_chain *self, const char *title,
                                     const tnio_options *options, char **out, tnio_error **err);
/* The graph with its bond dimensions, at the attribute "positions" if it has that. It reads no
 * numbers. */
TNIO_API tnio_status tnio_plot_network(const tnio_network *self, const char *title,
                                       const tnio_options *options, char **out, tnio_error **err);

#ifdef __cplusplus
}
#endif
#endif
