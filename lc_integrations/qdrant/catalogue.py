"""Finding, creating and switching collections, each with its record."""

import dataclasses
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from qdrant_client import models

from lc_integrations.errors import LateChunkingWarning
from lc_integrations.qdrant.collection import Collection
from lc_integrations.qdrant.connection import Connection
from lc_integrations.qdrant.errors import NotAllowed, StoreError
from lc_integrations.qdrant.points import OURS, SPARSE, TENANT, key_indexes, payload_indexes
from lc_integrations.qdrant.record import Record

# Qdrant keeps the original vectors beside quantised ones, so a vector that is read back is the one written.
_QUANTIZATION: dict[str, Any] = {
    "int8": models.ScalarQuantization(scalar={"type": "int8", "quantile": 0.99, "memory": "pinned"}),  # type: ignore[arg-type]
    "binary": models.BinaryQuantization(binary={"memory": "pinned"}),  # type: ignore[arg-type]
}
_DISTANCES = {
    "cosine": models.Distance.COSINE,
    "dot": models.Distance.DOT,
    "euclidean": models.Distance.EUCLID,
    "manhattan": models.Distance.MANHATTAN,
}
_TENANT_INDEX = models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True)


class Found(NamedTuple):
    record: Record
    info: models.CollectionInfo


@dataclasses.dataclass(frozen=True)
class Catalogue:
    """The collection that goes by `name`, which after a rebuild is an alias."""

    connection: Connection
    name: str

    def find(self) -> Found | None:
        """None if the collection is missing, or empty and not yet ours."""
        info = self.info()
        # Local mode brings back a collection whose deletion was cut short, without its points.
        if not (info and info.points_count) and self._resume_switch():
            info = self.info()
        if info is None:
            return None
        if record := _record_in(info):
            return Found(record, info)
        if self.collection().page(None, [], most=1)[0]:
            raise StoreError(
                f"The collection {self.name!r} holds points that latechunk did not write. "
                "Name another collection."
            )
        return None

    def read(self) -> Record | None:
        found = self.find()
        return found.record if found else None

    def info(self) -> models.CollectionInfo | None:
        call = self.connection.call
        if self.connection.exists and call(lambda client: client.collection_exists(self.name)):
            return call(lambda client: client.get_collection(self.name))
        return None

    def collection(self) -> Collection:
        return Collection(self.connection, self.name)

    def for_writing(self) -> "Catalogue":
        """Under its real name, so that a switch during a long run cannot redirect the writes."""
        record = self.read()
        real = Catalogue(self.connection, self._aliases().get(self.name, self.name))
        if record and record.replaces and real != self:
            real._finish_switch(self.name, record)
        return real

    def prepare(
        self,
        record: Record,
        keys: Mapping[str, str] | None = None,
        like: models.CollectionInfo | None = None,
    ) -> None:
        """Make the collection ready for writing under `record`, creating it if need be.

        An index on one of `keys` is made again if it has another kind. A new collection is set up `like` another.
        """
        info = self.info() or self._create(record, like)
        stored = _record_in(info)
        if stored is None:
            _require_layout(self.name, info, record)
        else:
            stored.require_same_vectors(record)  # Another run may have created it first.
        if stored != record:
            self._update(stored, record)
        if self.connection.is_local_mode:
            return
        wanted: dict[str, Any] = payload_indexes(record.indexed_keys) | {TENANT: _TENANT_INDEX}
        if like:
            wanted |= {path: index.params or index.data_type for path, index in like.payload_schema.items()}
        corrected = key_indexes(keys or {})
        for path, schema in (wanted | corrected).items():
            index = info.payload_schema.get(path)
            if index is None or corrected.get(path, index.data_type) != index.data_type:
                self._create_index(path, schema)

    def successors(self) -> dict["Catalogue", Record]:
        """The collections that rebuilds of this one have begun, and not switched to."""
        names = [name for name in self.collection_names() if name.startswith(f"{self.name}-")]
        serving = self._aliases().get(self.name) if names else None
        found = {}
        for other in (Catalogue(self.connection, name) for name in names if name != serving):
            record = (info := other.info()) and _record_in(info)
            if record and record.succeeds(self.name, other.name):
                found[other] = record
        return found

    def collection_names(self) -> list[str]:
        if not self.connection.exists:
            return []
        return [
            each.name for each in self.connection.call(lambda client: client.get_collections()).collections
        ]

    def switch_to(self, successor: "Catalogue") -> None:
        """Give this name and the collection's other aliases to `successor`, and delete the collection."""
        aliases, record = self._aliases(), successor.read()
        old = aliases.get(self.name, self.name)
        assert record is not None and old != successor.name
        # The note lets any later run finish the switch.
        record = dataclasses.replace(
            record, replaces=old, aliases=[alias for alias, name in aliases.items() if name == old]
        )
        successor._write(record)
        successor._finish_switch(self.name, record)

    def _resume_switch(self) -> bool:
        for successor, record in self.successors().items():
            if record.replaces == self.name:
                successor._finish_switch(self.name, record)
                return True
        return False

    def _finish_switch(self, name: str, record: Record) -> None:
        """Each step is safe to repeat."""
        if record.replaces == name:
            self._delete(name)  # A collection must go before an alias can take its name.
        aliases = self._aliases()
        operations: list[Any] = []
        for alias in dict.fromkeys([name, *record.aliases]):
            if alias in aliases:
                operations.append(
                    models.DeleteAliasOperation(delete_alias=models.DeleteAlias(alias_name=alias))
                )
            new = models.CreateAlias(collection_name=self.name, alias_name=alias)
            operations.append(models.CreateAliasOperation(create_alias=new))
        self.connection.call(lambda client: client.update_collection_aliases(operations))
        self._delete(str(record.replaces))
        self._write(dataclasses.replace(record, rebuilds=None, replaces=None, aliases=[]))

    def _delete(self, name: str) -> None:
        if name != self.name and name in self.collection_names():
            self.connection.call(lambda client: client.delete_collection(name))

    def _aliases(self) -> dict[str, str]:
        found = (
            self.connection.call(lambda client: client.get_aliases()).aliases
            if self.connection.exists
            else []
        )
        return {alias.alias_name: alias.collection_name for alias in found}

    def _create(self, record: Record, like: models.CollectionInfo | None) -> models.CollectionInfo:
        options = _options_like(like.config) if like else _default_options(record.storage)
        options["vectors_config"] = options["vectors_config"].model_copy(
            update={
                "size": record.settings["dimensions"],
                "distance": _DISTANCES[record.similarity],
            }
        )
        options["metadata"] = (options.get("metadata") or {}) | {OURS: dataclasses.asdict(record)}
        try:
            self.connection.call(lambda client: client.create_collection(self.name, **options))
        except ValueError as error:
            if "already exists" not in str(error):  # By another run, or by a request whose reply was lost.
                raise
        return self.connection.call(lambda client: client.get_collection(self.name))

    def _update(self, stored: Record | None, record: Record) -> None:
        try:
            self._write(record)
        except NotAllowed:
            # Qdrant lets only a key for the whole server change a collection's metadata.
            if stored is None or stored.is_misleading_beside(record):
                raise
            if stored.choices != record.choices:
                message = (
                    "The key may not change the collection's record, so this run's chunk size, splitter, model "
                    "folder and indexed keys are not remembered. Give them each time."
                )
                warnings.warn(LateChunkingWarning(message), stacklevel=2)

    def _write(self, record: Record) -> None:
        metadata = {OURS: dataclasses.asdict(record)}
        self.connection.call(lambda client: client.update_collection(self.name, metadata=metadata))
        if not ((info := self.info()) and _record_in(info)):
            raise StoreError(
                "This Qdrant server cannot keep a collection's metadata. Upgrade it to 1.16 or later."
            )

    def _create_index(self, path: str, schema: Any) -> None:
        schema = models.PayloadSchemaType(schema) if isinstance(schema, str) else schema
        self.connection.call(lambda client: client.create_payload_index(self.name, path, schema, wait=True))


def _record_in(info: models.CollectionInfo) -> Record | None:
    stored = (info.config.metadata or {}).get(OURS)
    return Record.parse(stored) if stored else None


def _default_options(storage: str) -> dict[str, Any]:
    quantization = _QUANTIZATION.get(storage)
    dense = models.VectorParams(
        size=1,
        distance=models.Distance.COSINE,
        datatype=models.Datatype.FLOAT16 if storage == "float16" else None,
        memory=models.Memory.COLD if quantization else None,
    )
    return {
        "vectors_config": dense,
        "sparse_vectors_config": {SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)},
        "quantization_config": quantization,
    }


def _options_like(config: models.CollectionConfig) -> dict[str, Any]:
    """Shards, replicas, the graph's settings and all else that a server reports and a new collection takes."""
    reported = config.model_dump(exclude_none=True)
    reported |= reported.pop("params") | {"optimizers_config": reported.pop("optimizer_config")}
    fields = models.CreateCollection.model_fields
    request = models.CreateCollection.model_validate(
        {name: value for name, value in reported.items() if name in fields}, extra="ignore"
    )
    options = {name: value for name, value in request if value is not None}
    return options | {
        "vectors_config": options.pop("vectors"),
        "sparse_vectors_config": options.pop("sparse_vectors"),
    }


def _require_layout(name: str, info: models.CollectionInfo, record: Record) -> None:
    dimensions = record.settings["dimensions"]
    dense, sparse = info.config.params.vectors, (info.config.params.sparse_vectors or {}).get(SPARSE)
    fits = (
        isinstance(dense, models.VectorParams)
        and (dense.size, dense.distance) == (dimensions, _DISTANCES[record.similarity])
        and dense.datatype != models.Datatype.UINT8
    )
    if not (fits and sparse and sparse.modifier == models.Modifier.IDF):
        raise StoreError(
            f"The empty collection {name!r} does not fit: it needs an unnamed {record.similarity} vector of size "
            f"{dimensions} and a sparse vector {SPARSE!r} with the IDF modifier. Delete it and run again."
        )
