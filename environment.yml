# What scripts/quickstart and scripts/test install into build-conda/ where they cannot use apt.
channels: [conda-forge]
dependencies:
  # What is built with this sysroot runs on RHEL 8.
  - sysroot_linux-64=2.28
  - binutils
  - gcc>=14,<17
  - conda-gcc-specs
  - cmake>=3.20,<5
  - ninja
  - patchelf>=0.18
  - pkg-config
  # pip fetches BLAKE3, and the tests' wheels, which exist only for some releases of Python.
  - python>=3.12,<3.15
  - pip

  - hdf5=2.*=nompi*
  - libcbor>=0.8,<1
  - libdeflate
  - libfyaml>=0.9,<1
  - liblzf
  - openblas=0.3.*=pthreads*
  - xxhash>=0.8,<1
  - zlib

  # For the tests.
  - cbor2>=5,<6
  - cmocka>=1.1,<3
  - gxx
  - h5py>=3.16,<4
  - make
  - mpich>=4,<6
  - numpy>=2,<3
  - pytest>=8,<10
  - python-xxhash
  - strace
  - unzip
  - zip
