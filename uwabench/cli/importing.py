"""`uwabench import`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from uwadata.errors import UserError, listed
from uwadata.provenance import Kind


def _answer(metavar: str | None, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel="When it asks")


def import_command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="MAT, NPZ, NPY, HDF5 or CSV files, or folders."),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The .h5, .mat or .npz file to write.")
    ] = None,
    trial: Annotated[
        str | None, typer.Option(metavar="NAME", help="Keep the data as kwaug14 or space08.")
    ] = None,
    labels: Annotated[
        list[Path] | None, typer.Option(help="A file or folder with the labels. Repeatable.")
    ] = None,
    kind: Annotated[
        Kind | None, typer.Option(help="What the data are.", show_default="as stated, or measured")
    ] = None,
    condition: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Keep a variable, such as wind. Repeatable."),
    ] = None,
    cir: Annotated[str | None, _answer("NAME", "The CIRs, or their real part.")] = None,
    imag: Annotated[str | None, _answer("NAME", "Their imaginary part.")] = None,
    parts: Annotated[
        Literal["interleaved", "halves", "real"] | None,
        _answer(None, "How real numbers make up a CIR."),
    ] = None,
    axes: Annotated[
        str | None,
        _answer("A,B,...", "The axes in order, from row, packet, block, hydrophone, tap, part."),
    ] = None,
    ber: Annotated[str | None, _answer("NAME|none", "The bit error rates.")] = None,
    ber_unit: Annotated[Literal["fraction", "percent"] | None, _answer(None, "Their unit.")] = None,
    errors: Annotated[str | None, _answer("NAME|none", "The counts of bit errors.")] = None,
    bits: Annotated[str | None, _answer("N|NAME", "The bits that each count is out of.")] = None,
    sample_rate: Annotated[str | None, _answer("HZ|NAME", "The rate of the CIR's taps.")] = None,
    packet: Annotated[str | None, _answer("NAME|none", "The transmission of each CIR.")] = None,
    column: Annotated[
        list[str] | None, _answer("COLUMN=VALUE|NAME", "Any other column. Repeatable.")
    ] = None,
    files: Annotated[
        Literal["separate", "hydrophones"] | None,
        _answer(None, "Whether the files hold different transmissions or the same ones."),
    ] = None,
    pattern: Annotated[
        list[str] | None,
        _answer(
            "PATTERN",
            "What file names hold, as in 'snr_{snr}dB' or 'tx*_{hydrophone}'. Repeatable.",
            "--pattern",
            "--hydrophone-pattern",
        ),
    ] = None,
    in_order: Annotated[
        bool, _answer(None, "Confirm that the labels are in the order of the CIRs.", "--in-order")
    ] = False,
    domain: Annotated[
        Literal["delay", "frequency"] | None,
        _answer(None, "Whether the array holds CIRs or frequency responses."),
    ] = None,
    drop_nan: Annotated[bool, _answer(None, "Leave out rows with NaN.", "--drop-nan")] = False,
) -> None:
    """Turn your own CIRs and BERs into a dataset, or export a dataset to MAT or NPZ."""
    from uwabench.report.summary import headline
    from uwabench.report.text import printable
    from uwadata.files import dataset_file, save
    from uwadata.importing import ImportOptions, import_files
    from uwadata.importing.reading import list_files
    from uwadata.sources.trials import supply_trial, trial_path

    if output is None and trial is None:
        raise UserError("Say where the data go: -o FILE.h5, or --trial NAME.")
    if output is not None:
        dataset_file().check(output, list_files([*paths, *(labels or [])]))
    named = {"ber": ber, "n_errors": errors, "n_bits": bits, "packet": packet}
    named |= {"sample_rate_hz": sample_rate, **dict(map(_assignment, column or []))}
    options = ImportOptions(
        cir=cir,
        imag=imag,
        columns={name: value for name, value in named.items() if value is not None},
        conditions=tuple(condition or ()),
        labels=tuple(labels or ()),
        axes=tuple(axis.strip().lower().removesuffix("s") for axis in axes.split(","))
        if axes
        else (),
        parts=parts,
        ber_unit=ber_unit,
        drop_nan=drop_nan,
        files=files,
        patterns=tuple(pattern or ()),
        in_order=in_order,
        domain=domain,
        kind=kind,
    )
    imported = supply_trial(trial, paths, options) if trial else import_files(paths, options)
    read = ["cir", *imported.data.columns, *imported.data.conditions]
    lines = [*imported.decisions, f"Read {', '.join(read)}."]
    if imported.unused:
        lines.append(f"Not used: {listed(imported.unused)}.")
    if trial:
        lines.append(f"Kept as '{trial}' in {trial_path(trial)}: {headline(imported.data)}.")
    if output is not None:
        save(imported.data, output)
        lines.append(f"Wrote {output}: {headline(imported.data)}.")
    typer.echo("\n".join(map(printable, lines)))


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not value:
        raise UserError(f"--column {text} needs a value, as in --column carrier_hz=13000.")
    return name.strip(), value.strip()
