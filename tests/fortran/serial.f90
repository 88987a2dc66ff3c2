! What examples/jacobi.f90 must print, computed without hem. Its two partial sums are exact.
program serial
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none
  integer, parameter :: nx = 24, ny = 17
  real(real64) :: u(0:nx+1, 0:ny+1), old(0:nx+1, 0:ny+1), high(nx, ny)
  integer :: step, i, j
  u = 0
  u(0, :) = 100
  do step = 1, 200
    old = u
    do concurrent (i = 1:nx, j = 1:ny)
      u(i, j) = ((old(i-1, j) + old(i+1, j)) + (old(i, j-1) + old(i, j+1)))/4
    end do
  end do
  high = aint(u(1:nx, 1:ny)*2**24)/2**24
  print '(a, f0.15)', 'Mean temperature ', (sum(high) + sum(u(1:nx, 1:ny) - high))/(nx*ny)
end program
