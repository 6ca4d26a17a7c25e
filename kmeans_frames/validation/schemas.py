"""The pandera schema of a call, made of its features' Columns."""

import copy
import warnings
from collections.abc import Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

from polars.exceptions import PolarsError

from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.errors import Fault, quoted
from kmeans_frames.features.kinds import KINDS
from kmeans_frames.features.levels import Lookup
from kmeans_frames.features.recipe import FULL_RANGE, LARGEST, Name, Recipe
from kmeans_frames.features.table import ColumnType
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.frames.remedies import Library
from kmeans_frames.validation.columns import ColumnValues
from kmeans_frames.validation.report import Role

LONGEST_MESSAGE = 300


class Field(NamedTuple):
    """A column that a call reads."""

    name: Name
    role: Role
    column: Any
    """Its pandera Column. Fields that are checked alike have the very same one."""
    column_type: ColumnType | None = None
    """What it held when the model was fitted, if there is a model."""

    @property
    def dtype(self) -> str:
        return str(self.column.dtype)

    @property
    def metadata(self) -> Mapping[str, Any]:
        """What its feature adds: an ordinal's "ranks", or the "fix" for a value out of range."""
        return self.column.metadata or {}


Parsed = tuple[Field, ColumnValues]

# Wherever PySpark is installed, pandera tries to import pandas-on-Spark, which we never use.
warnings.filterwarnings("ignore", "PySpark does not yet fully support", module="pyspark.pandas")


def import_pandera(library: Library) -> ModuleType:
    """Return pandera for a library, with our dtypes and checks. It takes half a second at first."""
    pa = import_module(f"pandera.{library}")
    import_module("kmeans_frames.validation.checks")
    return pa


def fields_of(
    pa: ModuleType,
    recipe: Recipe,
    column_types: Mapping[Name, ColumnType],
    extras: Sequence[Name] = (),
) -> list[Field]:
    """Return the clustered columns, then any weights, keys and extras."""
    fields: list[Field] = []
    shared: dict[Any, list[Any]] = {}  # so that like columns can be checked together
    for spec in recipe.specs:
        column_type = column_types.get(spec.columns[0])
        scaling = spec.scale if isinstance(spec.scale, str) else None
        alike = spec.kind, spec.detail, scaling, column_type
        if alike not in shared:
            shared[alike] = KINDS[spec.kind].schema_columns(pa, spec, recipe, column_type)
        for name, column in zip(spec.columns, shared[alike], strict=True):
            fields.append(Field(name, "feature", column, column_type))
    if recipe.weights is not None:
        in_range = pa.Check.all_in_range(0.0, LARGEST)
        column = pa.Column("any number", in_range, nullable=recipe.missing == "skip")
        fields.append(Field(recipe.weights, "weight", column))
    fields += [Field(name, "key", pa.Column("any level", nullable=True)) for name in recipe.by]
    if extras:
        column = pa.Column("any value", pa.Check.all_in_range(*FULL_RANGE), nullable=True)
        clustered = set(recipe.columns)
        fields += [Field(name, "extra", column) for name in extras if name not in clustered]
    return fields


def model_schema(
    library: Library, recipe: Recipe, column_types: Mapping[Name, ColumnType], groups: Lookup | None
) -> Any:
    """Return the DataFrameSchema for the frames that a model is to label."""
    pa = import_pandera(library)
    fields = fields_of(pa, recipe, column_types)
    columns = {field.name: field.column for field in fields}
    checks = []
    if recipe.metric == COSINE:
        ranks = [field.metadata.get("ranks", ()) for field in fields if field.role == "feature"]
        checks.append(pa.Check.has_direction(recipe.columns, ranks))
    if recipe.by and groups and recipe.missing != "skip":
        if len(recipe.by) > 1:
            checks.append(pa.Check.has_known_keys(recipe.by, groups.known))
        else:
            keys = [key for (key,) in groups.known]
            is_key = pa.Check.is_key_of(keys)
            has_null = any(key is None for key in keys)
            columns[recipe.by[0]] = pa.Column("any level", is_key, nullable=has_null)
    if library == "pandas":
        return pa.DataFrameSchema(columns, checks, unique_column_names=True)
    schema = pa.DataFrameSchema({str(name): column for name, column in columns.items()}, checks)
    for column in schema.columns.values():
        column.regex = False  # whatever its name looks like
    return schema


def own_schema_faults(schema: Any, frame: InMemoryFrame) -> Iterator[Fault]:
    """Yield what the user's own schema finds wrong with the frame."""
    library = frame.remedies.library
    if hasattr(schema, "to_schema"):
        schema = schema.to_schema()
    modules = [kind.__module__ for kind in type(schema).__mro__]
    if f"pandera.api.{library}.container" not in modules:
        problem = f"schema= needs a pandera schema for {library} frames, not {quoted(schema)}."
        yield Fault(problem, f"build it with pandera.{library}.DataFrameSchema.")
        return
    schema = copy.deepcopy(schema)
    index_levels = getattr(schema.index, "indexes", ())
    for part in (schema, *schema.columns.values(), schema.index, *index_levels):
        if part is not None:
            part.drop_invalid_rows = False  # no row leaves a fit, so they would pass unnoticed
    try:
        errors = schema_errors(schema, frame.native)
    except PolarsError as polars_error:  # as from coercing an absent column
        errors = [polars_error]
    for error in errors:
        message = " ".join(str(error).split())
        if len(message) > LONGEST_MESSAGE:
            message = message[:LONGEST_MESSAGE] + "..."
        yield Fault(f"Your schema refuses the frame: {message}", "correct the data or the schema.")


def schema_errors(schema: Any, frame: Any, inplace: bool = False) -> list[Any]:
    """Return every SchemaError that a schema finds in a frame."""
    from pandera.config import ValidationDepth, config_context
    from pandera.errors import SchemaErrors

    # Environment variables could otherwise switch the checks off.
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        try:
            schema.validate(frame, lazy=True, inplace=inplace)
        except SchemaErrors as errors:
            return list(errors.schema_errors)
    return []
