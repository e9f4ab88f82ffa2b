def pytest_runtest_logreport(report):
    """A run is long, so say at once why a check failed."""
    if report.failed:
        print(f"\n{report.longreprtext}")
