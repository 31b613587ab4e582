"""The commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

import hldata
from hldata.cli import printing
from hldata.cli.flags import flags
from hldata.settings import DemoSettings, DeviceSettings, EvaluateSettings, IngestSettings, SynthSettings, TrainSettings

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
ReleaseOut = Annotated[Path, typer.Option(metavar="RELEASE", help="The release's folder.")]


def _version(asked: bool) -> None:
    if asked:
        print(f"hldata {hldata.__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Build, check and prove datasets of text images spoiled by highlights and blur."""


@app.command()
@flags(DemoSettings)
def demo(out: Annotated[Path, typer.Option(metavar="DIR")] = Path("hldata-demo"), **options: Any) -> None:
    """Simulate a shoot, ingest, synthesise and train."""
    print(f"Open {hldata.demo(out, **options)} to see the pictures before and after.")


@app.command()
@flags(IngestSettings)
def ingest(
    sources: Annotated[list[Path], typer.Argument(metavar="SRC...", help="Camera folders, or one folder per scene.")],
    out: ReleaseOut,
    json: Json = False,
    **options: Any,
) -> None:
    """Turn photos into checked, aligned pairs."""
    printing.release(hldata.ingest(sources, out, **options), json)


@app.command()
@flags(SynthSettings)
def synth(
    out: ReleaseOut,
    source: Annotated[
        Path | None, typer.Argument(metavar="[SRC]", help="Pairs or clean images. Default: draw.")
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Make highlight and blur pairs, from a dataset or from nothing."""
    printing.release(hldata.synth(source, out, **options), json)


@app.command()
@flags(TrainSettings)
def train_baseline(
    releases: Annotated[list[Path], typer.Argument(metavar="RELEASE...")],
    out: Annotated[Path, typer.Option(metavar="RUN", help="The run's folder. An interrupted run resumes.")],
    json: Json = False,
    **options: Any,
) -> None:
    """Train a network on releases, and give a verdict on them."""
    metrics = hldata.train_baseline(releases, out, **options)
    if metrics:
        printing.run(metrics, out, json)
        raise typer.Exit(metrics["verdict"] == "fail")


@app.command()
@flags(EvaluateSettings)
def evaluate(release: Annotated[Path, typer.Argument(metavar="RELEASE")], json: Json = False, **options: Any) -> None:
    """Score a run, or any method's outputs, on a release."""
    printing.evaluation(hldata.evaluate(release, **options), json)


@app.command()
@flags(DeviceSettings)
def restore(
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO_OR_DIR...")],
    run: Annotated[Path, typer.Option("--run", metavar="RUN", help="A folder written by train-baseline.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the PNG files go.")],
    json: Json = False,
    **options: Any,
) -> None:
    """Apply a trained network to photos of any size."""
    printing.restored(hldata.restore(photos, run, out, **options), out, json)
