# What `scripts/test --julia` installs into build-julia/.
channels: [conda-forge]
dependencies:
  - julia=1.12.5
