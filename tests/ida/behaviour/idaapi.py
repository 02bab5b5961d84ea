from ida_kernwin import get_kernel_version  # noqa: F401
