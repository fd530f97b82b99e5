# rattler-build build --recipe packaging/conda --channel conda-forge --output-dir ../conda-packages
context:
  version: 0.2.0

package:
  name: tnio
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  script:
    # conda-forge has no C library of BLAKE3, so CMake downloads its source with pip.
    - unset PIP_NO_INDEX
    - ${{ PYTHON }} -m pip install --verbose --no-deps --no-build-isolation -Clibraries=system .
  python:
    entry_points:
      - tnio = _tnio_command:main

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - cmake >=3.20
    - ninja
    - pkg-config
  host:
    - hdf5 * nompi*
    - libcbor
    - libdeflate
    - libfyaml
    - liblzf
    - openblas
    - pip >=23.1
    - python
    - scikit-build-core >=0.11
    - xxhash >=0.8
    - zlib
  run:
    - libopenblas
    - numpy >=1.24
    - python
  run_constraints:
    - pyarrow >=15
  ignore_run_exports:
    # Its header is all that tnio uses.
    from_package: [xxhash]

tests:
  - files:
      source: [tests/data/ariadnetor/u1_f64_heisenberg_l10.mps]
    script:
      - python -c "import tnio; assert tnio.__version__ == '${{ version }}'"
      - cp tests/data/ariadnetor/u1_f64_heisenberg_l10.mps psi.mps
      - tnio convert psi.mps psi.h5 --to tenpy
      - python -c "import tnio; assert abs(tnio.overlap('psi.mps', 'psi.h5').fidelity - 1) < 1e-12"

about:
  summary: Save, load, verify and convert symmetric tensors and matrix product states
  license: MIT
  license_file: LICENSE
