"""Bodies for the stand-ins, one file for each IDA module, over the program in `program.py`.

They do what we understand IDA to do. So they check our logic, and prove nothing about IDA.
"""
