"""MLServer's runtime for the network. `MLSERVER_*` variables name it, and turn off the worker pool and metrics."""

import gc

from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse
from network import outputs


class Runtime(MLModel):
    async def load(self):
        gc.freeze()
        return True

    async def predict(self, payload):
        y = outputs(NumpyCodec.decode_input(payload.inputs[0])).numpy()
        return InferenceResponse(model_name=self.name, outputs=[NumpyCodec.encode_output("outputs", y)])
