! Saves a U(1) tensor from column-major blocks, and reads a block back. Indices in tnio start at 0.
program save_and_load
  use, intrinsic :: iso_fortran_env, only: error_unit
  use tnio_calls
  implicit none

  integer, parameter :: i8 = c_int64_t
  ! Lent blocks must be targets, so that no temporary copy is passed.
  real(c_double), target :: down(1, 1) = 0.5d0, loaded(2, 3) = 0
  real(c_double), target :: up(2, 3) = reshape([11, 21, 12, 22, 13, 23], [2, 3])
  type(c_ptr) :: ctx, u1, legs(2), tensor, saved, opened, rho, err = c_null_ptr
  character(4096) :: argument = "rho.tnio"
  character(:), allocatable :: path
  integer(c_int32_t) :: status

  if (command_argument_count() > 0) call get_command_argument(1, argument)
  path = trim(argument)//c_null_char

  ! After an error the later calls do nothing, so one check is enough.
  status = tnio_context_new(c_null_ptr, ctx, err)
  status = tnio_symmetry_parse(ctx, "U1"//c_null_char, u1, err)
  status = tnio_leg_new(u1, TNIO_OUT, 2_i8, [-1_i8, 1_i8], [1_i8, 2_i8], legs(1), err)
  status = tnio_leg_new(u1, TNIO_IN, 2_i8, [-1_i8, 1_i8], [1_i8, 3_i8], legs(2), err)
  status = tnio_tensor_new(u1, "f64"//c_null_char, TNIO_COLUMN_MAJOR, 2_i8, legs, c_null_ptr, &
                           tensor, err)
  status = tnio_tensor_set_block(tensor, 0_i8, c_loc(down), c_sizeof(down), err)
  status = tnio_tensor_set_block(tensor, 1_i8, c_loc(up), c_sizeof(up), err)
  status = tnio_document_new(ctx, saved, err)
  status = tnio_document_add_tensor(saved, "/rho"//c_null_char, tensor, err)
  status = tnio_save(saved, path, c_null_ptr, err)

  ! The block arrives column-major, whatever order the file has.
  status = tnio_open(ctx, path, c_null_ptr, opened, err)
  rho = tnio_document_tensor(opened, "/rho"//c_null_char, err)
  status = tnio_tensor_read_block(rho, 1_i8, TNIO_COLUMN_MAJOR, c_loc(loaded), c_sizeof(loaded), err)

  call tnio_document_free(opened)
  call tnio_document_free(saved)
  call tnio_tensor_free(tensor)
  call tnio_leg_free(legs(1))
  call tnio_leg_free(legs(2))
  call tnio_symmetry_free(u1)
  call tnio_context_free(ctx)
  if (status /= 0) then
    write (error_unit, '(a)') message_of(err)
    call tnio_error_free(err)
    stop 1
  end if
  print '(a, 3f5.1)', "the block's first row:", loaded(1, :)
end program
