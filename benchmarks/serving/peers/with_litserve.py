"""LitServe with its ZeroMQ queue, two workers and orjson."""

import gc
import sys

import litserve
import orjson
from fastapi import Response


class Api(litserve.LitAPI):
    def setup(self, device):
        from network import outputs  # in the workers alone, so that the front end is spared torch

        self.outputs = outputs
        gc.freeze()

    def decode_request(self, request):
        return request["inputs"]

    def predict(self, x):
        return self.outputs(x).tolist()

    def encode_response(self, output):
        return Response(orjson.dumps({"outputs": output}), media_type="application/json")


if __name__ == "__main__":
    server = litserve.LitServer(Api(), accelerator="cpu", workers_per_device=2, fast_queue=True)
    server.run(host="127.0.0.1", port=int(sys.argv[1]), log_level="warning", generate_client_file=False)
