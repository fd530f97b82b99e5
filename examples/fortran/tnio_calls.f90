! The calls of tnio.h that the example needs. A handle is a c_ptr, passed by value; `out` and `err`
! are passed by reference. Calls that can fail return a status.
module tnio_calls
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int32_t), parameter :: TNIO_OUT = 1, TNIO_IN = 2, TNIO_COLUMN_MAJOR = 2

  abstract interface
    subroutine release(self) bind(c)
      import
      type(c_ptr), value :: self
    end subroutine
  end interface
  procedure(release), bind(c) :: tnio_context_free, tnio_symmetry_free, tnio_leg_free, &
    tnio_tensor_free, tnio_document_free, tnio_error_free

  interface
    integer(c_int32_t) function tnio_context_new(config, out, err) bind(c)
      import
      type(c_ptr), value :: config
      type(c_ptr) :: out, err
    end function

    integer(c_int32_t) function tnio_symmetry_parse(ctx, text, out, err) bind(c)
      import
      type(c_ptr), value :: ctx
      character(kind=c_char) :: text(*)
      type(c_ptr) :: out, err
    end function

    integer(c_int32_t) function tnio_leg_new(symmetry, direction, num_sectors, labels, dims, out, &
                                             err) bind(c)
      import
      type(c_ptr), value :: symmetry
      integer(c_int32_t), value :: direction
      integer(c_int64_t), value :: num_sectors
      integer(c_int64_t) :: labels(*), dims(*)
      type(c_ptr) :: out, err
    end function

    integer(c_int32_t) function tnio_tensor_new(symmetry, scalar, order, rank, legs, flux, out, &
                                                err) bind(c)
      import
      type(c_ptr), value :: symmetry, flux
      character(kind=c_char) :: scalar(*)
      integer(c_int32_t), value :: order
      integer(c_int64_t), value :: rank
      type(c_ptr) :: legs(*), out, err
    end function

    integer(c_int32_t) function tnio_tensor_set_block(self, block, data, size, err) bind(c)
      import
      type(c_ptr), value :: self, data
      integer(c_int64_t), value :: block, size
      type(c_ptr) :: err
    end function

    integer(c_int32_t) function tnio_tensor_read_block(self, block, order, data, size, err) bind(c)
      import
      type(c_ptr), value :: self, data
      integer(c_int64_t), value :: block, size
      integer(c_int32_t), value :: order
      type(c_ptr) :: err
    end function

    integer(c_int32_t) function tnio_document_new(ctx, out, err) bind(c)
      import
      type(c_ptr), value :: ctx
      type(c_ptr) :: out, err
    end function

    integer(c_int32_t) function tnio_document_add_tensor(self, path, tensor, err) bind(c)
      import
      type(c_ptr), value :: self, tensor
      character(kind=c_char) :: path(*)
      type(c_ptr) :: err
    end function

    type(c_ptr) function tnio_document_tensor(self, path, err) bind(c)
      import
      type(c_ptr), value :: self
      character(kind=c_char) :: path(*)
      type(c_ptr) :: err
    end function

    integer(c_int32_t) function tnio_save(document, path, options, err) bind(c)
      import
      type(c_ptr), value :: document, options
      character(kind=c_char) :: path(*)
      type(c_ptr) :: err
    end function

    integer(c_int32_t) function tnio_open(ctx, path, options, out, err) bind(c)
      import
      type(c_ptr), value :: ctx, options
      character(kind=c_char) :: path(*)
      type(c_ptr) :: out, err
    end function

    type(c_ptr) function tnio_error_message(error) bind(c)
      import
      type(c_ptr), value :: error
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  function message_of(error) result(message)
    type(c_ptr), intent(in) :: error
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(tnio_error_message(error), letters, [strlen(tnio_error_message(error))])
    allocate (character(size(letters)) :: message)
    message = transfer(letters, message)
  end function
end module
