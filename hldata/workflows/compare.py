"""The `compare` command."""

import base64
import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from hldata.baseline.comparison import INPUT, compare_scores, dataset_names
from hldata.baseline.corpus import trusted
from hldata.baseline.methods import HeldOut, Method
from hldata.baseline.ocr import choose_reader, unread_notes
from hldata.baseline.scoring import ESTIMATES, score_methods, untouched
from hldata.errors import HldataError
from hldata.files import PathArg, as_path, as_paths, checksum, write_atomically
from hldata.outputs import COMPARISON, COMPARISON_FORMAT, claimed, made_from, owner_of, read_object, set_aside
from hldata.pages import render_page, render_text
from hldata.release.collection import release_names
from hldata.release.schema import PAGE
from hldata.report.comparison_figure import example, figure_files, named_examples, typical_examples
from hldata.report.comparison_tables import Tables, score_rows
from hldata.report.spreadsheet import as_csv
from hldata.settings import CompareSettings


def _method(name: str, path: Path, pairs: HeldOut, device: str | None) -> Method:
    is_run = path.suffix == ".safetensors" or any(path.glob("model.safetensors")) or owner_of(path) == "train-baseline"
    try:
        return Method.of_run(path, pairs, device) if is_run else Method.of_outputs(path, pairs)
    except HldataError as error:
        raise HldataError(f"--method {name}: {error}") from None


def _with_real_targets(pairs: HeldOut) -> tuple[HeldOut, list[str]]:
    """And what to say of the others."""
    if (real := trusted(pairs.samples)).empty:
        return pairs, [ESTIMATES]
    fused = len(pairs.samples) - len(real)
    return replace(pairs, samples=real), [f"Left out, since their targets are fused: {fused}."] * bool(fused)


def _write(folder: Path, files: dict[str, bytes], summary: dict[str, Any], scratch: Path) -> list[str]:
    """Returns notes on the files that the user had edited, which are kept."""
    earlier = read_object(folder / COMPARISON).get("checksums", {})
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    present = [folder / name for name in files if (folder / name).exists()]
    notes = [
        set_aside(path) for path in present if checksum(path) not in (earlier.get(path.name), checksums[path.name])
    ]
    for path in present:
        path.unlink(missing_ok=True)  # So that an interruption leaves none that looks edited.
    record = json.dumps({"format": COMPARISON_FORMAT} | summary | {"checksums": checksums}, indent=1, allow_nan=False)
    for name, data in ({COMPARISON: record.encode()} | files).items():
        write_atomically(folder / name, data, scratch)
    return notes


def compare(releases: PathArg | Iterable[PathArg], out: PathArg, **options: Any) -> dict[str, Any]:
    """Score methods on the held-out pairs of `releases`, and write a paper's table and figure to `out`.

    `options` are the fields of `CompareSettings`; `method` may be a dict of paths by name. Returns the table's figures.
    """
    settings, paths, folder = CompareSettings.parse(options), as_paths(releases), as_path(out)
    places = {name: as_path(path) for name, path in settings.methods.items()}
    pairs, notes = _with_real_targets(HeldOut.of(paths, settings))
    samples = pairs.samples.assign(dataset=dataset_names(pairs.samples, settings.by))
    shown, names = named_examples(samples, settings.example), release_names(paths)
    with claimed(folder, "compare", [*paths, *places.values()]) as scratch:
        earlier = read_object(folder / COMPARISON).get("releases", names)
        made_from(folder, ", ".join(names), same=not set(earlier).isdisjoint(names))
        methods = {name: _method(name, path, pairs, settings.device) for name, path in places.items()}
        reader = choose_reader(settings.ocr)
        producers = {INPUT: untouched} | {name: method.produce for name, method in methods.items()}
        scores, _ = score_methods(samples, producers, reader, len(samples))
        tables = Tables(pairs.split, list(scores), compare_scores(samples, scores))
        notes += pairs.notes
        notes += [f"{name}: {note}" for name, method in methods.items() for note in method.notes]
        notes += unread_notes(settings.ocr)
        examples = [
            example(samples.loc[n], methods, {name: each["psnr"][n] for name, each in scores.items()}, reader)
            for n in shown or typical_examples(samples, scores)
        ]
        summary = {"releases": names} | asdict(tables) | {"examples": [each.id for each in examples], "notes": notes}
        summary["seconds_per_image"] = {name: method.seconds_per_image for name, method in methods.items()}
        files = {f"figure.{kind}": data for kind, data in figure_files(examples).items()}
        files |= {"scores.csv": as_csv(score_rows(samples, scores), 6), "table.csv": as_csv(tables.as_frame(), 6)}
        files |= {name: render_text(name, tables=tables, notes=notes).encode() for name in ("table.md", "table.tex")}
        figure = base64.b64encode(files["figure.png"]).decode()
        page = render_page("comparison.html", tables=tables, summary=summary, figure=figure, is_typical=not shown)
        kept = _write(folder, files | {PAGE: page.encode()}, summary, scratch)
    return summary | {"notes": notes + kept, "out": folder}
