"""What numba kernels are compiled with and run on."""
