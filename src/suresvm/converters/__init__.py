"""Models to and from other programs' formats: ONNX and LIBSVM."""
