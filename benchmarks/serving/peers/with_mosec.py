"""mosec, whose front end is in Rust, with two workers; `BATCH` makes it gather that many requests for up to 1 ms."""

import gc
import os
from itertools import islice

import mosec
import orjson
from network import outputs


class Single(mosec.Worker):
    def deserialize(self, data):
        return orjson.loads(data)["inputs"]

    def forward(self, data):
        return outputs(data).tolist()

    def serialize(self, data):
        return orjson.dumps({"outputs": data})


class Batched(Single):
    def forward(self, data):
        answers = iter(super().forward([row for rows in data for row in rows]))
        return [list(islice(answers, len(rows))) for rows in data]


gc.freeze()

if __name__ == "__main__":
    server = mosec.Server()
    if batch := int(os.environ.get("BATCH", 0)):
        server.append_worker(Batched, num=2, max_batch_size=batch, max_wait_time=1)
    else:
        server.append_worker(Single, num=2)
    server.run()
