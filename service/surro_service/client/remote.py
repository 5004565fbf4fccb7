"""One version of a model on the server, as a function that behaves as the library's `Model` does."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import httpx
import numpy as np
from numpy.typing import NDArray

from surro.arrays import Array
from surro.errors import InvalidInput, SurroError
from surro.model.card import Validation
from surro.model.prediction import Format, Policy, Prediction
from surro.model.rows import as_rows, rows_of_call, shaped_like
from surro_service.client.blocking import Blocking, blocking, finish
from surro_service.client.connection import Connection
from surro_service.client.errors import foreign_answer
from surro_service.client.uploads import READING_SECONDS, form
from surro_service.documents import VersionCard, VersionInterface
from surro_service.prediction import NPY

if TYPE_CHECKING:
    from surro.model.model import Model

BATCH_ROWS = 100_000
BATCH_VALUES = 4 << 20  # in one request, and in its answer: a quarter of what the server takes

Arrays = dict[str, NDArray[Any]]


@dataclass(slots=True, kw_only=True)
class RemotePrediction(Prediction):
    model: str
    version: int
    tolerance_met: bool | None
    """Whether the version met the goal of its training; None when there was none."""


class Superseded(SurroError):
    """The answer came from another version than the one that the rows were arranged for."""


class Version:
    """What a caller needs to know of one version."""

    def __init__(self, interface: VersionInterface) -> None:
        self.name, self.version = interface.model, interface.version
        self.inputs, self.outputs, self.classes = interface.inputs, interface.outputs, interface.classes
        self.columns = self.classes or [output.name for output in self.outputs]  # of an answer
        self.metrics, self.tolerance_met = interface.metrics, interface.tolerance_met

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(column.name for column in side) for side in (self.inputs, self.outputs))
        missed = "; goal missed" if self.tolerance_met is False else ""
        return f"<{type(self).__name__} {self.name} version {self.version}: {inputs} -> {outputs}{missed}>"


class AsyncRemoteModel(Version):
    def __init__(self, connection: Connection, interface: VersionInterface) -> None:
        super().__init__(interface)
        self.interface = interface
        self._connection = connection
        self._path = f"/models/{self.name}/versions/{self.version}"
        self._address = lru_cache(maxsize=8)(connection.address)  # parsing a URL costs a tenth of a small request

    async def __call__(self, /, *x: Any, out_of_domain: Policy = "reject", **named: Any) -> Any:
        """The outputs, or class probabilities: `(rows, columns)`. A lone row gives `(columns,)`, or a number."""
        rows = rows_of_call(x, named, self.inputs)
        return shaped_like(rows, (await self._ask(rows, self.version, out_of_domain))["outputs"])

    async def jacobian(self, /, *x: Any, out_of_domain: Policy = "reject", **named: Any) -> Any:
        """The network's first derivatives in the user's units: `[row][output][input]`, or one row's alone."""
        rows = rows_of_call(x, named, self.inputs)
        return shaped_like(rows, (await self._ask(rows, self.version, out_of_domain, jacobian=True))["jacobian"])

    async def hessian(self, /, *x: Any, out_of_domain: Policy = "reject", **named: Any) -> Any:
        """The network's second derivatives: `[row][output][input][input]`, or one row's alone."""
        rows = rows_of_call(x, named, self.inputs)
        return shaped_like(rows, (await self._ask(rows, self.version, out_of_domain, hessian=True))["hessian"])

    async def predict(
        self,
        x: Any,
        out_of_domain: Policy = "reject",
        *,
        jacobian: bool = False,
        hessian: bool = False,
        interval: float | None = None,
    ) -> RemotePrediction:
        """The outputs with all that goes with them, each with a first axis for the rows."""
        return await self.predict_as(self.version, x, out_of_domain, jacobian, hessian, interval)

    async def predict_as(
        self, version: int | None, x: Any, policy: Policy, jacobian: bool, hessian: bool, interval: float | None
    ) -> RemotePrediction:
        """With no `version`, asks for the current one, and raises `Superseded` if that is no longer this one."""
        arrays = await self._ask(as_rows(x, self.inputs), version, policy, jacobian, hessian, interval)
        arrays.setdefault("out_of_domain_rows", np.empty(0, np.int64))
        classes = self.classes
        labels = [classes[index] for index in arrays["outputs"].argmax(axis=1).tolist()] if classes else None
        return RemotePrediction(
            **arrays, labels=labels, model=self.name, version=self.version, tolerance_met=self.tolerance_met
        )

    async def read_card(self) -> VersionCard:
        return await self._connection.document(VersionCard, "GET", self._address(self._path))

    async def validate(self, table: Any, *, reading: Mapping[str, Any] | None = None) -> Validation:
        """How it does on a new table: a file's path, its bytes or a data frame. For a function, use `local()`."""
        address = self._address(f"{self._path}/validate")
        with form(table, **reading or {}) as body:
            return await self._connection.document(
                Validation, "POST", address, repeatable=True, held=READING_SECONDS, **body
            )

    async def export(self, format: Format = "torchscript") -> bytes:
        """This version as a file for another runtime."""
        return (await self._connection.request("GET", self._address(f"{self._path}/file", format=format))).content

    async def local(self) -> "Model":
        """The same function, evaluated in this process. It needs neither the server nor torch."""
        from surro.model.file import load

        return load(await self.export())

    async def _ask(
        self,
        x: Array,
        version: int | None,
        policy: Policy,
        jacobian: bool = False,
        hessian: bool = False,
        interval: float | None = None,
    ) -> Arrays:
        address = self._address(
            "/predict",
            model=self.name,
            version=version,
            out_of_domain=None if policy == "reject" else str(policy),
            jacobian=jacobian or None,
            hessian=hessian or None,
            interval=interval,
        )
        width = len(self.inputs)
        answered = len(self.columns) * (3 + jacobian * width + hessian * width**2)
        rows, step = x.reshape(-1, width), max(1, min(BATCH_ROWS, BATCH_VALUES // max(width, answered)))
        batches = []
        for start in range(0, len(rows) or 1, step):
            try:
                batches.append(await self._exchange(address, rows[start : start + step]))
            except InvalidInput as error:
                raise _renumbered(error, start) from None
            if "out_of_domain_rows" in batches[-1]:
                batches[-1]["out_of_domain_rows"] += start
        return _joined(batches)

    async def _exchange(self, address: httpx.URL, rows: Array) -> Arrays:
        body = io.BytesIO()
        np.save(body, rows, allow_pickle=False)
        response = await self._connection.request(
            "POST", address, repeatable=True, headers={"content-type": NPY}, content=body.getvalue()
        )
        try:
            version, names = int(response.headers["surro-version"]), response.headers["surro-arrays"].split(",")
            answer = io.BytesIO(response.content)
            arrays = {name: np.lib.format.read_array(answer, allow_pickle=False) for name in names}
        except (KeyError, ValueError):
            raise foreign_answer(response, self._connection.url) from None
        if version != self.version:
            raise Superseded(f"{self.name} answered from version {version}, not {self.version}. Ask again.")
        return arrays


class RemoteModel(Version, Blocking[AsyncRemoteModel]):
    """Call it with rows, `f([[20, 1.5], [30, 2]])`, with values, `f(20, 1.5)`, or by name, `f(v=20, area=[1, 2])`."""

    def __init__(self, twin: AsyncRemoteModel) -> None:
        super().__init__(twin.interface)
        self._twin = twin

    __call__ = blocking(AsyncRemoteModel.__call__)
    jacobian = blocking(AsyncRemoteModel.jacobian)
    hessian = blocking(AsyncRemoteModel.hessian)
    predict = blocking(AsyncRemoteModel.predict)
    validate = blocking(AsyncRemoteModel.validate)
    export = blocking(AsyncRemoteModel.export)
    local = blocking(AsyncRemoteModel.local)

    @cached_property
    def card(self) -> VersionCard:
        return finish(self._twin.read_card())


def _renumbered(error: InvalidInput, start: int) -> InvalidInput:
    """An error about a row of a batch, as one about the whole, in which the batch begins at `start`."""
    if isinstance(row := error.facts.get("row"), int):
        error.args = (re.sub(rf"\brow {row}\b", f"row {row + start}", str(error), count=1),)
        error.facts["row"] = row + start
    return error


def _joined(batches: Sequence[Arrays]) -> Arrays:
    if len(batches) == 1:
        return batches[0]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
