# SPDX-License-Identifier: Apache-2.0
"""Tensors: immutable values with a dtype and a shape."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Callable, ClassVar, NamedTuple, Protocol

import numpy as np

from tensorlet.core.dtypes import OF_VALUE, Array, DType
from tensorlet.core.shapes import Dims, TensorShape
from tensorlet.core.spec import Opaque, Spec
from tensorlet.core.types import ShapeLike, TensorLike

if TYPE_CHECKING:
    _Unary = Callable[[Any], "Tensor"]
    _Binary = Callable[[Any, TensorLike], "Tensor"]

LOCAL_DEVICE = "/job:localhost/replica:0/task:0/device:CPU:0"
_DLPACK_CPU = (1, 0)
_DLPACK_HAS_FLAGS = tuple(map(int, np.__version__.split(".")[:2])) >= (2, 1)


class Owner(Protocol):
    """The graph or device that holds a tensor, and that executes the ops on it."""

    def execute(self, op: Any, inputs: Sequence[Tensor], attrs: Any, name: str | None) -> Any: ...


class Operand:
    """What tensors and variables share: operators, and conversion to Python and numpy."""

    __slots__ = ("__weakref__",)
    __array_priority__ = 100  # `array + tensor` is the tensor's to compute.
    __hash__: ClassVar[None] = None  # type: ignore[assignment]

    if TYPE_CHECKING:  # Ops stand above tensors, so ops/operators.py fills these in.
        __add__: ClassVar[_Binary]
        __radd__: ClassVar[_Binary]
        __sub__: ClassVar[_Binary]
        __rsub__: ClassVar[_Binary]
        __mul__: ClassVar[_Binary]
        __rmul__: ClassVar[_Binary]
        __truediv__: ClassVar[_Binary]
        __rtruediv__: ClassVar[_Binary]
        __floordiv__: ClassVar[_Binary]
        __rfloordiv__: ClassVar[_Binary]
        __mod__: ClassVar[_Binary]
        __rmod__: ClassVar[_Binary]
        __pow__: ClassVar[_Binary]
        __rpow__: ClassVar[_Binary]
        __matmul__: ClassVar[_Binary]
        __rmatmul__: ClassVar[_Binary]
        __and__: ClassVar[_Binary]
        __rand__: ClassVar[_Binary]
        __or__: ClassVar[_Binary]
        __ror__: ClassVar[_Binary]
        __xor__: ClassVar[_Binary]
        __rxor__: ClassVar[_Binary]
        __lt__: ClassVar[_Binary]
        __le__: ClassVar[_Binary]
        __gt__: ClassVar[_Binary]
        __ge__: ClassVar[_Binary]
        __eq__: ClassVar[Callable[[Any, Any], Any]]
        __ne__: ClassVar[Callable[[Any, Any], Any]]
        __getitem__: ClassVar[Callable[[Any, Any], Tensor]]
        __neg__: ClassVar[_Unary]
        __abs__: ClassVar[_Unary]
        __invert__: ClassVar[_Unary]

    @property
    def _spec(self) -> Spec:
        raise NotImplementedError

    def _to_tensor(self) -> Tensor:
        raise NotImplementedError

    def _fetch(self) -> Array:
        """The elements as a local array, which the caller must not change."""
        raise NotImplementedError

    @property
    def _dims(self) -> Dims:
        return self._spec.shape

    @property
    def dtype(self) -> DType:
        return self._spec.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self._dims)

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: ShapeLike | None) -> None:
        self.shape.assert_is_compatible_with(shape)

    def numpy(self) -> Any:
        """A copy of the elements: an array, or a numpy scalar for rank 0."""
        array = self._fetch()
        return array.copy() if array.ndim else array[()]

    def ref(self) -> Reference:
        """A hashable stand-in, for use in sets and as a dictionary key."""
        return Reference(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("A tensor is immutable, so its elements are only given as a copy")
        return np.array(self._fetch(), dtype)

    def __dlpack__(self, *, stream: Any = None, **options: Any) -> Any:
        """Lends the elements read-only, or copies them for a consumer that cannot be told so."""
        array: Any = np.asarray(self._fetch())
        has_flags = _DLPACK_HAS_FLAGS and (options.get("max_version") or (0, 0)) >= (1, 0)
        # PyTorch ignores the read-only flag. numpy obeys it, and alone passes `dl_device=None`.
        may_share = options.get("copy") is False or options.get("dl_device", True) is None
        # PyTorch aborts the process on a negative stride.
        if has_flags and may_share and min(array.strides, default=0) >= 0:
            view = array.view()
            view.flags.writeable = False
            return view.__dlpack__(stream=stream, **options)
        if options.get("copy") is False:
            raise BufferError("This tensor's memory cannot be lent read-only")
        return array.copy().__dlpack__(stream=stream, **(options if has_flags else {}))

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU

    def __bool__(self) -> bool:
        return bool(self._fetch().size and self._fetch())

    def _item(self) -> Any:
        array = self._fetch()
        if array.size != 1:
            raise TypeError(f"A tensor of shape {self.shape} cannot become a Python scalar")
        return array.item()

    def __int__(self) -> int:
        return int(self._item())

    def __float__(self) -> float:
        return float(self._item())

    def __complex__(self) -> complex:
        return complex(self._item())

    def __index__(self) -> int:
        return operator.index(self._fetch())

    def __iter__(self) -> Iterator[Tensor]:
        tensor = self._to_tensor()
        return (tensor[index] for index in range(len(tensor)))


class Reference:
    """Hashes and compares a tensor or variable by identity."""

    __slots__ = ("_target",)

    def __init__(self, target: Any) -> None:
        self._target = target

    def deref(self) -> Any:
        return self._target

    def __hash__(self) -> int:
        return id(self._target)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and other._target is self._target

    def __repr__(self) -> str:
        return f"<Reference wrapping {self._target!r}>"


class Slices(NamedTuple):
    """Slices along a first axis, and the row that each belongs to. Those of one row add up."""

    rows: Tensor
    values: Tensor


class Tensor(Operand):
    """An immutable array.

    A kind of tensor with no local array (symbolic, or on a device) provides `_spec`, `_fetch`
    and `_owner`, and has no `_array` attribute.
    """

    __slots__ = ("_logits", "_slices", "assign")
    assign: Callable[..., Any]  # Only a slice of a variable has this.
    _logits: tuple[str, Tensor]  # Only the result of Keras's sigmoid or softmax has this.
    _slices: Slices  # Only the gradient of `gather` has this: all of it that is not zero.

    def _to_tensor(self) -> Tensor:
        return self

    def _owner(self) -> Owner | None:
        """Who executes an op on this tensor when no scope says otherwise."""
        return None

    def _fetch_now(self) -> Array:
        """`_fetch`, which also works while tracing if the elements are known by then."""
        known = self._spec.constant
        return self._fetch() if known is None else known

    def _gradient_device(self, in_scope: Owner | None, tracing: bool) -> Owner | None:
        """The device on which to differentiate the op that made this tensor."""
        return in_scope if tracing else self._owner()

    @property
    def device(self) -> str:
        return LOCAL_DEVICE

    @property
    def ndim(self) -> int | None:
        return self.shape.rank

    def __len__(self) -> int:
        dims = self._dims
        if dims == ():
            raise TypeError("A scalar tensor has no len() and cannot be iterated over")
        if dims is None or dims[0] is None:
            raise TypeError(f"The length of a tensor of shape {self.shape} is not known yet")
        return dims[0]


class EagerTensor(Tensor):
    """A tensor whose elements are in this process. It owns its array: nothing may change it."""

    __slots__ = ("_array",)

    def __init__(self, array: Any) -> None:
        self._array = array

    @property
    def _spec(self) -> Spec:
        return Spec.of(self._array)

    _dims: Any = property(operator.attrgetter("_array.shape"))  # Spares a Python call.

    @property
    def dtype(self) -> DType:
        return OF_VALUE[self._array.dtype]

    def _fetch(self) -> Array:
        if isinstance(self._array, Opaque):
            raise ValueError(f"A tensor of dtype {self.dtype.name} has no elements to read")
        return self._array  # type: ignore[no-any-return]

    def __reduce__(self) -> tuple[Any, ...]:
        return EagerTensor, (self._array,)

    def _shown(self) -> Any:
        return f"<{self.dtype.name}>" if isinstance(self._array, Opaque) else self._array[()]

    def __format__(self, format_spec: str) -> str:
        return format(self._shown(), format_spec)

    def __str__(self) -> str:
        text = own_lines(str(self._shown()))
        return f"tf.Tensor({text}, shape={self.shape}, dtype={self.dtype.name})"

    def __repr__(self) -> str:
        text = show_elements(self._shown())
        return f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, numpy={text}>"


def own_lines(text: str) -> str:
    """Starts text of several lines on a line of its own, so that its columns align."""
    return "\n" + text if "\n" in text else text


def show_elements(value: Any) -> str:
    """Elements as `repr` shows them; scalars alike under numpy 1 and 2."""
    return own_lines(repr(value.item() if isinstance(value, np.generic) else value))


def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor or a variable."""
    return isinstance(x, Operand)
