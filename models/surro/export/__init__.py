"""A model written out for other runtimes: TorchScript, ONNX and C."""
