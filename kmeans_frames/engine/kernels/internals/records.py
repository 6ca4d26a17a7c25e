"""How kernels hold `Points`: by reference.

Numba would hand each of the tuple's sixty words to every step, and count references to each of its
arrays. Points are only ever borrowed from Python, so neither is needed.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing import templates
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from kmeans_frames.engine.points import Points


class PointsType(types.Type):
    def __init__(self, fields: Any) -> None:
        self.fields = fields
        super().__init__(name=f"Points{fields}")


@typeof_impl.register(Points)
def _type_of(points: Points, context: Any) -> PointsType:
    return PointsType(types.Tuple([typeof_impl(field, context) for field in points]))


@register_model(PointsType)
class _PointsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, points: PointsType) -> None:
        fields = manager.lookup(points.fields).get_value_type()
        super().__init__(manager, points, fields.as_pointer())


@unbox(PointsType)
def _unbox(points: PointsType, value: Any, c: Any) -> Any:
    fields = c.unbox(points.fields, value)

    def release() -> None:
        c.context.nrt.decref(c.builder, points.fields, fields.value)

    return NativeValue(cgutils.alloca_once_value(c.builder, fields.value), fields.is_error, release)


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = PointsType

    def generic_resolve(self, points: PointsType, name: str) -> Any:
        return points.fields[Points._fields.index(name)] if name in Points._fields else None


@lower_getattr_generic(PointsType)
def _get_field(context: Any, builder: Any, points: PointsType, pointer: Any, name: str) -> Any:
    place = Points._fields.index(name)
    field = _constant_at(builder, cgutils.gep_inbounds(builder, pointer, 0, place))
    return impl_ret_borrowed(context, builder, points.fields[place], field)


def _constant_at(builder: Any, pointer: Any) -> Any:
    """Load word by word, each marked as unchanging so that LLVM can move it out of loops."""
    shape = pointer.type.pointee
    if not hasattr(shape, "elements"):
        word = builder.load(pointer)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    whole = shape(None)
    for place in range(len(shape.elements)):
        part = _constant_at(builder, cgutils.gep_inbounds(builder, pointer, 0, place))
        whole = builder.insert_value(whole, part, place)
    return whole


def allow_methods(record: type) -> None:
    """Let kernels call those methods of a named tuple that are steps."""

    @templates.infer_getattr
    class Methods(templates.AttributeTemplate):
        key = types.NamedTuple

        def generic_resolve(self, this: Any, name: str) -> Any:
            method: Any = getattr(record, name, None) if this.instance_class is record else None
            if not hasattr(method, "_numba_type_"):
                return None

            class Bound(templates.AbstractTemplate):
                key = method

                def generic(self, arguments: Any, keywords: Any) -> Any:
                    whole = method._numba_type_.get_call_type(self.context, (this, *arguments), {})
                    return templates.signature(whole.return_type, *whole.args[1:], recvr=this)

            return types.BoundFunction(Bound, this)
