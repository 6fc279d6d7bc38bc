"""Fitted estimators as ONNX graphs: by `export`, or within a pipeline that skl2onnx converts."""
