"""The base of every saved header. Its fields are the format, so they change only by a migration."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Self

import msgspec
from msgspec import Meta

from plausibly._inputs.errors import InputError

MISFIT = "Its contents do not fit together. Calibrate anew."

Names = tuple[Any, ...]
Label = int | float | str | bool | None
Count = Annotated[int, Meta(ge=0)]
Size = Annotated[int, Meta(gt=0)]
Share = Annotated[float, Meta(gt=0, lt=1)]
Precision = Literal["bfloat16", "float16", "float32", "float64"]


def require_sound(*conditions: object) -> None:
    """Refuse fields of the right types that do not fit together. Kernels check no bounds."""
    if not all(conditions):
        raise InputError(MISFIT)


class Schema(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The fields of a saved file, or of a part of one, checked by their types on reading."""

    migrations: ClassVar[tuple[Callable[[dict[str, Any]], dict[str, Any]], ...]] = ()
    """Functions from the fields of version 1 to those of 2, from 2 to 3, and so on."""

    @classmethod
    def version(cls) -> int:
        """Return the format version that this release writes."""
        return len(cls.migrations) + 1

    @classmethod
    def of(cls, value: Any, **others: Any) -> Self:
        """Take each field from ``others``, or else from the value's attribute of that name."""
        own = {name: getattr(value, name) for name in cls.__struct_fields__ if name not in others}
        return cls(**own, **others)

    def fields(self) -> dict[str, Any]:
        """Return the fields, with each part as a dictionary."""
        named = msgspec.structs.asdict(self).items()
        return {name: part.fields() if isinstance(part, Schema) else part for name, part in named}

    @classmethod
    def read(cls, fields: dict[str, Any]) -> Self:
        """Bring the fields of any earlier ``version`` up to date, and check them."""
        version = fields.pop("version", None)
        if type(version) is not int or version < 1:
            raise InputError(f"Its version, {version!r:.20}, is not written like 1 or 2.")
        if version > cls.version():
            raise InputError(
                f"It has format version {version}, and this release reads up to {cls.version()}. "
                "Upgrade plausibly."
            )
        for migrate in cls.migrations[version - 1 :]:
            fields = migrate(fields)
        return cls.checked(fields)

    @classmethod
    def checked(cls, fields: object) -> Self:
        """Return the fields of the current version, refusing one that is not as declared."""
        try:
            return msgspec.convert(fields, cls)
        except msgspec.ValidationError as error:
            raise InputError(f"Its contents do not fit together: {error}.") from None
