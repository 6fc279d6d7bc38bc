"""A model as an ONNX graph of standard operators, in float64. See docs/reference/onnx.md.

The modules follow the route of `Model`: `inputs`, `scalings`, `kernels`, `decoders`, `members` and
`answers`. They are written in the arithmetic of `tensor` and `loops`.
"""

from suresvm.runtime.imports import require

require("onnx", extra="onnx")
