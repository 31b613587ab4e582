"""Turn a settings class into a command's flags."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

import typer

from hldata.settings import Settings


def _plain(annotation: Any) -> Any:
    """An optional type without its validators, which the settings class applies itself."""
    first, *_ = get_args(annotation) or (None,)
    return get_args(first)[0] | None if get_origin(first) is Annotated else annotation


def flags(settings: type[Settings]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command one flag per field. It receives them as `**options`."""

    def extend(command: Callable[..., None]) -> Callable[..., None]:
        signature = inspect.signature(command)
        own = [parameter for parameter in signature.parameters.values() if parameter.name != "options"]
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=inspect.Parameter.empty if field.is_required() else field.default,
                annotation=Annotated[
                    _plain(field.annotation),
                    typer.Option(f"--{name.replace('_', '-')}", help=field.description, case_sensitive=False),
                ],
            )
            for name, field in settings.model_fields.items()
        ]
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return command

    return extend
