"""FastAPI as tutorials write it (`plain`), and without the thread pool and the garbage collector's scans (`tuned`)."""

import gc
import os

from fastapi import FastAPI
from network import outputs
from pydantic import BaseModel


class Question(BaseModel):
    inputs: list[list[float]]


class Reply(BaseModel):
    outputs: list[list[float]]


plain, tuned = FastAPI(), FastAPI()


@plain.post("/predict")
def in_a_thread(question: Question):
    return {"outputs": outputs(question.inputs).tolist()}


@tuned.post("/predict")
async def on_the_loop(question: Question) -> Reply:
    return {"outputs": outputs(question.inputs).tolist()}


if os.environ.get("FREEZE"):
    gc.freeze()
