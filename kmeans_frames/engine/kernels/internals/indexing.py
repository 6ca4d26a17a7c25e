"""Reading and writing one number of an array, in a quarter of the instructions that Numba emits."""

from typing import Any

from numba import types
from numba.core import cgutils, lowering
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering


class _Lower(lowering.Lower):
    def lower_getitem(self, wanted: Any, whole: Any, array: Any, index: Any, signature: Any) -> Any:
        if (cell := self._cell(array, index)) is None:
            return super().lower_getitem(wanted, whole, array, index, signature)
        number = self.builder.load(cell)
        return self.context.cast(self.builder, number, signature.return_type, wanted)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (cell := self._cell(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        return self.builder.store(self._cast_var(value, self.typeof(array.name).dtype), cell)

    def _cell(self, array: Any, index: Any) -> Any:
        """The address, if the index picks one number of a row-major array."""
        builder, kind, given = self.builder, self.typeof(array.name), self.typeof(index.name)
        is_tuple = isinstance(given, types.BaseTuple)
        axes = list(given) if is_tuple else [given]
        if not (
            isinstance(kind, types.Array)
            and (kind.layout, kind.ndim) == ("C", len(axes))
            and isinstance(kind.dtype, types.Number)
            and all(isinstance(axis, types.Integer) for axis in axes)
        ):
            return None
        model, fields = self.context.data_model_manager[kind], self.loadvar(array.name)
        lengths = cgutils.unpack_tuple(builder, model.get(builder, fields, "shape"))
        places, offset = self.loadvar(index.name), cgutils.intp_t(0)
        places = cgutils.unpack_tuple(builder, places) if is_tuple else [places]
        for place, axis, length in zip(places, axes, lengths, strict=True):
            ahead = self.context.cast(builder, place, axis, types.intp)
            if axis.signed:
                from_end = builder.add(ahead, length)
                ahead = builder.select(cgutils.is_neg_int(builder, ahead), from_end, ahead)
            offset = builder.add(builder.mul(offset, length), ahead)
        return builder.gep(model.get(builder, fields, "data"), [offset])


@register_pass(mutates_CFG=True, analysis_only=False)
class BriefLowering(NativeLowering):
    _name = "brief_lowering"
    lowering_class = _Lower
