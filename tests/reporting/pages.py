from hwflow.reporting.page import render_report


def report_of(**sections):
    """The report of a run that has only these sections."""
    return render_report({"config": {"model": {}}, "versions": {}, "seconds": {}, **sections})
