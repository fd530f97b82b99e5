schema_version: qslib-config-v1
run_id: chain-β
conventions:
  schema: qslib-conventions-v1
  site_order: row_major
  byte_order: little_endian
  basis: z
model:
  kind: tfim
  num_sites: 3
  resolved_coefficients:
  - 1e16
  - -1e-7
  - 0.25
  - 0.25
  resolved_term_ids:
  - 'bond:0,1;image:0,0;source:0;direction:1,-1;channel:8:ising_zz;name:0:'
  - bond:1,2;image:-1,0;source:1;direction:1,-1;channel:10:generic:ξ;name:4:J′
  - h0
  - h1
  basis: z
  geometry:
    kind: chain
    dimensions:
    - 3
    boundaries:
    - open
    site_order: row_major
    coordinates:
    - - 0.0
    - - 0.5
    - - 1.0
  interactions:
  - identity: 'bond:0,1;image:0,0;source:0;direction:1,-1;channel:8:ising_zz;name:0:'
    first: 0
    second: 1
    channel: ising_zz
    name: null
    coefficient: 1e16
    multiplicity: 18446744073709551615
    image_x: 0
    image_y: 0
    source: 0
    direction_x: 1
    direction_y: -1
  - identity: bond:1,2;image:-1,0;source:1;direction:1,-1;channel:10:generic:ξ;name:4:J′
    first: 1
    second: 2
    channel: generic:ξ
    name: J′
    coefficient: -1e-7
    multiplicity: 18446744073709551615
    image_x: -1
    image_y: 0
    source: 1
    direction_x: 1
    direction_y: -1
  onsite_terms:
  - identity: h0
    site: 0
    role: field
    coefficient: 0.25
  - identity: h1
    site: 1
    role: field
    coefficient: 0.25
  physical_constant: -0.0
  disorder:
    seed:
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    - 255
    seed_scheme: qslib-seed-v1
    rng_algorithm: chacha20
    distribution: box
    realization_index: 18446744073709551615
    identity_mapping:
    - 'bond:0,1;image:0,0;source:0;direction:1,-1;channel:8:ising_zz;name:0:'
    - bond:1,2;image:-1,0;source:1;direction:1,-1;channel:10:generic:ξ;name:4:J′
    coefficients:
    - 1e16
    - -1e-7
solver:
  backend: tdvp
  dtype: f64
  rng_algorithm: chacha20
  seed_scheme: qslib-seed-v1
  master_seed:
  - 0
  - 1
  - 2
  - 3
  - 4
  - 5
  - 6
  - 7
  - 8
  - 9
  - 10
  - 11
  - 12
  - 13
  - 14
  - 15
  - 16
  - 17
  - 18
  - 19
  - 20
  - 21
  - 22
  - 23
  - 24
  - 25
  - 26
  - 27
  - 28
  - 29
  - 30
  - 31
  tolerances:
    Step: 0.00001
    residual: 1e-12
    é: 0.0
  qslib_version: 0.2.1
  software_revision: test
