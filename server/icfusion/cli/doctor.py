"""`icfusion doctor`"""

from typer import Exit, echo

from icfusion.cli import options


def doctor(model: options.Model = None, cameras: options.Cameras = None) -> None:
    """Say what works on this machine, and how to mend what does not."""
    from icfusion.diagnosis import examine

    problems = 0
    for finding in examine(model, cameras):
        echo(f"{finding.verdict:8}{finding.subject}: {finding.found}")
        if finding.remedy:
            echo(f"{'':8}-> {finding.remedy}")
        problems += finding.verdict == "problem"
    echo(f"\n{problems} to mend." if problems else "\nAll is ready for `icfusion serve`.")
    raise Exit(1 if problems else 0)
