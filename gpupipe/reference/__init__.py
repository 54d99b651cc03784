"""The four stages in plain NumPy, with no meshlets and no culling: the kernels' oracle.

Arrays keep x, y and z on their first axis, so that `v[0]` reads as `v.x` does in the kernels.
Whatever decides a depth or an id is written out step by step, in the kernels' order.
"""
