# H = J sum S[i].S[i+1] + sum h[i] Sz[i] on an open chain, at total Sz = 0.
schema_version: tnio-config-v1
run_id: heisenberg-12
conventions:
  basis: sz
model:
  kind: heisenberg
  num_sites: 12
  coefficients: {J: 1}
  disorder:
    distribution: uniform(-1, 1)
    realized:
      h: [-0.352, -0.698, 0.302, -0.855, 0.072, -0.269, -0.884, 0.015, -0.925, -0.133, -0.86, -0.819]
solver:
  backend: tebd
  dtype: f64
  tolerances: {cutoff: 1e-16} # Schmidt weights up to this are dropped
  rng:
    algorithm: chacha20
    seed_scheme: little-endian u64, padded with zeros
    seed: 1
application:
  steps: 600
  first_dt: 0.5
  last_dt: 0.01
  max_bond: 32
  checkpoint_every: 50
  keep_last: 3
