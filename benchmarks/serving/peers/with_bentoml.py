"""BentoML with an `async` method, two workers, and neither metrics nor an access log."""

import gc

import bentoml


@bentoml.service(workers=2, metrics={"enabled": False}, logging={"access": {"enabled": False}})
class Service:
    def __init__(self):
        from network import outputs  # in the workers alone, so that the supervisor is spared torch

        self.outputs = outputs
        gc.freeze()

    @bentoml.api
    async def predict(self, inputs: list[list[float]]) -> dict:
        return {"outputs": self.outputs(inputs).tolist()}
