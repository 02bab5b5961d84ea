"""What runs inside IDA. It imports only itself, the standard library, `ida_domain` and `ida_*`.

Others use the same IDA between our calls, so nothing is kept from one call to the next. It starts
no thread, never prints, and never catches a BaseException, which is how nexus cancels.
"""
