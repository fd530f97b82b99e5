/* Writes deflated members, several at once. It is a queue of tasks, and follows its rules. */
#pragma once

#include "plugins/formats/npz/zip/framing.h"
#include "plugins/formats/npz/zip/writer.h"

typedef struct zip_packer zip_packer;

/* It appends each member's entry to `directory`. */
tnio_status zip_packer_new(tnio_job *job, tnio_output *output, buffer *directory, zip_packer **out,
                           tnio_error **err);
/* `entry` has its name and size. */
tnio_status zip_packer_add(zip_packer *self, zip_entry entry, zip_content content,
                           tnio_error **err);
/* Writes the rest and frees `self`. Call it even if `*err` is set. */
tnio_status zip_packer_end(zip_packer *self, tnio_error **err);
