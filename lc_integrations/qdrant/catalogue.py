"""Finding, creating and switching collections, each with its record."""

import dataclasses
import re
from typing import Any

from qdrant_client import models

from lc_integrations.qdrant.collection import Collection
from lc_integrations.qdrant.connection import Connection
from lc_integrations.qdrant.errors import StoreError
from lc_integrations.qdrant.filters import metadata_path
from lc_integrations.qdrant.layout import DOCUMENT, METADATA, OURS, SPARSE, TENANT
from lc_integrations.qdrant.record import Record

_SCALAR = models.ScalarQuantizationConfig(type=models.ScalarType.INT8, quantile=0.99, always_ram=True)
# Qdrant keeps the original vectors beside quantised ones, so a vector that is read back is the one written.
_QUANTIZATION: dict[str, Any] = {
    "int8": models.ScalarQuantization(scalar=_SCALAR),
    "binary": models.BinaryQuantization(binary=models.BinaryQuantizationConfig(always_ram=True)),
}
STORAGES = ("float32", "float16", *_QUANTIZATION)
INDEX_KINDS = ("keyword", "integer", "float", "bool", "datetime")


class Catalogue:
    """The collection that goes by `name`, which after a rebuild is an alias."""

    def __init__(self, connection: Connection, name: str) -> None:
        if not re.fullmatch(r'[^<>:"/\\|?*\x00-\x1f]{1,200}', name) or name in (".", ".."):
            raise StoreError(f"{name!r} cannot name a collection. Use letters, digits, - and _.")
        self.connection = connection
        self.name = name

    def read(self) -> Record | None:
        """None if the collection is missing, or empty and not yet ours."""
        info = self._info()
        if info is None and self._finish_switch():
            info = self._info()
        if info is None:
            return None
        if record := _record_in(info):
            return record
        if self.connection.call(lambda client: client.scroll(self.name, limit=1, with_payload=False))[0]:
            raise StoreError(
                f"The collection {self.name!r} holds points that latechunk did not write. "
                "Name another collection."
            )
        return None

    def pinned(self) -> "Catalogue":
        """Under its real name, so that a switch during a long run cannot redirect the writes."""
        if not self.connection.exists:
            return self
        aliases = self.connection.call(lambda client: client.get_aliases()).aliases
        names = (alias.collection_name for alias in aliases if alias.alias_name == self.name)
        return Catalogue(self.connection, next(names, self.name))

    def collection(self) -> Collection:
        return Collection(self.connection, self.name)

    def prepare(self, record: Record) -> None:
        """Make the collection ready for writing under `record`, creating it if need be."""
        dimensions = record.settings["dimensions"]
        info = self._info() or self._create(record, dimensions)
        stored = _record_in(info)
        if stored is None:
            _require_layout(self.name, info, dimensions)
        else:
            stored.require_settings(record.settings)  # Another run may have created it first.
        if stored != record:
            self._write(record)
        if not self.connection.embedded:
            for path, schema in _payload_indexes(record).items():
                if path not in info.payload_schema:
                    self._create_index(path, schema)

    def switch_to(self, successor: "Catalogue") -> None:
        """Give this name to `successor`, and delete the collection that had it."""
        old, record = self.pinned().name, successor.read()
        assert record is not None
        if old == self.name:
            # A collection must go before an alias can take its name. The note lets any later run finish that.
            successor._write(dataclasses.replace(record, replaces=self.name))
        else:
            self._point_at(
                successor.name,
                models.DeleteAliasOperation(delete_alias=models.DeleteAlias(alias_name=self.name)),
            )
        self.connection.call(lambda client: client.delete_collection(old))
        self._finish_switch()

    def _finish_switch(self) -> bool:
        if not self.connection.exists:
            return False
        for each in self.connection.call(lambda client: client.get_collections()).collections:
            if each.name.startswith(f"{self.name}-"):
                successor = Catalogue(self.connection, each.name)
                record = (info := successor._info()) and _record_in(info)
                if record and record.replaces == self.name:
                    self._point_at(successor.name)
                    successor._write(dataclasses.replace(record, replaces=None))
                    return True
        return False

    def _point_at(self, collection: str, *first: models.AliasOperations) -> None:
        create = models.CreateAlias(collection_name=collection, alias_name=self.name)
        operations = [*first, models.CreateAliasOperation(create_alias=create)]
        self.connection.call(lambda client: client.update_collection_aliases(operations))

    def _info(self) -> models.CollectionInfo | None:
        if self.connection.exists and self.connection.call(
            lambda client: client.collection_exists(self.name)
        ):
            return self.connection.call(lambda client: client.get_collection(self.name))
        return None

    def _create(self, record: Record, dimensions: int) -> models.CollectionInfo:
        quantization = _QUANTIZATION.get(record.storage)
        datatype = models.Datatype.FLOAT16 if record.storage == "float16" else None
        dense = models.VectorParams(
            size=dimensions,
            distance=models.Distance.COSINE,
            datatype=datatype,
            on_disk=True if quantization else None,
        )
        try:
            self.connection.call(
                lambda client: client.create_collection(
                    self.name,
                    vectors_config=dense,
                    sparse_vectors_config={SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)},
                    quantization_config=quantization,
                    metadata={OURS: dataclasses.asdict(record)},
                )
            )
        except ValueError as error:
            if "already exists" not in str(error):  # By another run, or by a request whose reply was lost.
                raise
        return self.connection.call(lambda client: client.get_collection(self.name))

    def _write(self, record: Record) -> None:
        metadata = {OURS: dataclasses.asdict(record)}
        self.connection.call(lambda client: client.update_collection(self.name, metadata=metadata))
        if not ((info := self._info()) and _record_in(info)):
            raise StoreError(
                "This Qdrant server cannot keep a collection's metadata. Upgrade it to 1.16 or later."
            )

    def _create_index(self, path: str, schema: Any) -> None:
        self.connection.call(lambda client: client.create_payload_index(self.name, path, schema, wait=True))


def _record_in(info: models.CollectionInfo) -> Record | None:
    stored = (info.config.metadata or {}).get(OURS)
    return Record.parse(stored) if stored else None


def _require_layout(name: str, info: models.CollectionInfo, dimensions: int) -> None:
    dense, sparse = info.config.params.vectors, (info.config.params.sparse_vectors or {}).get(SPARSE)
    fits = (
        isinstance(dense, models.VectorParams)
        and (dense.size, dense.distance) == (dimensions, models.Distance.COSINE)
        and dense.datatype != models.Datatype.UINT8
    )
    if not (fits and sparse and sparse.modifier == models.Modifier.IDF):
        raise StoreError(
            f"The empty collection {name!r} does not fit: it needs an unnamed cosine vector of size "
            f"{dimensions} and a sparse vector {SPARSE!r} with the IDF modifier. Delete it and run again."
        )


def _payload_indexes(record: Record) -> dict[str, Any]:
    indexes: dict[str, Any] = {
        DOCUMENT: models.PayloadSchemaType.KEYWORD,
        TENANT: models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True),
    }
    for key, kind in record.indexed_keys.items():
        nested = metadata_path(key)
        for path in (nested, nested.removeprefix(f"{METADATA}.")):
            indexes.setdefault(path, models.PayloadSchemaType(kind))
    return indexes
