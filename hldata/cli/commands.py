"""The commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

import hldata
from hldata import settings
from hldata.cli import printing
from hldata.cli.flags import flags

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
OneRelease = Annotated[Path, typer.Argument(metavar="RELEASE")]
Releases = Annotated[list[Path], typer.Argument(metavar="RELEASE...")]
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
@flags(settings.DemoSettings)
def demo(out: Annotated[Path, typer.Option(metavar="DIR")] = Path("hldata-demo"), **options: Any) -> None:
    """Simulate a shoot, ingest, synthesise and train."""
    print(f"Open {hldata.demo(out, **options)} to see the pictures before and after.")


@app.command()
@flags(settings.IngestSettings)
def ingest(
    sources: Annotated[list[Path], typer.Argument(metavar="SRC...", help="Camera folders, or one folder per scene.")],
    out: ReleaseOut,
    json: Json = False,
    **options: Any,
) -> None:
    """Turn photos into checked, aligned pairs."""
    printing.release(hldata.ingest(sources, out, **options), json)


@app.command()
@flags(settings.SynthSettings)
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
@flags(settings.TrainSettings)
def train_baseline(
    releases: Releases,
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
@flags(settings.EvaluateSettings)
def evaluate(releases: Releases, json: Json = False, **options: Any) -> None:
    """Score a run, or any method's outputs, on releases."""
    printing.evaluation(hldata.evaluate(releases, **options), json)


@app.command()
@flags(settings.CompareSettings)
def compare(
    releases: Releases, out: Annotated[Path, typer.Option(metavar="DIR")], json: Json = False, **options: Any
) -> None:
    """Score several methods, and write a paper's table and figure."""
    printing.comparison(hldata.compare(releases, out, **options), json)


@app.command()
@flags(settings.DeviceSettings)
def restore(
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO_OR_DIR...")],
    run: Annotated[Path, typer.Option("--run", metavar="RUN", help="A folder written by train-baseline.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the PNG files go.")],
    json: Json = False,
    **options: Any,
) -> None:
    """Apply a trained network to photos of any size."""
    printing.restored(hldata.restore(photos, run, out, **options), out, json)


@app.command()
@flags(settings.VerifySettings)
def verify(releases: Releases, json: Json = False, **options: Any) -> None:
    """Check releases' files, and look for leaks between splits."""
    result = hldata.verify(releases, **options)
    printing.verification(result, json)
    raise typer.Exit(not result)


@app.command()
@flags(settings.AuditSettings)
def audit(
    source: Annotated[Path, typer.Argument(metavar="RELEASE_OR_DATASET")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the page and tables. Default: NAME-audit.")
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Measure misalignment, tone, duplicates, leaks, glare and blur."""
    printing.audit(hldata.audit(source, out, **options), json)


@app.command()
@flags(settings.ReviewSettings)
def review(release: OneRelease, **options: Any) -> None:
    """Accept and reject pairs on a local page."""
    hldata.review(release, **options)


@app.command()
@flags(settings.ExportSettings)
def export(
    releases: Releases, out: Annotated[Path, typer.Option(metavar="DIR")], json: Json = False, **options: Any
) -> None:
    """Write releases for Hugging Face, WebDataset or BasicSR."""
    printing.exported(hldata.export(releases, out, **options), json)


@app.command()
@flags(settings.MergeSettings)
def merge(releases: Releases, out: ReleaseOut, json: Json = False, **options: Any) -> None:
    """Join releases into one, whole or in exact numbers."""
    printing.release(hldata.merge(releases, out, **options), json)


@app.command()
@flags(settings.SubsetSettings)
def subset(release: OneRelease, out: ReleaseOut, json: Json = False, **options: Any) -> None:
    """Copy exact numbers of samples into a new release."""
    printing.release(hldata.subset(release, out, **options), json)


@app.command()
@flags(settings.WithdrawSettings)
def withdraw(releases: Releases, json: Json = False, **options: Any) -> None:
    """Remove a subject, and all that was derived from it, for good."""
    printing.releases(hldata.withdraw(releases, **options), json)


@app.command("run")
@flags(settings.RunSettings)
def run_recipe(
    recipe: Annotated[
        Path, typer.Argument(metavar="RECIPE", help="A TOML file, or a bundled recipe's name, such as reference.")
    ],
    json: Json = False,
    **options: Any,
) -> None:
    """Run a recipe's steps, skipping those already done."""
    outcomes = hldata.run(recipe, **options)
    printing.recipe(outcomes, json)
    raise typer.Exit(outcomes[-1].status == "failed")
