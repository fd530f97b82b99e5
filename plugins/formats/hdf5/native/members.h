/* What a save must know about the HDF5 file that it replaces. */
#ifndef TNIO_HDF5_MEMBERS_H
#define TNIO_HDF5_MEMBERS_H

#include "plugins/formats/hdf5/common/survey.h"

/* TNIO_ERR_BUSY if libhdf5 has the file open for writing. Unlike a lock, its mark in the file shows
 * on every node, and with HDF5_USE_FILE_LOCKING=FALSE. */
tnio_status h5_check_closed(tnio_input *input, tnio_error **err);
/* For tnio_format.list_members: paths, and attributes as "path@name". An object of any dialect is
 * one member, and whatever a user has added to its group another. */
tnio_status h5_list_members(tnio_job *job, tnio_input *input, tnio_value *names, tnio_error **err);
/* Refuses if a user has put something among the objects of this native document. Needs a session.
 */
tnio_status h5_check_no_additions(const h5_file *file, hid_t document, tnio_error **err);

#endif
