"""Turn a settings class into a command's flags."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from hldata.settings import Settings


def _plain(annotation: Any) -> Any:
    """An optional type without its validators, which the settings class applies itself."""
    first, *_ = get_args(annotation) or (None,)
    return get_args(first)[0] | None if get_origin(first) is Annotated else annotation


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """A flag that is left out is None, so that the function can tell it from one that gives the default."""
    flag = name.replace("_", "-")
    is_switch = field.annotation is bool
    has_plain_default = not field.is_required() and not is_switch and field.default not in (None, [])
    description = f"{field.description} Default: {field.default}." if has_plain_default else field.description
    names = f"--{flag}/--no-{flag}" if is_switch else f"--{flag}"
    option = typer.Option(names, help=description, case_sensitive=False, show_default=False)
    default = inspect.Parameter.empty if field.is_required() else None
    annotation = Annotated[_plain(field.annotation), option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def flags(settings: type[Settings]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command one flag per field. It receives those that are given as `**options`."""

    def extend(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def extended(**given: Any) -> None:
            command(**{name: value for name, value in given.items() if value is not None})

        signature = inspect.signature(command)
        own = [parameter for parameter in signature.parameters.values() if parameter.name != "options"]
        parameters = own + [_parameter(name, field) for name, field in settings.model_fields.items()]
        extended.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        extended.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return extended

    return extend
