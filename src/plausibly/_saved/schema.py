"""The base of every saved header. Its fields are the format, so they change only by a migration."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import msgspec

from plausibly._inputs.errors import InputError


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
