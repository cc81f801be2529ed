"""Decorators for functions that kernels call. They are compiled and cached with their caller."""

from numba.extending import register_jitable

helper = register_jitable(error_model="numpy", no_cfunc_wrapper=True)
inlined = register_jitable(error_model="numpy", no_cfunc_wrapper=True, forceinline=True)
