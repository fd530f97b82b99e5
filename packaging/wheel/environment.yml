# For scripts/wheel, on a machine without a Python that is new enough.
channels: [conda-forge]
dependencies: [python=3.12]
